if(NOT TACTUS_AMP)
  return()
endif()

tactus_add_tests(tactus_io)

# Few machines have a locale with a decimal comma installed, so the test gets one of its own.
add_test(NAME amp_make_locale
  COMMAND localedef -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/comma)
set_tests_properties(amp_make_locale PROPERTIES FIXTURES_SETUP comma_locale LABELS amp)
set_tests_properties(amp_loading PROPERTIES
  FIXTURES_REQUIRED comma_locale ENVIRONMENT COMMA_LOCALE_FOLDER=${CMAKE_CURRENT_BINARY_DIR})
