tactus_add_tests()

# A shared library hides it.
target_sources(context_growth PRIVATE ${PROJECT_SOURCE_DIR}/src/rt/spans.c)

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_executable(context_locking locking.c)
  tactus_target_defaults(context_locking)
  target_link_libraries(context_locking PRIVATE test_support)
  target_link_options(context_locking PRIVATE LINKER:--wrap=sysconf,--wrap=munlock)
  add_test(NAME context_locking COMMAND context_locking)
  set_tests_properties(context_locking PROPERTIES LABELS context)
endif()
