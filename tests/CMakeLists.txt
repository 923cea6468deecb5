if(EMSCRIPTEN)
  add_link_options(-sALLOW_MEMORY_GROWTH -sEXIT_RUNTIME -sNODERAWFS -sSTACK_SIZE=1MB
    -sEXPORTED_RUNTIME_METHODS=ENV --pre-js=${CMAKE_CURRENT_SOURCE_DIR}/web/environment.js)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
tactus_target_defaults(test_support)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC tactus)
tactus_use(test_support PUBLIC cmocka)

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

# Few machines but Windows have a locale with a decimal comma, so a test gets one of its own.
function(tactus_give_comma_locale test)
  if(WIN32)
    return()
  endif()
  add_test(NAME ${test}_locale
    COMMAND localedef -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/comma)
  set_tests_properties(${test}_locale PROPERTIES FIXTURES_SETUP ${test}_locale)
  set_tests_properties(${test} PROPERTIES
    FIXTURES_REQUIRED ${test}_locale ENVIRONMENT COMMA_LOCALE_FOLDER=${CMAKE_CURRENT_BINARY_DIR})
endfunction()

tactus_add_directories(*)
