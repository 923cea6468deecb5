tactus_add_tests()

# A shared library hides it.
target_sources(context_growth PRIVATE ${PROJECT_SOURCE_DIR}/src/rt/spans.c)
