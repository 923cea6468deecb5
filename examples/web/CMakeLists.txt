if(NOT TACTUS_WEB_PAGE)
  return()
endif()

# The page, ready to serve, is the folder web/ of the build.
add_executable(web_player player.c)
tactus_target_defaults(web_player)
target_link_libraries(web_player PRIVATE tactus_audio tactus_io)
tactus_use(web_player PRIVATE json-c)
set_target_properties(web_player PROPERTIES
  OUTPUT_NAME tactus RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/web)
# A worklet has neither a window nor a worker's functions, so to Emscripten it is a shell.
target_link_options(web_player PRIVATE --no-entry -sENVIRONMENT=shell -sMODULARIZE -sEXPORT_ES6
  -sFILESYSTEM=0 -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=1MB
  -sEXPORTED_FUNCTIONS=_malloc,_free,_player_new,_player_open,_tac_processor_process,_tac_processor_set_knob
  -sEXPORTED_RUNTIME_METHODS=HEAPF32,HEAPU8,UTF8ToString)
foreach(file index.html player.js worklet.js)
  configure_file(${file} ${PROJECT_BINARY_DIR}/web/${file} COPYONLY)
endforeach()
