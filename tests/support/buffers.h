/* AddressSanitizer cannot see a kernel leave its buffer inside the arena. These give each buffer an
 * allocation of its own, for the calls between them. MinGW has no aligned_alloc, so they are
 * inline. */
#ifndef TESTS_SUPPORT_BUFFERS_H
#define TESTS_SUPPORT_BUFFERS_H

#include "rt/context.h"

#include <stdlib.h>
#include <string.h>

static inline void separate_buffers(tac_context *ctx)
{
    for (size_t i = 0; i < ctx->program->base_count; i++) {
        const tac_base *base = &ctx->program->bases[i];
        if (base->kind != TAC_BASE_ARENA)
            continue;
        size_t bytes = ctx->room.bytes[i] * (base->per_worker ? ctx->workers : 1);
        ctx->bases[i] = aligned_alloc(TAC_ALIGNMENT, bytes);
        if (!ctx->bases[i])
            abort();
        memset(ctx->bases[i], 0xff, bytes); /* A caller's arena may hold anything. */
    }
}

static inline void rejoin_buffers(tac_context *ctx)
{
    for (size_t i = 0; i < ctx->program->base_count; i++) {
        if (ctx->program->bases[i].kind != TAC_BASE_ARENA)
            continue;
        free(ctx->bases[i]);
        ctx->bases[i] = ctx->room.arena + ctx->room.offsets[i];
    }
}

#endif
