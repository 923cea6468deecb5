/* Making and freeing contexts, and asking about their arguments. */
#include "rt/context.h"

#include "rt/system.h"

static bool allocate_parts(tac_context *ctx)
{
    const tac_program *program = ctx->program;
    tac_pool *pool = &ctx->pool;
    ctx->state_bytes = tac_state_size(program);
    ctx->state = tac_pool_take(pool, 1, ctx->state_bytes);
    ctx->reset_point = tac_pool_take(pool, 1, ctx->state_bytes);
    ctx->bases = (char **)tac_pool_take(pool, program->base_count, sizeof *ctx->bases);
    ctx->sizes = tac_pool_take(pool, program->size_count, sizeof *ctx->sizes);
    ctx->turns = tac_pool_take(pool, program->loop_count, sizeof *ctx->turns);
    ctx->workers = tac_pool_take(pool, ctx->worker_count, sizeof *ctx->workers);
    ctx->ranges = tac_pool_take(pool, ctx->worker_count, sizeof *ctx->ranges);
    ctx->spans = tac_pool_take(pool, program->argument_count, sizeof *ctx->spans);
    if (!ctx->state || !ctx->reset_point || !ctx->spans || !ctx->bases || !ctx->sizes ||
        !ctx->turns || !ctx->workers || !ctx->ranges)
        return false;

    for (size_t i = 0; i < ctx->worker_count; i++)
        ctx->workers[i].bases = ctx->bases;
    for (size_t i = 0; i < program->base_count; i++)
        ctx->bases[i] = (char *)program->bases[i].data;
    tac_attach_state(ctx);

    ctx->generation = 1;
    ctx->setup = ctx->setups;
    ctx->setup_count = program->chunk > 1 ? TAC_SETUPS : 1;
    bool made = true;
    for (size_t i = 0; made && i < ctx->setup_count; i++)
        made = tac_make_setup(ctx, &ctx->setups[i]);
    return made;
}

static void release_program(tac_program *program)
{
    if (atomic_fetch_sub(&program->users, 1) > 1)
        return;
    if (program->plan)
        program->free_plan(program->plan);
    if (program->options.lock_memory)
        tac_unlock_pool(&program->pool);
    tac_pool_free(&program->pool);
}

/* Takes one of the program's references, even if it fails. */
static tac_context *make_context(tac_program *program, const tac_context *like, tac_error *error)
{
    const tac_compile_options *options = &program->options;
    tac_pool pool = {.allocator = options->allocator};
    tac_context *ctx = tac_pool_take(&pool, 1, sizeof *ctx);
    if (!ctx) {
        release_program(program);
    } else {
        ctx->pool = pool;
        ctx->program = program;
        ctx->worker_count =
            options->parallel.run && options->parallel.workers ? options->parallel.workers : 1;
        ctx->watch = options->check_finite ? tac_watch_finite : NULL;
    }

    tac_status status = ctx && allocate_parts(ctx)
                            ? tac_make_room(ctx, like, NULL, error)
                            : tac_error_set(error, TAC_ERR_MEMORY, "out of memory for the context");
    if (status == TAC_OK && options->lock_memory)
        status = tac_lock_pool(&ctx->pool, error);
    if (status != TAC_OK) {
        tac_context_free(ctx);
        return NULL;
    }
    if (!options->not_real_time)
        tac_touch_code();
    return ctx;
}

tac_context *tac_start_program(tac_program *program, tac_error *error)
{
    atomic_init(&program->users, 1);
    tac_context *ctx = make_context(program, NULL, error);
    if (!ctx)
        return NULL;

    tac_status status = program->options.prewarm > 0 ? tac_prewarm(ctx, error) : TAC_OK;
    if (status == TAC_OK && program->options.lock_memory)
        status = tac_lock_pool(&program->pool, error);
    if (status != TAC_OK) {
        tac_context_free(ctx);
        return NULL;
    }
    tac_set_reset_point(ctx);
    tac_reset(ctx);
    return ctx;
}

tac_context *tac_context_clone(const tac_context *ctx, tac_error *error)
{
    tac_error_clear(error);
    if (!ctx) {
        tac_error_set(error, TAC_ERR_ARGUMENT, "cannot clone: there is no context");
        return NULL;
    }
    atomic_fetch_add(&ctx->program->users, 1);
    tac_context *clone = make_context(ctx->program, ctx, error);
    if (clone)
        memcpy(clone->reset_point, ctx->reset_point, ctx->state_bytes);
    tac_reset(clone);
    return clone;
}

void tac_context_free(tac_context *ctx)
{
    if (!ctx)
        return;
    tac_program *program = ctx->program;
    tac_free_room(program, &ctx->room);
    if (program->options.lock_memory)
        tac_unlock_pool(&ctx->pool);
    tac_pool_free(&ctx->pool);
    release_program(program);
}

size_t tac_argument_count(const tac_context *ctx) TAC_RT
{
    return ctx ? ctx->program->argument_count : 0;
}

size_t tac_output_count(const tac_context *ctx) TAC_RT
{
    return ctx ? ctx->program->output_count : 0;
}

static const tac_argument none;

static const tac_argument *argument_at(const tac_context *ctx, size_t position)
{
    return position < tac_argument_count(ctx) ? &ctx->program->arguments[position] : &none;
}

const char *tac_argument_name(const tac_context *ctx, size_t position) TAC_RT
{
    return argument_at(ctx, position)->name;
}

ptrdiff_t tac_argument_position(const tac_context *ctx, const char *name) TAC_RT
{
    for (size_t i = 0; name && i < tac_argument_count(ctx); i++)
        if (strcmp(ctx->program->arguments[i].name, name) == 0)
            return (ptrdiff_t)i;
    return -1;
}

tac_dtype tac_argument_dtype(const tac_context *ctx, size_t position) TAC_RT
{
    return argument_at(ctx, position)->view.dtype;
}

tac_shape tac_argument_shape(const tac_context *ctx, size_t position) TAC_RT
{
    return argument_at(ctx, position)->declared;
}
