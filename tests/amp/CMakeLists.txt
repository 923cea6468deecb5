if(NOT TACTUS_AMP)
  return()
endif()

tactus_add_tests(tactus_io)
tactus_give_comma_locale(amp_loading)
