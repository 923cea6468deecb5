# What every target of the project has in common.

if(CMAKE_C_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "cl.exe cannot compile tactus, whose kernels use the vector extensions of "
    "clang and gcc. In the Visual Studio Installer, add \"C++ Clang tools for Windows\". Then, in a "
    "new build folder, select clang-cl: give CMake -T ClangCL, or for Ninja "
    "-DCMAKE_C_COMPILER=clang-cl -DCMAKE_CXX_COMPILER=clang-cl. To keep cl.exe for your own code, "
    "install tactus that way and use find_package(tactus).")
endif()

# Which file of a system/ folder makes the system calls.
if(WIN32)
  set(tactus_system windows)
else()
  set(tactus_system posix)
endif()

# Flags are written as gcc takes them. This respells the list of that name for clang-cl, which would
# ignore some and misread others.
function(tactus_spell_flags list)
  if(MSVC)
    list(TRANSFORM ${list} PREPEND /clang:)
    set(${list} ${${list}} PARENT_SCOPE)
  endif()
endfunction()

function(tactus_flags target)
  set(flags ${ARGN})
  tactus_spell_flags(flags)
  target_compile_options(${target} PRIVATE ${flags})
endfunction()

# Plug-ins often build with -ffast-math, under which NaN and rounding would go wrong.
function(tactus_exact_maths target)
  tactus_flags(${target} -fno-fast-math)
  if(NOT CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # Where there is an FMA, as on ARM, clang fuses even in standard C.
    tactus_flags(${target} -ffp-contract=off)
  endif()
endfunction()

function(tactus_target_defaults target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF
    C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE ${tactus_SOURCE_DIR}/include ${tactus_SOURCE_DIR}/src)
  tactus_flags(${target} -Wall -Wextra -Wpedantic -Wshadow -Wvla -Wformat=2)
  set(c_warnings -Wstrict-prototypes -Wmissing-prototypes)
  tactus_spell_flags(c_warnings)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C>:${c_warnings}>")
  if(TACTUS_WERROR)
    tactus_flags(${target} -Werror)
  endif()
  tactus_exact_maths(${target})
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    # A call through the PLT is bound when it is first made, which may be in a callback.
    tactus_flags(${target} -fno-plt)
  elseif(ANDROID)
    # A device with pages of 16 KiB loads nothing less aligned, as NDKs before r28 would make it.
    target_link_options(${target} PRIVATE LINKER:-z,max-page-size=16384)
  elseif(WIN32)
    # Microsoft's headers deprecate much of standard C.
    target_compile_definitions(${target} PRIVATE _CRT_SECURE_NO_WARNINGS _CRT_NONSTDC_NO_WARNINGS)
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
