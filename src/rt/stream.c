#include "base/options.h"
#include "rt/context.h"

tac_status tac_stream_query(const tac_context *ctx, size_t position, tac_stream_info *info) TAC_RT
{
    if (!ctx || position >= ctx->program->argument_count || !ctx->program->options.streaming)
        return TAC_ERR_ARGUMENT;
    const tac_stream_info *ours = &ctx->program->arguments[position].stream;
    return tac_write_info(info, ours, sizeof *ours) ? TAC_OK : TAC_ERR_ARGUMENT;
}

void tac_context_playback(const tac_context *ctx, tac_playback *playback)
{
    if (ctx)
        tac_write_info(playback, &ctx->program->playback, sizeof ctx->program->playback);
}

void tac_stream_end(tac_context *ctx) TAC_RT
{
    if (ctx) {
        *ctx->ended = 1;
        ctx->generation++;
    }
}

static void fill(void *data, tac_dtype dtype, size_t count, float value)
{
    for (size_t i = 0; i < count; i++) {
        if (dtype == TAC_F16)
            ((uint16_t *)data)[i] = tac_f16_from_f32(value);
        else
            ((float *)data)[i] = value;
    }
}

/* Arguments for the longest piece. Knobs have their initial values, and other inputs are zero. */
static tac_tensor *make_silence(const tac_context *ctx, tac_pool *pool)
{
    const tac_program *program = ctx->program;
    tac_tensor *args = tac_pool_take(pool, program->argument_count, sizeof *args);
    for (size_t i = 0; args && i < program->argument_count; i++) {
        const tac_view *view = &program->arguments[i].view;
        tac_shape shape = tac_resolve_shape(ctx->room.greatest, view->dims, view->rank);
        double count = 1;
        for (int axis = 0; axis < shape.rank; axis++)
            count *= (double)shape.dims[axis];
        bool within_limit =
            count >= 0 && count * view->item <= (double)program->options.memory_limit;
        void *data = within_limit ? tac_pool_take(pool, count, (size_t)view->item) : NULL;
        if (!data)
            return NULL;
        if (program->arguments[i].knob)
            fill(data, view->dtype, (size_t)count, program->arguments[i].knob->initial);
        args[i] = tac_tensor_wrap(data, view->dtype, shape);
    }
    return args;
}

static tac_status play_silence(tac_context *ctx, tac_tensor *args, tac_shape *shapes)
{
    const tac_program *program = ctx->program;
    size_t count = program->argument_count, outputs = program->output_count;
    tac_status status = TAC_OK;
    for (int64_t left = program->options.prewarm; status == TAC_OK && left > 0;) {
        /* The odd piece goes first, and so the setup for whole ones is ready at the end. */
        int64_t frames = (left - 1) % program->chunk + 1;
        left -= frames;
        for (size_t i = outputs; i < count; i++) {
            shapes[i] = args[i].shape;
            if (program->arguments[i].stream.time_axis >= 0)
                shapes[i].dims[program->arguments[i].stream.time_axis] = frames;
        }
        status = tac_output_shapes(ctx, shapes + outputs, count - outputs, shapes, outputs);
        for (size_t i = 0; i < count; i++)
            args[i].shape = shapes[i];
        if (status == TAC_OK)
            status = tac_execute(ctx, args, count);
    }
    return status;
}

tac_status tac_prewarm(tac_context *ctx, tac_error *error)
{
    const tac_program *program = ctx->program;
    tac_pool pool = {.allocator = program->options.allocator};
    tac_tensor *args = make_silence(ctx, &pool);
    tac_shape *shapes = tac_pool_take(&pool, program->argument_count, sizeof *shapes);
    bool lend_arena = !ctx->room.arena;
    void *arena = tac_pool_take(&pool, lend_arena, tac_arena_size(ctx));

    tac_status status = TAC_ERR_MEMORY;
    if (args && shapes && arena) {
        if (lend_arena)
            tac_use_arena(ctx, arena, tac_arena_size(ctx));
        status = play_silence(ctx, args, shapes);
        tac_context_error(ctx, error);
    } else {
        tac_error_set(error, status, "out of memory for prewarming");
    }
    if (lend_arena)
        ctx->room.arena = NULL;
    tac_pool_free(&pool);
    return status;
}
