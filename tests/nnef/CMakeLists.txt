add_compile_definitions(MODELS="${CMAKE_CURRENT_SOURCE_DIR}/models/")
tactus_add_tests(tactus_io)
