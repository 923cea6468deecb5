/* Every kernel, and the choice of an instruction set. */
#ifndef TAC_KERNELS_TABLE_H
#define TAC_KERNELS_TABLE_H

#include "kernels/kernel.h"

// clang-format off
/* Compiled once. Each defines tac_kernel_NAME, as do those that an operator's row names. */
#define TAC_SCALAR_KERNELS(X)                                                                      \
    X(copy) X(gather) X(scatter) X(iota) X(pad_from_edges) X(delay)                                \
    X(exact_map) X(exact_matmul) X(exact_reduce)                                                   \
    X(pack_recurrence) X(sgemm)

/* Compiled from FAMILY/vector/ for each instruction set that improves the family. Each defines
 * TAC_ISA(tac_kernel_NAME). */
#define TAC_FAMILY_attention(X, isa) X(isa, attention)
#define TAC_FAMILY_colour(X, isa)    X(isa, colour)
#define TAC_FAMILY_conv(X, isa)      X(isa, conv) X(isa, pack) X(isa, winograd)
#define TAC_FAMILY_dft(X, isa)       X(isa, dft)
#define TAC_FAMILY_fft_conv(X, isa)  X(isa, fft_conv) X(isa, pack_spectra)
#define TAC_FAMILY_filter(X, isa)    X(isa, filter)
#define TAC_FAMILY_iir(X, isa)       X(isa, iir)
#define TAC_FAMILY_integer(X, isa)                                                                 \
    X(isa, integer_product) X(isa, integer_pack) X(isa, dynamic_range) X(isa, codes)
#define TAC_FAMILY_loop(X, isa)      X(isa, loop)
#define TAC_FAMILY_map(X, isa)       X(isa, map)
#define TAC_FAMILY_recurrent(X, isa) X(isa, recurrent)
#define TAC_FAMILY_reduce(X, isa)                                                                  \
    X(isa, reduce) X(isa, normalize) X(isa, softmax) X(isa, top_softmax) X(isa, rank)
#define TAC_FAMILY_resize(X, isa)    X(isa, resize)
#define TAC_FAMILY_sample(X, isa)    X(isa, sample)

#define TAC_VECTOR_KERNELS(X, isa)                                                                 \
    TAC_FAMILY_attention(X, isa) TAC_FAMILY_colour(X, isa) TAC_FAMILY_filter(X, isa)               \
    TAC_FAMILY_conv(X, isa) TAC_FAMILY_dft(X, isa) TAC_FAMILY_fft_conv(X, isa)                     \
    TAC_FAMILY_iir(X, isa) TAC_FAMILY_integer(X, isa) TAC_FAMILY_loop(X, isa)                      \
    TAC_FAMILY_map(X, isa) TAC_FAMILY_recurrent(X, isa) TAC_FAMILY_reduce(X, isa)                  \
    TAC_FAMILY_resize(X, isa) TAC_FAMILY_sample(X, isa)
// clang-format on

#define TAC_DECLARE_KERNEL(name) extern const tac_kernel tac_kernel_##name;
TAC_SCALAR_KERNELS(TAC_DECLARE_KERNEL)

typedef struct tac_kernels {
    const char *isa;
#define TAC_KERNEL_FIELD(isa, name) const tac_kernel *name;
    TAC_VECTOR_KERNELS(TAC_KERNEL_FIELD, )
} tac_kernels;

/* The kernels of the best set that this CPU runs, up to the one named `cap`, if not NULL. A set of
 * another architecture caps it at "portable". False if no set has that name. */
bool tac_choose_kernels(const char *cap, tac_kernels *kernels);

/* The names of all the sets, as a list for messages. */
const char *tac_instruction_sets(void);

/* For a chain of steps that are each `floats` wide, where idle lanes only cost time: the plainest
 * version of the kernel whose vectors hold them. Never the portable one in place of a tuned one. */
const tac_kernel *tac_narrowest_kernel(const tac_kernel *kernel, int64_t floats);

#endif
