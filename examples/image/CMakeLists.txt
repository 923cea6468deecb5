if(NOT TARGET tactus_io)
  return()
endif()

tactus_require(STB stb libstb-dev)
tactus_require(EXIF libexif libexif-dev)

add_executable(image_demo main.c basics.c faces.c blur.c ${tactus_SOURCE_DIR}/src/cli/image_file.c)
tactus_target_defaults(image_demo)
target_compile_definitions(image_demo PRIVATE _POSIX_C_SOURCE=200809L)
target_link_libraries(image_demo PRIVATE tactus_io tactus PkgConfig::STB PkgConfig::EXIF)
