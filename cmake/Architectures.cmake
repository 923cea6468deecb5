# The architectures that are being compiled for, by their macros' names: x86_64 for __x86_64__.
# CMAKE_SYSTEM_PROCESSOR cannot say, since it misses -m32, and an Apple build may have several.

set(tactus_is_universal OFF)
if(XCODE OR (APPLE AND CMAKE_OSX_ARCHITECTURES MATCHES ";"))
  set(tactus_is_universal ON)
endif()

# Sets `result` to what Apple calls those slices of a universal build that have the architecture.
function(tactus_slices result architecture)
  set(slices ${CMAKE_OSX_ARCHITECTURES})
  if(XCODE) # Which chooses only as it builds.
    list(APPEND slices arm64 x86_64)
  endif()
  string(REPLACE aarch64 arm64 name ${architecture})
  list(FILTER slices INCLUDE REGEX "^${name}[eh]?$")
  set(${result} ${slices} PARENT_SCOPE)
endfunction()

function(tactus_compiles_for result architecture)
  if(tactus_is_universal)
    tactus_slices(answer ${architecture})
  else()
    set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
    set(probe ${PROJECT_BINARY_DIR}/probes/${architecture}.c)
    file(CONFIGURE OUTPUT ${probe} CONTENT "int answer = __${architecture}__;\n")
    try_compile(tactus_compiled ${PROJECT_BINARY_DIR}/probes ${probe})
    set(answer ${tactus_compiled})
  endif()
  set(${result} ${answer} PARENT_SCOPE)
endfunction()

set(tactus_architectures "")
foreach(architecture aarch64 wasm x86_64)
  tactus_compiles_for(is_compiled ${architecture})
  if(is_compiled)
    list(APPEND tactus_architectures ${architecture})
  endif()
endforeach()

# tactus_restrict(target ARCHITECTURE FLAG...) has the target's sources compiled with the flags for
# one architecture, or for `any`. In the other slices of a universal build they are empty.
function(tactus_restrict target architecture)
  if(NOT tactus_is_universal)
    tactus_flags(${target} ${ARGN})
    return()
  endif()

  set(condition "defined(__${architecture}__)")
  if(architecture STREQUAL "any")
    set(condition 1)
  endif()
  tactus_slices(slices ${architecture})
  foreach(slice IN LISTS slices)
    list(TRANSFORM ARGN PREPEND "SHELL:-Xarch_${slice} " OUTPUT_VARIABLE flags)
    target_compile_options(${target} PRIVATE ${flags} -Wno-unused-command-line-argument)
  endforeach()

  # No two wrappers have one name, which Xcode needs of an object library's sources. An empty object
  # has a symbol, or ranlib would warn.
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  set_property(TARGET ${target} PROPERTY SOURCES "")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE path)
    string(MAKE_C_IDENTIFIER ${target}_${path} name)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
    file(CONFIGURE OUTPUT ${wrapper} @ONLY CONTENT
      "#if @condition@\n#include \"@source@\"\n#else\nconst char @name@ = 0;\n#endif\n")
    set_property(SOURCE ${wrapper} PROPERTY TACTUS_STANDS_FOR ${source})
    target_sources(${target} PRIVATE ${wrapper})
  endforeach()
endfunction()
