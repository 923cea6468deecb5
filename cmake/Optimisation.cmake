# How each source of the libraries is optimised. The build type has no say, so that a parent's Debug
# build still meets its deadlines, and every build is of the size that was measured.

# Sets `level` for a path in src/. The fallback is portable C where a tuned set is built beside it,
# so it serves only CPUs without AVX2, and unrolls only the loops where networks spend their time.
function(tactus_optimisation_level path is_fallback)
  set(busiest "(planar|channel|sliding|winograd)_tiles|/tiles|tile_ends|machine|cells_usual|/fft")
  if(is_fallback AND path MATCHES "(${busiest})[.]c$")
    set(level -Os)
  elseif(is_fallback)
    set(level -Os -DTAC_COMPACT)
  elseif(path MATCHES "^kernels/([^/]*|conv/vector)/(choose|plan)[.]c$")
    set(level -Os) # These only choose and plan.
  elseif(path MATCHES "^kernels/.*/vector/")
    set(level -O2) # Unrolled and vectorised by hand, so -O3 only makes them a quarter larger.
  elseif(path MATCHES "^kernels/(iir/(single|tasks)|integer/pack|move/index|exact/(reduce|scan|wide))[.]c$")
    set(level -O2) # These wait for memory or for the last result.
  elseif(path MATCHES "^(base/|kernels/(suppress/|resize/taps|recurrent/pack|conv/nibbles|move/pad))")
    set(level -O2) # These have no loop that -O3 would vectorise to any gain.
  elseif(path MATCHES "^(kernels|audio)/")
    set(level -O3)
  elseif(path MATCHES "^rt/(arena|context|faults|plan|room|system)[.]c$")
    set(level -Os) # No callback waits for these.
  elseif(path MATCHES "^(rt/|io/|graph/ops/(dft|matmul|recurrent|reference|windows)[.]c$)")
    set(level -O2) # Their loops are short, so -O3 only makes them larger.
  else()
    set(level -Os) # Building and optimising a graph is a third of the core, and never in a callback.
  endif()
  set(level ${level} PARENT_SCOPE)
endfunction()

# tactus_optimise(target [FALLBACK]) gives the flags to each source that the target has so far.
function(tactus_optimise target)
  if(NOT TACTUS_OPTIMISE)
    target_compile_definitions(${target} PRIVATE TAC_COMPACT)
    return()
  endif()
  cmake_parse_arguments(is FALLBACK "" "" ${ARGN})
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  list(FILTER sources INCLUDE REGEX "[.]c$")
  foreach(source IN LISTS sources)
    get_property(path SOURCE ${source} PROPERTY TACTUS_STANDS_FOR)
    if(NOT path)
      cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE path)
    endif()
    cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${tactus_SOURCE_DIR}/src)
    tactus_optimisation_level(${path} ${is_FALLBACK})
    set(flags ${level})
    if(CMAKE_C_COMPILER_ID STREQUAL GNU)
      list(APPEND flags -fno-align-functions -fno-align-jumps) # Only a loop gains by the padding.
    endif()

    # Unwind tables are a twelfth of the core, and -g gives a debugger its own. What executes keeps
    # them, since a caller's thread pool may be cancelled through it.
    if(CMAKE_SYSTEM_NAME STREQUAL Linux AND (path MATCHES "^(graph|opt|kernels)/" OR -Os IN_LIST level))
      list(APPEND flags -fno-asynchronous-unwind-tables)
    endif()

    tactus_spell_flags(flags)
    if(MSVC)
      list(APPEND flags /clang:-finline) # Undoes CMake's /Ob0 and /Ob1, which hold at any level.
    endif()
    # A kernel's source is in one target for each instruction set.
    set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS
      "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,${target}>:${flags}>")
  endforeach()
endfunction()
