tactus_add_tests()
target_compile_definitions(compose_operator_page PRIVATE SOURCE_DIR="${tactus_SOURCE_DIR}")
