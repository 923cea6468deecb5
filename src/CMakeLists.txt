# Each library links its own hidden copy of base/.
file(GLOB base_sources CONFIGURE_DEPENDS base/*.c)
add_library(tactus_base OBJECT ${base_sources})
tactus_target_defaults(tactus_base)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS graph/*.c opt/*.c rt/*.c)
add_library(tactus ${core_sources} $<TARGET_OBJECTS:tactus_base>)
add_library(tactus::tactus ALIAS tactus)
tactus_target_defaults(tactus)
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  # Unwind tables are a twelfth of the library, and -g gives a debugger its own. What executes keeps
  # them, since a caller's thread pool may be cancelled through it.
  set(no_unwind_tables
    $<$<AND:$<CONFIG:Release>,$<PLATFORM_ID:Linux>>:-fno-asynchronous-unwind-tables>)
  # Building and optimising a graph is a third of the library, and never runs in a callback.
  set_source_files_properties(${core_sources} PROPERTIES
    COMPILE_OPTIONS "$<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-Os>;${no_unwind_tables}")
  # The runtime's and the reference's loops are short, so -O3 only makes them larger.
  set(reference_loops ${core_sources})
  list(FILTER reference_loops INCLUDE REGEX "/graph/ops/(dft|matmul|recurrent|reference|windows)[.]c$")
  set_source_files_properties(${reference_loops} PROPERTIES
    COMPILE_OPTIONS "$<$<CONFIG:Release>:-O2>;${no_unwind_tables}")
  list(FILTER core_sources INCLUDE REGEX "/src/rt/[^/]*$")
  list(FILTER core_sources EXCLUDE REGEX "/(arena|context|faults|plan|room|system)[.]c$")
  set_source_files_properties(${core_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
endif()
target_include_directories(tactus PUBLIC
  $<BUILD_INTERFACE:${tactus_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
if(UNIX)
  target_link_libraries(tactus PUBLIC m)
endif()

tactus_add_directories(kernels)
