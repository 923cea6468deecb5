/* AddressSanitizer cannot see a kernel leave its buffer inside the arena. */
#ifndef TESTS_SUPPORT_BUFFERS_H
#define TESTS_SUPPORT_BUFFERS_H

#include "rt/context.h"
#include "support/system.h"

#include <stdlib.h>
#include <string.h>

/* tac_execute, with each buffer in an allocation of its own. */
static inline tac_status execute_in_separate_buffers(tac_context *ctx, const tac_tensor *args,
                                                     size_t count)
{
    const tac_program *program = ctx->program;
    char **in_arena = (char **)calloc(program->base_count, sizeof *in_arena);
    if (!in_arena)
        abort();
    for (size_t i = 0; i < program->base_count; i++) {
        const tac_base *base = &program->bases[i];
        if (base->kind != TAC_BASE_ARENA)
            continue;
        size_t bytes = ctx->room.bytes[i];
        in_arena[i] = ctx->bases[i];
        ctx->bases[i] = aligned_new(TAC_ALIGNMENT, bytes);
        memset(ctx->bases[i], 0xff, bytes); /* A caller's arena may hold anything. */
    }

    tac_status status = tac_execute(ctx, args, count);

    for (size_t i = 0; i < program->base_count; i++) {
        if (program->bases[i].kind != TAC_BASE_ARENA)
            continue;
        aligned_free(ctx->bases[i]);
        ctx->bases[i] = in_arena[i];
    }
    free((void *)in_arena);
    return status;
}

#endif
