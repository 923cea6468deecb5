/* Which variants of which kernels a test program has run. */
#ifndef TESTS_KERNELS_VARIANTS_H
#define TESTS_KERNELS_VARIANTS_H

#include "support/testing.h"

/* Notes those of the context's last call. */
void note_variants(const tac_context *ctx);

/* The last test of a program, whose name is its state. It fails if, at some instruction set, no
 * trial ran a variant that variants.c leaves to that program. */
void every_variant_was_reached(void **state);
#define VARIANTS_TEST(program) cmocka_unit_test_prestate(every_variant_was_reached, program)

#endif
