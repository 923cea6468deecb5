if(TACTUS_SLEEF)
  tactus_use(tactus PRIVATE sleef FOR TACTUS_SLEEF)
endif()

function(tactus_add_kernels name patterns architecture)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(tactus_kernels_${name} OBJECT ${sources})
  tactus_target_defaults(tactus_kernels_${name})
  # Only an explicit vec_fma fuses, so that compilers agree.
  tactus_flags(tactus_kernels_${name} -ffp-contract=off -fno-math-errno)
  tactus_restrict(tactus_kernels_${name} ${architecture} ${ARGN})
  target_sources(tactus PRIVATE $<TARGET_OBJECTS:tactus_kernels_${name}>)
endfunction()

file(GLOB every_family RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */vector)
list(TRANSFORM every_family REPLACE /vector "")

# Compiles FAMILY/vector/ over vec/ISA.h, for each family that the set improves: those listed, or all
# EXCEPT some. For the others it has the kernels of the sets before it. A set that only adds an
# instruction to another names that one's HEADER.
macro(tactus_instruction_set isa)
  cmake_parse_arguments(set "" "FOR;HEADER" "FLAGS;FAMILIES;EXCEPT" ${ARGN})
  string(APPEND names " X(${isa})")
  string(APPEND listed " ${isa}")
  list(REMOVE_ITEM unknown_sets ${isa})
  if(set_FOR IN_LIST architectures AND ("${isa}" IN_LIST wanted_sets OR "all" IN_LIST wanted_sets))
    if(NOT set_HEADER)
      set(set_HEADER ${isa})
    endif()
    if(NOT set_FAMILIES)
      set(set_FAMILIES ${every_family})
      list(REMOVE_ITEM set_FAMILIES ${set_EXCEPT})
    endif()
    foreach(family IN LISTS set_FAMILIES)
      string(APPEND overrides_${set_FOR} " X(${isa}, ${family})")
    endforeach()
    if("map" IN_LIST set_FAMILIES)
      set(map_isa_${set_FOR} ${isa})
    elseif(NOT map_isa_${set_FOR})
      set(map_isa_${set_FOR} portable)
    endif()

    list(TRANSFORM set_FAMILIES APPEND /vector/*.c)
    tactus_add_kernels(${isa} "${set_FAMILIES}" ${set_FOR} ${set_FLAGS})
    target_compile_definitions(tactus_kernels_${isa} PRIVATE
      TAC_ISA_NAME=${isa} TAC_MAP_ISA_NAME=${map_isa_${set_FOR}}
      TAC_ISA_HEADER="kernels/vec/${set_HEADER}.h" $<$<BOOL:${TACTUS_SLEEF}>:TAC_HAVE_SLEEF>)
    target_link_libraries(tactus_kernels_${isa} PRIVATE $<TARGET_NAME_IF_EXISTS:tactus_with_sleef>)
    set_property(GLOBAL APPEND PROPERTY TACTUS_INSTRUCTION_SETS ${isa})
  endif()
endmacro()

# The instruction sets, from the plainest up. Each has a test in cpu.h.
set(architectures any ${tactus_architectures})
set(wanted_sets portable ${TACTUS_ISAS})
set(unknown_sets ${TACTUS_ISAS})
list(REMOVE_ITEM unknown_sets all)
set(listed "")
set(names "")
set(avx2_flags -mavx2 -mfma -mf16c)
if(MINGW AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  # gcc spills wide vectors as if the stack were aligned for them, which on Windows it is not.
  list(APPEND avx2_flags -Wa,-muse-unaligned-vector-move)
endif()
set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
tactus_instruction_set(portable FOR any)
tactus_instruction_set(avx2 FOR x86_64 FLAGS ${avx2_flags})
tactus_instruction_set(avxvnni FOR x86_64 HEADER avx2 FAMILIES integer
  FLAGS ${avx2_flags} -mavxvnni)
# Resizing is written for the byte shuffles of AVX2.
# A tile of wider vectors would not fit the smallest partition of a long filter, and a recursive
# filter or a loop seldom has the channels to fill them. Sampling waits for its loads, one a lane.
# The DFT is left to AVX2 to keep the core small.
tactus_instruction_set(avx512 FOR x86_64 FLAGS ${avx512_flags}
  EXCEPT dft fft_conv iir integer loop resize sample)
tactus_instruction_set(avx512vnni FOR x86_64 HEADER avx512 FAMILIES integer
  FLAGS ${avx512_flags} -mavx512vnni)
tactus_instruction_set(neon FOR aarch64)
tactus_instruction_set(neondot FOR aarch64 HEADER neon FAMILIES integer
  FLAGS -march=armv8.2-a+dotprod)
tactus_instruction_set(simd128 FOR wasm FLAGS -msimd128)
if(unknown_sets)
  message(FATAL_ERROR "TACTUS_ISAS names ${unknown_sets}, but the instruction sets are:${listed}")
endif()

tactus_add_kernels(scalar "*.c;*/*.c" any)

get_property(tuned_sets GLOBAL PROPERTY TACTUS_INSTRUCTION_SETS)
list(REMOVE_ITEM tuned_sets portable)
foreach(name scalar ${tuned_sets})
  tactus_optimise(tactus_kernels_${name})
endforeach()
if(tuned_sets)
  tactus_optimise(tactus_kernels_portable FALLBACK)
else()
  tactus_optimise(tactus_kernels_portable)
endif()

# Each slice of a universal build lists its own kernels.
set(header "#define TAC_INSTRUCTION_SETS(X)${names}\n")
foreach(architecture IN LISTS tactus_architectures)
  string(APPEND header "#ifdef __${architecture}__\n"
    "#define TAC_OVERRIDES(X)${overrides_any}${overrides_${architecture}}\n#endif\n")
endforeach()
string(APPEND header "#ifndef TAC_OVERRIDES\n#define TAC_OVERRIDES(X)${overrides_any}\n#endif\n")
file(GENERATE OUTPUT instruction_sets.h CONTENT "${header}")
target_include_directories(tactus_kernels_scalar PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
