if(NOT TARGET tactus_lv2 OR CMAKE_CROSSCOMPILING) # Only the Python tests run the host.
  return()
endif()

add_executable(lv2_host host.c)
tactus_target_defaults(lv2_host)
target_compile_definitions(lv2_host PRIVATE _GNU_SOURCE)
tactus_use(lv2_host PRIVATE lilv)
add_dependencies(lv2_host tactus_lv2)
