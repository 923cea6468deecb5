find_package(Threads REQUIRED)
add_compile_definitions(_DEFAULT_SOURCE _USE_MATH_DEFINES)
tactus_add_tests(Threads::Threads)

if(TACTUS_ONNX)
  # Runs the cases of test_pixels.py.
  add_executable(image_convert convert.c)
  tactus_target_defaults(image_convert)
  target_link_libraries(image_convert PRIVATE tactus_io)

  # Makes the cases of test_warps.py.
  add_executable(image_save_warps save_warps.c)
  tactus_target_defaults(image_save_warps)
  target_link_libraries(image_save_warps PRIVATE tactus_io tactus_npy test_support)

  # Runs the cases of test_filters.py.
  add_executable(image_save_filters save_filters.c)
  tactus_target_defaults(image_save_filters)
  target_link_libraries(image_save_filters PRIVATE tactus_io tactus_npy)
endif()
