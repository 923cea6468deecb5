# What the project's programs share. None of it is installed.

# The tests need only this.
add_library(tactus_npy STATIC EXCLUDE_FROM_ALL npy.c)
tactus_target_defaults(tactus_npy)
target_link_libraries(tactus_npy PUBLIC tactus)

if(TACTUS_COMMAND OR TACTUS_EXAMPLES OR TACTUS_BENCH)
  file(GLOB file_sources CONFIGURE_DEPENDS picture/*.c sound/*.c)
  add_library(tactus_app STATIC messages.c output.c shapes.c words.c system/common.c
              system/${tactus_system}.c ${file_sources})
  tactus_target_defaults(tactus_app)
  target_compile_definitions(tactus_app PUBLIC _GNU_SOURCE _USE_MATH_DEFINES)
  target_link_libraries(tactus_app PUBLIC tactus_npy)
  tactus_use(tactus_app PUBLIC sndfile)
  tactus_use(tactus_app PRIVATE mpg123 ogg exif jpeg stb tiff webpdemux)
  if(MINGW)
    target_sources(tactus_app INTERFACE utf8.rc)
  elseif(WIN32)
    target_sources(tactus_app INTERFACE utf8.manifest)
  endif()
endif()
