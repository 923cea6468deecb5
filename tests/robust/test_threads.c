/* Eight threads compile, clone, run and free at once, and all get the same bits. */
#include "support/threads.h"
#include "trial.h"

enum { THREADS = 8 };

static const tac_allocator standard;

typedef struct worker {
    test_thread *thread;
    const workload *chosen;
    const tac_graph *graph;    /* Every thread compiles this one, */
    const tac_context *parent; /* and clones this one. */
    tac_context *gift;         /* Made by the main thread, and freed by this one. */
    uint64_t hashes[4];
} worker;

static uint64_t run_and_free(tac_context *ctx)
{
    uint64_t hash = hash_of_results(ctx);
    tac_context_free(ctx);
    return hash;
}

static void *work(void *argument)
{
    worker *w = argument;
    tac_graph *own = build_workload(w->chosen, &standard);
    w->hashes[0] = run_and_free(compile_workload(w->chosen, own, &standard, NULL));
    tac_graph_free(own);
    w->hashes[1] = run_and_free(compile_workload(w->chosen, w->graph, &standard, NULL));
    w->hashes[2] = run_and_free(tac_context_clone(w->parent, NULL));
    w->hashes[3] = run_and_free(w->gift);
    return NULL;
}

static void share_workload(const workload *chosen)
{
    tac_graph *g = build_workload(chosen, &standard);
    tac_context *parent = compile_workload(chosen, g, &standard, NULL);
    tac_context *giver = compile_workload(chosen, g, &standard, NULL);
    worker workers[THREADS];
    for (worker *w = workers; w < workers + THREADS; w++) {
        *w = (worker){
            .chosen = chosen, .graph = g, .parent = parent, .gift = tac_context_clone(giver, NULL)};
        w->thread = test_thread_start(work, w);
    }
    /* Whichever thread frees the last of this family frees its weights. */
    uint64_t wanted = run_and_free(giver);
    for (worker *w = workers; w < workers + THREADS; w++)
        test_thread_join(w->thread);
    tac_context_free(parent);
    tac_graph_free(g);

    for (worker *w = workers; w < workers + THREADS; w++)
        for (size_t i = 0; i < sizeof w->hashes / sizeof w->hashes[0]; i++)
            if (wanted == 0 || w->hashes[i] != wanted)
                fail_msg("%s: context %zu of thread %td failed or differs", chosen->name, i,
                         w - workers);
}

static void threads_share_graphs_and_weights(void **state)
{
    (void)state;
    for (size_t i = 0; i < workload_count; i++)
        share_workload(&workloads[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_share_graphs_and_weights)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
