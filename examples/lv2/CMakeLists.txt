if(WIN32) # Its loader has a POSIX thread.
  return()
endif()
find_package(Threads REQUIRED)

# Hosts find the bundle when LV2_PATH holds the folder above it.
set(bundle ${tactus_BINARY_DIR}/lv2/tactus.lv2)

add_library(tactus_lv2 MODULE entry.c crusher.c player.c loader.c ../bitcrusher/bitcrusher.c)
tactus_target_defaults(tactus_lv2)
set_target_properties(tactus_lv2 PROPERTIES
  PREFIX "" OUTPUT_NAME tactus LIBRARY_OUTPUT_DIRECTORY ${bundle})
target_include_directories(tactus_lv2 PRIVATE ../bitcrusher)
target_link_libraries(tactus_lv2 PRIVATE tactus_audio tactus_io tactus Threads::Threads)
tactus_use(tactus_lv2 PRIVATE lv2 sndfile)

# With only the entry point exported, plug-ins that hold different releases of tactus can share a
# host. Binding at load time keeps the dynamic linker out of the callback.
if(APPLE)
  target_link_options(tactus_lv2 PRIVATE LINKER:-exported_symbol,_lv2_descriptor)
elseif(UNIX)
  target_link_options(tactus_lv2 PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,now)
endif()

configure_file(manifest.ttl.in ${bundle}/manifest.ttl @ONLY)
configure_file(tactus.ttl ${bundle}/tactus.ttl COPYONLY)
