# What every target of the project has in common.

# Plug-ins often build with -ffast-math, under which NaN and rounding would go wrong.
function(tactus_exact_maths target)
  target_compile_options(${target} PRIVATE -fno-fast-math)
endfunction()

function(tactus_target_defaults target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF
    C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE ${tactus_SOURCE_DIR}/include ${tactus_SOURCE_DIR}/src)
  if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wpedantic -Wshadow -Wvla -Wformat=2
      $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes -Wmissing-prototypes>
      $<$<BOOL:${TACTUS_WERROR}>:-Werror>
      # A parent project with no build type still gets kernels that can meet a deadline.
      "$<$<CONFIG:>:-O2;-DNDEBUG>")
    tactus_exact_maths(${target})
    target_compile_options(${target} PRIVATE
      # A call through the PLT is bound when it is first made, which may be in a callback.
      $<$<PLATFORM_ID:Linux>:-fno-plt>)
  endif()
  # A plug-in that links the static library exports none of it, so two versions can share a host.
  target_compile_definitions(${target} PRIVATE
    $<IF:$<BOOL:${BUILD_SHARED_LIBS}>,TAC_BUILDING_DLL,TAC_STATIC>)
endfunction()

# Adds each directory that matches the pattern and has a CMakeLists.txt.
function(tactus_add_directories pattern)
  file(GLOB lists CONFIGURE_DEPENDS ${pattern}/CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(directory ${list} DIRECTORY)
    add_subdirectory(${directory})
  endforeach()
endfunction()
