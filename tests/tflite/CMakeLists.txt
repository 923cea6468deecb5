if(NOT TACTUS_TFLITE)
  return()
endif()
add_compile_definitions(SEEDS="${PROJECT_SOURCE_DIR}/tests/fuzz/corpus/tflite/")
tactus_add_tests(tactus_io)

# Runs the Python tests' models that have states, or that are loaded with no options.
add_executable(tflite_run_calls run_calls.c)
tactus_target_defaults(tflite_run_calls)
target_link_libraries(tflite_run_calls PRIVATE tactus_io tactus_app)
