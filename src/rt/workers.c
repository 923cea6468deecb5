/* Deals a call's tasks out to the caller's threads. */
#include "rt/context.h"
#include "rt/float_mode.h"

/* Workers take shares as they come free, since cores are seldom equally quick. */
enum { SHARES_A_WORKER = 8 };

typedef struct shared_call {
    const tac_bound_step *bound;
    int64_t share, end;
    atomic_llong next;
} shared_call;

static void run_shares(void *job, size_t index) TAC_RT
{
    shared_call *shared = job;
    const tac_bound_step *bound = shared->bound;
    tac_worker *worker = &bound->ctx->workers[index];
    uint64_t mode = tac_enter_float_mode();
    for (int64_t begin; (begin = atomic_fetch_add(&shared->next, shared->share)) < shared->end;)
        bound->run(&bound->step, worker, begin, tac_min64(begin + shared->share, shared->end));
    tac_leave_float_mode(mode);
}

void tac_share_out(const tac_step *step, tac_worker *caller, int64_t begin, int64_t end) TAC_RT
{
    const tac_bound_step *bound = tac_bound_step_of(step);
    tac_context *ctx = bound->ctx;
    const tac_parallel *parallel = &ctx->program->options.parallel;
    int64_t workers = tac_min64((int64_t)ctx->worker_count, end - begin);
    shared_call job = {bound, tac_ceil_div(end - begin, workers * SHARES_A_WORKER), end, begin};
    TAC_TRUST_BEGIN
    parallel->run(parallel->user, run_shares, &job, (size_t)workers);
    TAC_TRUST_END
    for (size_t i = 1; i < ctx->worker_count; i++) {
        caller->bad_index |= ctx->workers[i].bad_index;
        ctx->workers[i].bad_index = false;
    }
}
