/* Deals a call's tasks out to the caller's threads. */
#include "rt/context.h"
#include "rt/float_mode.h"

/* Each worker starts on its own range of the tasks, so it mostly reads what it wrote in the last
 * step. Then it helps its neighbours, since cores are seldom equally quick. */
enum { SHARES_A_WORKER = 8, MOST_HELPED = 3 };

typedef struct shared_call {
    const tac_bound_step *bound;
    int64_t workers, share;
} shared_call;

static void run_shares(void *job, size_t index) TAC_RT
{
    const shared_call call = *(const shared_call *)job;
    const tac_bound_step *bound = call.bound;
    tac_worker *worker = &bound->ctx->workers[index];
    uint64_t mode = tac_enter_float_mode();
    for (int64_t i = 0; i < tac_min64(call.workers, 1 + MOST_HELPED); i++) {
        tac_task_range *range = &bound->ctx->ranges[((int64_t)index + i) % call.workers];
        for (int64_t begin; (begin = atomic_fetch_add(&range->next, call.share)) < range->end;)
            bound->run(&bound->step, worker, begin, tac_min64(begin + call.share, range->end));
    }
    tac_leave_float_mode(mode);
}

void tac_share_out(const tac_step *step, tac_worker *caller, int64_t begin, int64_t end) TAC_RT
{
    const tac_bound_step *bound = tac_bound_step_of(step);
    tac_context *ctx = bound->ctx;
    const tac_parallel *parallel = &ctx->program->options.parallel;
    int64_t workers = tac_min64((int64_t)ctx->worker_count, end - begin);
    shared_call job = {bound, workers, tac_ceil_div(end - begin, workers * SHARES_A_WORKER)};
    for (int64_t i = 0; i < workers; i++) {
        atomic_store_explicit(&ctx->ranges[i].next, begin, memory_order_relaxed);
        ctx->ranges[i].end = begin += (end - begin) / (workers - i);
    }
    TAC_TRUST_BEGIN
    parallel->run(parallel->user, run_shares, &job, (size_t)workers);
    TAC_TRUST_END
    for (size_t i = 1; i < ctx->worker_count; i++) {
        caller->bad_index |= ctx->workers[i].bad_index;
        ctx->workers[i].bad_index = false;
    }
}
