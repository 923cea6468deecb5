add_library(test_random_graphs STATIC generator.c elementwise.c movement.c layers.c quantized.c
  trial.c)
tactus_target_defaults(test_random_graphs)
target_link_libraries(test_random_graphs PUBLIC test_support)

tactus_add_tests(test_random_graphs)
