if(TACTUS_SLEEF)
  tactus_require(SLEEF sleef "libsleef-dev, or configure with -DTACTUS_SLEEF=OFF")
  target_link_libraries(tactus PRIVATE ${SLEEF_LINK_LIBRARIES})
endif()

function(tactus_add_kernels name directory)
  file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.c)
  add_library(tactus_kernels_${name} OBJECT ${sources})
  tactus_target_defaults(tactus_kernels_${name})
  # Only an explicit vec_fma fuses, so that compilers agree.
  target_compile_options(tactus_kernels_${name} PRIVATE -ffp-contract=off -fno-math-errno ${ARGN})
  target_sources(tactus PRIVATE $<TARGET_OBJECTS:tactus_kernels_${name}>)
endfunction()

# Compiles vector/ over vec/ISA.h with the given flags.
function(tactus_add_instruction_set isa)
  # The loops are unrolled and vectorised by hand, so -O3 only makes them a quarter larger.
  tactus_add_kernels(${isa} vector ${ARGN} $<$<CONFIG:Release>:-O2>)
  target_compile_definitions(tactus_kernels_${isa} PRIVATE
    TAC_ISA_NAME=${isa} TAC_ISA_HEADER="kernels/vec/${isa}.h"
    $<$<BOOL:${TACTUS_SLEEF}>:TAC_HAVE_SLEEF>)
  target_include_directories(tactus_kernels_${isa} SYSTEM PRIVATE ${SLEEF_INCLUDE_DIRS})
  set_property(GLOBAL APPEND PROPERTY TACTUS_INSTRUCTION_SETS ${isa})
endfunction()

tactus_add_kernels(scalar scalar)
tactus_add_instruction_set(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma -mf16c)
  tactus_add_instruction_set(avx2 ${avx2_flags})
  tactus_add_instruction_set(avx512 ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
  tactus_add_instruction_set(neon)
endif()
