if(NOT UNIX) # Guard pages need mmap.
  return()
endif()
find_package(Threads REQUIRED)
add_compile_definitions(_DEFAULT_SOURCE)
tactus_add_tests(Threads::Threads)

if(TACTUS_ONNX)
  # Runs the cases of test_pixels.py.
  add_executable(image_convert convert.c)
  tactus_target_defaults(image_convert)
  target_link_libraries(image_convert PRIVATE tactus_io)
endif()
