if(NOT TACTUS_ONNX OR NOT TACTUS_NNEF)
  return()
endif()

tactus_add_tests(tactus_io)
tactus_give_comma_locale(paths_files)
