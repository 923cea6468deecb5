tactus_require(POPT popt libpopt-dev)
tactus_require(JSON_C json-c libjson-c-dev)
tactus_require(OPENBLAS openblas libopenblas-dev)
tactus_require_library(PTHREADPOOL pthreadpool pthreadpool.h libpthreadpool-dev)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(tactus_command ${sources})
tactus_target_defaults(tactus_command)
set_target_properties(tactus_command PROPERTIES OUTPUT_NAME tactus)
target_link_libraries(tactus_command PRIVATE tactus_app tactus_audio tactus_io
  PkgConfig::POPT PkgConfig::JSON_C PkgConfig::OPENBLAS Found::PTHREADPOOL)
