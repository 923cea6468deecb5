#include "kernels/table.h"

#include "kernels/vec.h"

#define DECLARE(name) extern const tac_kernel TAC_ISA(tac_kernel_##name);
#define ENTRY(name) .name = &TAC_ISA(tac_kernel_##name),

TAC_VECTOR_KERNELS(DECLARE)

const tac_kernels TAC_ISA(tac_kernels) = {
    .isa = TAC_QUOTE(TAC_ISA_NAME), .lanes = VEC_LANES, TAC_VECTOR_KERNELS(ENTRY)};
