add_library(test_streams STATIC indexed.c streams.c)
tactus_target_defaults(test_streams)
target_link_libraries(test_streams PUBLIC test_support)

tactus_add_tests(test_streams)
