# Each library links its own hidden copy of base/.
file(GLOB base_sources CONFIGURE_DEPENDS base/*.c)
add_library(tactus_base OBJECT ${base_sources})
tactus_target_defaults(tactus_base)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS graph/*.c opt/*.c rt/*.c)
add_library(tactus ${core_sources} $<TARGET_OBJECTS:tactus_base>)
add_library(tactus::tactus ALIAS tactus)
tactus_target_defaults(tactus)
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  # Building and optimising a graph is a third of the library, and never runs in a callback.
  set_source_files_properties(${core_sources} PROPERTIES
    COMPILE_OPTIONS $<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-Os>)
  # The runtime's and the reference's loops are short, so -O3 only makes them larger.
  list(FILTER core_sources INCLUDE REGEX "/src/(rt|graph/ops)/[^/]*$")
  set_source_files_properties(${core_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
endif()
target_include_directories(tactus PUBLIC
  $<BUILD_INTERFACE:${tactus_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
if(UNIX)
  target_link_libraries(tactus PUBLIC m)
endif()

tactus_add_directories(kernels)
