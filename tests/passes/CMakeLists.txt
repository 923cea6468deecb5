add_library(test_fixture STATIC fixture.c)
tactus_target_defaults(test_fixture)
target_link_libraries(test_fixture PUBLIC test_random_graphs)

tactus_add_tests(test_fixture)
