find_package(Threads REQUIRED)

add_library(robust_support STATIC trial.c ../realtime/workloads.c)
tactus_target_defaults(robust_support)
target_link_libraries(robust_support PUBLIC test_support Threads::Threads)
tactus_add_tests(robust_support)

# The fuzzers' seeds and a Core ML fixture are a small model of each kind.
if(tactus_has_every_format)
  file(GLOB models CONFIGURE_DEPENDS ../fuzz/corpus/*/* ../coreml/packages/lstm.mlpackage)
  list(FILTER models EXCLUDE REGEX "/corpus/(builder|npy)/")
  # The time grows with the square of the allocations, of which these make many.
  list(FILTER models EXCLUDE REGEX "/tflite/(long_loops|lstms|quantised|ssd|u?int8|decided)")
  add_executable(robust_loading loading.c)
  tactus_target_defaults(robust_loading)
  target_link_libraries(robust_loading PRIVATE robust_support tactus_io)
  add_test(NAME robust_loading COMMAND robust_loading ${models})
  set_tests_properties(robust_loading PROPERTIES LABELS robust)
endif()
