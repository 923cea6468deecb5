if(NOT EMSCRIPTEN OR NOT TACTUS_AMP OR NOT TACTUS_AUDIO)
  return()
endif()

add_executable(web_play play.c)
tactus_target_defaults(web_play)
target_link_libraries(web_play PRIVATE tactus_audio tactus_io)
