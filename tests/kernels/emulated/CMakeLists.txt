# Runs the trials of the integer kernels on the sets that few test machines have. Those kernels are
# compiled over this folder's immintrin.h, and a table of its own takes the place of the library's.
find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h)
if(NOT SIMDE_INCLUDE_DIR)
  message(STATUS "Without libsimde-dev, the VNNI kernels are tested only where the CPU has them")
  return()
endif()

set(kernels ${tactus_SOURCE_DIR}/src/kernels)
add_executable(kernels_integers_emulated ../test_integers.c ${kernels}/table.c)
tactus_target_defaults(kernels_integers_emulated)
target_include_directories(kernels_integers_emulated BEFORE PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(kernels_integers_emulated PRIVATE kernels_trial)
add_test(NAME kernels_integers_emulated COMMAND kernels_integers_emulated)
set_tests_properties(kernels_integers_emulated PROPERTIES LABELS kernels)

file(GLOB overrides RELATIVE ${kernels} ${kernels}/*/vector)
list(TRANSFORM overrides REPLACE "(.*)/vector" " X(portable, \\1)")
list(JOIN overrides "" overrides)
file(GLOB sources CONFIGURE_DEPENDS ${kernels}/integer/vector/*.c)
set(sets avxvnni avx512vnni)
set(headers avx2 avx512)
foreach(isa header IN ZIP_LISTS sets headers)
  add_library(emulated_${isa} OBJECT ${sources})
  tactus_target_defaults(emulated_${isa})
  target_include_directories(emulated_${isa} PRIVATE .)
  tactus_flags(emulated_${isa} -O1 -ffp-contract=off -Wno-psabi)
  target_compile_definitions(emulated_${isa} PRIVATE
    TAC_ISA_NAME=${isa} TAC_MAP_ISA_NAME=portable TAC_ISA_HEADER="kernels/vec/${header}.h")
  target_link_libraries(kernels_integers_emulated PRIVATE emulated_${isa})
  string(APPEND overrides " X(${isa}, integer)")
endforeach()
file(GENERATE OUTPUT instruction_sets.h CONTENT
  "#define TAC_INSTRUCTION_SETS(X) X(portable) X(avx2) X(avxvnni) X(avx512) X(avx512vnni) X(neon) X(neondot) X(simd128)\n#define TAC_OVERRIDES(X)${overrides}\n")
