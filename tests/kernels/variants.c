#include "kernels/variants.h"

#include "kernels/table.h"
#include "rt/context.h"

#include <stdlib.h>

/* The program whose trials must reach each kernel. One without a line here does not compile. */
#define PROGRAM_copy "moves"
#define PROGRAM_gather "moves"
#define PROGRAM_scatter "moves"
#define PROGRAM_iota "moves"
#define PROGRAM_pad_from_edges "moves"
#define PROGRAM_map "maps"
#define PROGRAM_exact_map "maps"
#define PROGRAM_exact_reduce "axes"
#define PROGRAM_scan "axes"
#define PROGRAM_reduce "axes"
#define PROGRAM_normalize "axes"
#define PROGRAM_softmax "axes"
#define PROGRAM_top_softmax "axes"
#define PROGRAM_rank "axes"
#define PROGRAM_resize "axes"
#define PROGRAM_suppress "axes"
#define PROGRAM_conv "layers"
#define PROGRAM_pack "layers"
#define PROGRAM_winograd "layers"
#define PROGRAM_exact_matmul "layers"
#define PROGRAM_recurrent "layers"
#define PROGRAM_pack_recurrence "layers"
#define PROGRAM_dft "layers"
#define PROGRAM_sgemm "" /* The caller's own code. */

static const struct {
    const char *kernel, *program;
} duties[] = {
#define DUTY(name) {#name, PROGRAM_##name},
#define VECTOR_DUTY(isa, name) DUTY(name)
    TAC_SCALAR_KERNELS(DUTY) TAC_VECTOR_KERNELS(VECTOR_DUTY, )};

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
    for (size_t i = 0; i < TAC_COUNT(duties); i++)
        if (strcmp(duties[i].program, *state) == 0)
            missed += count_missed(duties[i].kernel);
    assert_int_equal(missed, 0);
}
