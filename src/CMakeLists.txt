# Each library links its own hidden copy of base/.
file(GLOB base_sources CONFIGURE_DEPENDS base/*.c)
add_library(tactus_base OBJECT ${base_sources})
tactus_target_defaults(tactus_base)
tactus_optimise(tactus_base)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS graph/*.c opt/*.c rt/*.c)
add_library(tactus ${core_sources} $<TARGET_OBJECTS:tactus_base>)
add_library(tactus::tactus ALIAS tactus)
tactus_target_defaults(tactus)
tactus_optimise(tactus)
target_include_directories(tactus PUBLIC
  $<BUILD_INTERFACE:${tactus_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
if(UNIX)
  target_link_libraries(tactus PUBLIC m)
endif()

tactus_add_directories(kernels)
