/* The ONNX models of the outside data: a call, the start-up and the arena. */
#include "peers/engine.h"

#include <json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct model_case {
    const char *name;
    engine_job job;
    tac_tensor expected[ENGINE_MOST_TENSORS];
    json_object *notes; /* case.json */
} model_case;

static size_t read_tensors(const char *folder, const char *side, tac_tensor *tensors)
{
    for (size_t count = 0; count < ENGINE_MOST_TENSORS; count++) {
        char *path = app_format("%s/%s/%zu.npy", folder, side, count);
        bool found = engine_read_tensor(path, &tensors[count]);
        free(path);
        if (!found)
            return count;
    }
    app_fail("%s has too many tensors", folder);
}

static void read_case(model_case *c, const char *folder)
{
    char *notes = app_format("%s/case.json", folder);
    c->notes = json_object_from_file(notes);
    if (!c->notes)
        app_fail("%s", json_util_get_last_err());
    free(notes);

    engine_start_job(&c->job, app_format("%s/model.onnx", folder));
    c->job.input_count = read_tensors(folder, "in", c->job.inputs);
    c->job.output_count = read_tensors(folder, "out", c->job.outputs);
    read_tensors(folder, "out", c->expected);
    engine_find_sizes(&c->job);
}

static void free_case(model_case *c)
{
    for (size_t i = 0; i < c->job.output_count; i++)
        free(c->expected[i].data);
    engine_free_job(&c->job);
    json_object_put(c->notes);
}

static double tolerance(const model_case *c, const char *key)
{
    json_object *value = json_object_object_get(c->notes, key);
    return value ? json_object_get_double(value) : INFINITY;
}

static bool runs_correctly(const model_case *c, const bench_side *side)
{
    for (size_t i = 0; i < c->job.output_count; i++)
        memset(c->job.outputs[i].data, 0xff,
               app_element_count(c->job.outputs[i].shape) * sizeof(float));
    side->run(side->user);

    double absolute = tolerance(c, "atol"), relative = tolerance(c, "rtol");
    for (size_t i = 0; i < c->job.output_count; i++) {
        const float *got = c->job.outputs[i].data, *want = c->expected[i].data;
        size_t count = app_element_count(c->job.outputs[i].shape);
        double squares = 0;
        for (size_t k = 0; k < count; k++) {
            double error = fabsf(got[k] - want[k]);
            if (!(error <= absolute + relative * fabsf(want[k])))
                return false;
            squares += error * error;
        }
        if (sqrt(squares / (double)count) > tolerance(c, "rms_tol"))
            return false;
    }
    return true;
}

static void compare_calls(bench *b, const model_case *c)
{
    bench_side sides[ENGINE_COUNT];
    const engine *opened[ENGINE_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < ENGINE_COUNT; i++) {
        bench_side side = {engines[i]->name, engines[i]->run, .user = engines[i]->open(&c->job)};
        if (!side.user && i == 0) {
            b->status = 1;
            return;
        }
        if (side.user) {
            side.wrong = !runs_correctly(c, &side);
            opened[count] = engines[i];
            sides[count++] = side;
        }
    }
    bench_compare(b, "models", c->name, sides, count, 0);
    for (size_t i = 0; i < count; i++)
        opened[i]->close(sides[i].user);
}

/* The best of a few, with another session open, so that an engine's own start is left out. */
static double time_start(const engine *e, const model_case *c)
{
    double best = INFINITY;
    void *first = e->open(&c->job);
    for (int i = 0; first && i < 5; i++) {
        double start = app_now_ns();
        void *session = e->open(&c->job);
        best = fmin(best, app_now_ns() - start);
        e->close(session);
    }
    if (first)
        e->close(first);
    return best;
}

static void report_compilation(const bench *b, const model_case *c)
{
    void *session = tactus_engine.open(&c->job);
    if (!session)
        return;
    tac_plan_info plan = engine_plan(session);
    tactus_engine.close(session);

    bench_row row = {.table = "plans", .name = c->name};
    bench_cell(&row, "steps", "%zu", plan.step_count);
    bench_cell(&row, "weights", "%.0f KiB", (double)plan.weight_bytes / 1024);
    bench_cell(&row, "arena", "%.1f KiB", (double)plan.arena_bytes / 1024);
    bench_cell(&row, "over its bound", "%.1f%%",
               100 * (double)(plan.arena_bytes - plan.arena_lower_bound_bytes) /
                   fmax(1, (double)plan.arena_lower_bound_bytes));
    bench_time_cell(&row, "load and compile", time_start(&tactus_engine, c));
#ifdef BENCH_PEERS
    bench_time_cell(&row, "ONNX Runtime's session", time_start(&onnxruntime_engine, c));
#endif
    bench_report(b, &row);
}

static void measure(bench *b, const char *name, const char *folder)
{
    bool calls = bench_wanted(b, "models", name), plans = bench_wanted(b, "plans", name);
    if (!calls && !plans)
        return;
    model_case c = {.name = name};
    read_case(&c, folder);
    if (calls)
        compare_calls(b, &c);
    if (plans)
        report_compilation(b, &c);
    free_case(&c);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    bench_each_folder(&b, "models", measure);
    return b.status;
}
