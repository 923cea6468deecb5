add_compile_definitions(PACKAGES="${CMAKE_CURRENT_SOURCE_DIR}/packages/")
tactus_add_tests(tactus_io)
