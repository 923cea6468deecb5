if(NOT TACTUS_IO) # Which has JSON.
  return()
endif()

add_library(test_webnn STATIC arguments.c operators.c layers.c)
tactus_target_defaults(test_webnn)
target_link_libraries(test_webnn PUBLIC test_support)
tactus_use(test_webnn PUBLIC json-c)
target_compile_definitions(test_webnn PUBLIC
  WEBNN_SUITE="${tactus_SOURCE_DIR}/../shared/data/webnn"
  WEBNN_OWN_CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases.json")

tactus_add_tests(test_webnn)
