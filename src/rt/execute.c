#include "rt/context.h"
#include "rt/float_mode.h"

/* Workers take pieces as they come free, since cores are seldom equally quick. */
enum { PIECES_A_WORKER = 8 };

typedef struct shared_step {
    tac_context *ctx;
    const tac_ready_step *ready;
    int64_t piece;
    atomic_llong next;
} shared_step;

static void run_share(void *job, size_t worker) TAC_RT
{
    shared_step *shared = job;
    const tac_ready_step *ready = shared->ready;
    tac_context *ctx = shared->ctx;
    tac_frame *frame = &ctx->frames[worker];
    frame->scratch = ctx->bases[ready->scratch] + worker * ctx->room.bytes[ready->scratch];

    int64_t tasks = ready->step->tasks, begin;
    uint64_t mode = tac_enter_float_mode();
    while ((begin = atomic_fetch_add(&shared->next, shared->piece)) < tasks)
        ready->run(ready->step, frame, begin, tac_min64(begin + shared->piece, tasks));
    tac_leave_float_mode(mode);
}

static TAC_NOINLINE void share_out(tac_context *ctx, const tac_ready_step *ready) TAC_RT
{
    const tac_parallel *parallel = &ctx->program->options.parallel;
    int64_t tasks = ready->step->tasks, workers = tac_min64((int64_t)ctx->workers, tasks);
    shared_step job = {ctx, ready, tac_ceil_div(tasks, workers * PIECES_A_WORKER), 0};
    TAC_TRUST_BEGIN
    parallel->run(parallel->user, run_share, &job, (size_t)workers);
    TAC_TRUST_END
    for (size_t worker = 1; worker < ctx->workers; worker++) {
        ctx->frames[0].bad_index |= ctx->frames[worker].bad_index;
        ctx->frames[worker].bad_index = false;
    }
}

TAC_INLINE tac_status run_steps(tac_context *ctx)
{
    const tac_program *program = ctx->program;
    if (!ctx->setup_holds)
        tac_choose_setup(ctx);
    ctx->setup_holds = true;
    if (program->ring_count > 0)
        tac_open_rings(ctx);

    tac_frame *frame = ctx->frames;
    const tac_ready_step *ready = ctx->setup->ready, *end = ready + ctx->setup->ready_count;
    for (; ready < end; ready++) {
        if (ready->shared_out) {
            share_out(ctx, ready);
        } else {
            frame->scratch = ctx->bases[ready->scratch];
            ready->run(ready->step, frame, 0, ready->step->tasks);
        }
        if (ctx->watch && ctx->watch(ctx, ready) != TAC_OK)
            return ctx->fault.status;
    }

    if (program->ring_count + program->state_count + program->counter_count > 0)
        tac_advance_state(ctx);
    return TAC_OK;
}

/* A long block is run in pieces, so that a whole stack of layers works in the cache. */
static tac_status run_pieces(tac_context *ctx)
{
    const tac_program *program = ctx->program;
    int64_t *piece = &ctx->sizes[tac_size_index(program->block)];
    for (size_t i = 0; i < program->argument_count; i++)
        ctx->bases[i] = ctx->given[i].start;
    for (int64_t done = 0;;) {
        int64_t frames = tac_min64(ctx->block - done, program->chunk);
        ctx->setup_holds &= *piece == frames;
        *piece = frames;
        for (size_t i = program->output_count; ctx->copies_inputs && i < program->argument_count;
             i++)
            if (ctx->given[i].copying == TAC_COPY_PIECES)
                tac_copy_input(ctx, i, done, frames);

        tac_status status = run_steps(ctx);
        done += frames;
        if (status != TAC_OK || done == ctx->block)
            return status;

        for (size_t i = 0; i < program->argument_count; i++) {
            const tac_argument *argument = &program->arguments[i];
            if (argument->stream.time_axis >= 0)
                ctx->bases[i] +=
                    ctx->given[i].frame_bytes *
                    tac_resolve(ctx->setup->sizes, argument->view.dims[argument->stream.time_axis]);
        }
    }
}

tac_status tac_execute(tac_context *ctx, const tac_tensor *args, size_t count) TAC_RT
{
    if (!ctx)
        return TAC_ERR_ARGUMENT;
    tac_status status = tac_take_arguments(ctx, args, count);
    if (status != TAC_OK)
        return status;
    for (size_t i = 0; ctx->copies_inputs && i < count; i++)
        if (ctx->given[i].copying == TAC_COPY_WHOLE)
            tac_copy_input(ctx, i, 0, 0);

    const tac_compile_options *options = &ctx->program->options;
    ctx->frames->bad_index = false;
    uint64_t mode = tac_enter_float_mode();
    status = options->streaming ? run_pieces(ctx) : run_steps(ctx);
    tac_leave_float_mode(mode);
    if (status == TAC_OK && options->report_bad_indices && ctx->frames->bad_index)
        return tac_note_fault(ctx, TAC_FAULT_INDEX, 0);
    return status;
}
