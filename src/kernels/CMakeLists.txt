if(TACTUS_SLEEF)
  tactus_use(tactus PRIVATE sleef FOR TACTUS_SLEEF)
endif()

function(tactus_add_kernels name patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(tactus_kernels_${name} OBJECT ${sources})
  tactus_target_defaults(tactus_kernels_${name})
  # Only an explicit vec_fma fuses, so that compilers agree.
  target_compile_options(tactus_kernels_${name} PRIVATE -ffp-contract=off -fno-math-errno ${ARGN}
    ${no_unwind_tables})
  target_sources(tactus PRIVATE $<TARGET_OBJECTS:tactus_kernels_${name}>)
endfunction()

file(GLOB every_family RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */vector)
list(TRANSFORM every_family REPLACE /vector "")

# Compiles FAMILY/vector/ over vec/ISA.h, for each family that the set improves: those listed, or all
# EXCEPT some. For the others it has the kernels of the sets before it. A set that only adds an
# instruction to another names that one's HEADER.
macro(tactus_instruction_set isa)
  cmake_parse_arguments(set "" "PROCESSOR;HEADER" "FLAGS;FAMILIES;EXCEPT" ${ARGN})
  string(APPEND names " X(${isa})")
  string(APPEND listed " ${isa}")
  list(REMOVE_ITEM unknown_sets ${isa})
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "${set_PROCESSOR}" AND
     ("${isa}" IN_LIST wanted_sets OR "all" IN_LIST wanted_sets))
    if(NOT set_HEADER)
      set(set_HEADER ${isa})
    endif()
    if(NOT set_FAMILIES)
      set(set_FAMILIES ${every_family})
      list(REMOVE_ITEM set_FAMILIES ${set_EXCEPT})
    endif()
    foreach(family IN LISTS set_FAMILIES)
      string(APPEND overrides " X(${isa}, ${family})")
      set(${family}_isa ${isa})
    endforeach()

    list(TRANSFORM set_FAMILIES APPEND /vector/*.c)
    # The loops are unrolled and vectorised by hand, so -O3 only makes them a quarter larger.
    tactus_add_kernels(${isa} "${set_FAMILIES}" ${set_FLAGS} $<$<CONFIG:Release>:-O2>)
    target_compile_definitions(tactus_kernels_${isa} PRIVATE
      TAC_ISA_NAME=${isa} TAC_MAP_ISA_NAME=${map_isa} TAC_ISA_HEADER="kernels/vec/${set_HEADER}.h"
      $<$<BOOL:${TACTUS_SLEEF}>:TAC_HAVE_SLEEF>)
    target_link_libraries(tactus_kernels_${isa} PRIVATE $<TARGET_NAME_IF_EXISTS:tactus_with_sleef>)
    set_property(GLOBAL APPEND PROPERTY TACTUS_INSTRUCTION_SETS ${isa})
  endif()
endmacro()

# The instruction sets, from the plainest up. Each has a test in cpu.h.
set(wanted_sets portable ${TACTUS_ISAS})
set(unknown_sets ${TACTUS_ISAS})
list(REMOVE_ITEM unknown_sets all)
set(listed "")
set(names "")
set(overrides "")
if(EMSCRIPTEN) # Whose toolchain file says x86.
  set(CMAKE_SYSTEM_PROCESSOR wasm)
endif()
set(x86 "x86_64|AMD64")
set(arm "aarch64|arm64|ARM64")
set(avx2_flags -mavx2 -mfma -mf16c)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
tactus_instruction_set(portable PROCESSOR ".*")
tactus_instruction_set(avx2 PROCESSOR ${x86} FLAGS ${avx2_flags})
tactus_instruction_set(avxvnni PROCESSOR ${x86} HEADER avx2 FAMILIES integer
  FLAGS ${avx2_flags} -mavxvnni)
# A tile of wider vectors would not fit the smallest partition of a long filter, and a recursive
# filter or a loop seldom has the channels to fill them.
tactus_instruction_set(avx512 PROCESSOR ${x86} EXCEPT fft_conv filter iir integer loop
  FLAGS ${avx512_flags})
tactus_instruction_set(avx512vnni PROCESSOR ${x86} HEADER avx512 FAMILIES integer
  FLAGS ${avx512_flags} -mavx512vnni)
tactus_instruction_set(neon PROCESSOR ${arm})
tactus_instruction_set(neondot PROCESSOR ${arm} HEADER neon FAMILIES integer
  FLAGS -march=armv8.2-a+dotprod)
tactus_instruction_set(simd128 PROCESSOR wasm FLAGS -msimd128)
# Beside a tuned set, the portable one is only for CPUs of before 2013. Its inner loops stay quick.
get_property(built_sets GLOBAL PROPERTY TACTUS_INSTRUCTION_SETS)
if(NOT built_sets STREQUAL portable)
  file(GLOB drivers CONFIGURE_DEPENDS */vector/*.c)
  list(FILTER drivers EXCLUDE REGEX "(tiles|machine)[.]c$")
  set(is_portable $<STREQUAL:$<TARGET_PROPERTY:NAME>,tactus_kernels_portable>)
  set_source_files_properties(${drivers} PROPERTIES
    COMPILE_OPTIONS $<$<AND:$<CONFIG:Release>,${is_portable}>:-Os>)
endif()
if(unknown_sets)
  message(FATAL_ERROR "TACTUS_ISAS names ${unknown_sets}, but the instruction sets are:${listed}")
endif()

tactus_add_kernels(scalar "*.c;*/*.c")
# These wait for memory or for the last result, so -O3 only makes them larger.
set_source_files_properties(iir/single.c iir/tasks.c move/index.c exact/reduce.c exact/scan.c
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
# These only choose and plan.
file(GLOB planners CONFIGURE_DEPENDS */choose.c */plan.c conv/vector/plan.c)
set_source_files_properties(${planners} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
file(GENERATE OUTPUT instruction_sets.h CONTENT
  "#define TAC_INSTRUCTION_SETS(X)${names}\n#define TAC_OVERRIDES(X)${overrides}\n")
target_include_directories(tactus_kernels_scalar PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
