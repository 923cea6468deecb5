/* Every kernel, and the choice of an instruction set.
 *
 * A kernel in vector/ defines TAC_ISA(tac_kernel_NAME) and is listed here. One in scalar/ is
 * compiled once, defines tac_kernel_NAME, and is declared here. */
#ifndef TAC_KERNELS_TABLE_H
#define TAC_KERNELS_TABLE_H

#include "kernels/kernel.h"

// clang-format off
#define TAC_VECTOR_KERNELS(X) \
    X(dft) \
    X(normalize) \
    X(rank) \
    X(recurrent) \
    X(reduce) \
    X(resize) \
    X(softmax) \
    X(top_softmax) \
    X(conv) \
    X(pack) \
    X(winograd) \
    X(map)
// clang-format on

extern const tac_kernel tac_kernel_copy;
extern const tac_kernel tac_kernel_exact_map, tac_kernel_exact_matmul, tac_kernel_exact_reduce;
extern const tac_kernel tac_kernel_gather, tac_kernel_scatter, tac_kernel_pad_from_edges;
extern const tac_kernel tac_kernel_iota, tac_kernel_scan, tac_kernel_pack_recurrence;
extern const tac_kernel tac_kernel_suppress;
extern const tac_kernel tac_kernel_sgemm;

typedef struct tac_kernels {
    const char *isa;
    int lanes; /* Floats in a vector. */
#define TAC_KERNEL_FIELD(name) const tac_kernel *name;
    TAC_VECTOR_KERNELS(TAC_KERNEL_FIELD)
#undef TAC_KERNEL_FIELD
} tac_kernels;

/* The best set that this CPU runs, up to the one named `cap`, if not NULL. A set of another
 * architecture caps it at "portable". NULL if no set has that name. */
const tac_kernels *tac_choose_kernels(const char *cap);

/* For a chain of steps that are each `floats` wide, where idle lanes only cost time: the plainest
 * set up to `best` whose vectors hold them. Never "portable" in place of a tuned set. */
const tac_kernels *tac_narrow_kernels(const tac_kernels *best, int64_t floats);

#endif
