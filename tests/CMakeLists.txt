tactus_require(CMOCKA cmocka libcmocka-dev)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
tactus_target_defaults(test_support)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC tactus PkgConfig::CMOCKA)

# Makes a test of each test_*.c in the calling directory, linked with the given libraries.
function(tactus_add_tests)
  get_filename_component(area ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB sources CONFIGURE_DEPENDS test_*.c)
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    string(REPLACE test_ ${area}_ name ${name})
    add_executable(${name} ${source})
    tactus_target_defaults(${name})
    target_link_libraries(${name} PRIVATE test_support ${ARGN})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS ${area})
  endforeach()
endfunction()

tactus_add_directories(*)
