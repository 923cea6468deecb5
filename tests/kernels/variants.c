#include "kernels/variants.h"

#include "rt/context.h"
#include "support/kernel_names.h"

#include <stdio.h>
#include <stdlib.h>

/* The kernels that each program's trials must reach. */
static const struct {
    const char *program, *kernels;
} duties[] = {
    {"moves", " copy gather scatter iota pad_from_edges "},
    {"maps", " map exact_map "},
    {"axes",
     " exact_reduce scan reduce normalize softmax top_softmax rank resize colour suppress "},
    {"layers", " conv pack winograd exact_matmul recurrent pack_recurrence dft "},
    {"filters", " filter "},
    {"attention", " attention "},
    {"loops", " loop delay "},
    {"integers", " integer_product integer_pack codes dynamic_range "},
    {"long filters", " fft_conv pack_spectra "},
    {"iir", " iir "},
    {"sample", " sample "},
    {"none, as no two calls agree; see tests/stream/test_noise.c", " random "},
    {"none, as it is the caller's own code", " sgemm "},
};

static const char *program_of(const char *kernel)
{
    char word[64];
    snprintf(word, sizeof word, " %s ", kernel);
    for (size_t i = 0; i < TAC_COUNT(duties); i++)
        if (strstr(duties[i].kernels, word))
            return duties[i].program;
    fail_msg("no program tries the kernel %s", kernel);
    return "";
}

/* A kernel of one instruction set. */
static struct reached {
    const tac_kernel *kernel;
    uint64_t variants;
} reached[256];

static void note(const tac_kernel *kernel, int variant)
{
    struct reached *entry = reached;
    while (entry->kernel && entry->kernel != kernel)
        entry++;
    entry->kernel = kernel;
    entry->variants |= (uint64_t)1 << variant;
}

void note_variants(const tac_context *ctx)
{
    for (size_t i = 0; i < ctx->program->step_count; i++)
        if (ctx->setup->steps[i]->call.tasks > 0)
            note(ctx->program->steps[i].kernel, ctx->setup->steps[i]->call.variant);
}

static int count_missed(const char *name)
{
    int versions = 0, missed = 0;
    for (const struct reached *entry = reached; entry->kernel; entry++) {
        if (strcmp(entry->kernel->name, name) != 0)
            continue;
        versions++;
        for (int v = 0; entry->kernel->variants[v].name; v++) {
            if (entry->variants >> v & 1)
                continue;
            print_error("no trial reaches \"%s\" of %s, with %d lanes\n",
                        entry->kernel->variants[v].name, name, entry->kernel->lanes);
            missed++;
        }
    }
    if (versions == 0)
        print_error("no trial reaches %s\n", name);
    return missed + (versions == 0);
}

void every_variant_was_reached(void **state)
{
    if (getenv("TACTUS_SEED") || getenv("TACTUS_TRIALS"))
        skip();
    int missed = 0;
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        if (*kernel_names[i] && strcmp(program_of(kernel_names[i]), *state) == 0)
            missed += count_missed(kernel_names[i]);
    assert_int_equal(missed, 0);
}
