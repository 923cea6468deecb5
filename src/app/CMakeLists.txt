# What the project's programs share. None of it is installed.

# The tests need only this.
add_library(tactus_npy STATIC EXCLUDE_FROM_ALL npy.c)
tactus_target_defaults(tactus_npy)
target_compile_definitions(tactus_npy PRIVATE _GNU_SOURCE)
target_link_libraries(tactus_npy PUBLIC tactus)

if(TACTUS_COMMAND OR TACTUS_EXAMPLES OR TACTUS_BENCH)
  tactus_require(SNDFILE sndfile libsndfile1-dev)
  tactus_require(MPG123 libmpg123 libmpg123-dev)
  tactus_require(OGG ogg libogg-dev)
  tactus_require(STB stb libstb-dev)
  tactus_require(EXIF libexif libexif-dev)
  tactus_require(JPEG libjpeg libjpeg-dev)
  tactus_require(WEBP libwebpdemux libwebp-dev)
  tactus_require(TIFF libtiff-4 libtiff-dev)

  file(GLOB file_sources CONFIGURE_DEPENDS picture/*.c sound/*.c)
  add_library(tactus_app STATIC clock.c messages.c output.c shapes.c words.c
    ${file_sources})
  tactus_target_defaults(tactus_app)
  target_compile_definitions(tactus_app PUBLIC _GNU_SOURCE)
  target_link_libraries(tactus_app PUBLIC tactus_npy PkgConfig::SNDFILE
    PRIVATE PkgConfig::MPG123 PkgConfig::OGG PkgConfig::STB PkgConfig::EXIF PkgConfig::JPEG
      PkgConfig::WEBP PkgConfig::TIFF)
endif()
