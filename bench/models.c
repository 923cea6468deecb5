/* The ONNX models of the outside data: a call, the start-up and the arena. */
#include "app/npy.h"
#include "peers/engine.h"

#include <json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TENSORS = 32, MOST_SIZES = MOST_TENSORS * TAC_MAX_RANK };

typedef struct model_case {
    const char *name;
    engine_job job;
    tac_tensor inputs[MOST_TENSORS], outputs[MOST_TENSORS], expected[MOST_TENSORS];
    tac_dim_binding sizes[MOST_SIZES];
    tac_model *unbound; /* Holds the names of the sizes. */
    json_object *notes; /* case.json */
} model_case;

static void *open_tactus(const engine_job *job)
{
    tac_input_binding bindings[MOST_TENSORS];
    for (size_t i = 0; i < job->input_count; i++)
        bindings[i] = (tac_input_binding){NULL, TAC_BIND_AS_NEEDED, job->inputs[i]};
    tac_error error;
    tac_model *model = tac_load(
        job->path,
        TAC_OPTIONS(tac_load_options, .inputs = bindings, .input_count = job->input_count), &error);
    tac_context *ctx = model ? tac_compile(tac_model_graph(model), NULL, &error) : NULL;
    if (!ctx) {
        fprintf(stderr, "tactus refuses %s: %s\n", job->path, error.message);
        tac_model_free(model);
        return NULL;
    }

    bench_call *call = app_allocate(1, sizeof *call);
    size_t count = tac_argument_count(ctx);
    *call = (bench_call){ctx, app_allocate(count, sizeof(tac_tensor)), count};
    memcpy(call->args, job->outputs, job->output_count * sizeof(tac_tensor));
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_model_query(model, &info);
    for (size_t i = 0; i < job->input_count; i++) {
        ptrdiff_t position = tac_argument_position(ctx, info.input_names[i]);
        if (position >= 0)
            call->args[position] = job->inputs[i];
    }
    tac_model_free(model);
    return call;
}

static void close_tactus(void *user)
{
    bench_call *call = user;
    tac_context_free(call->ctx);
    free(call->args);
    free(call);
}

static const engine tactus_engine = {"tactus", open_tactus, bench_execute, close_tactus};

static const engine *const engines[] = {
    &tactus_engine,
#ifdef BENCH_PEERS
    &onnxruntime_engine,
    &openvino_engine,
#endif
};

enum { ENGINE_COUNT = sizeof engines / sizeof(const engine *) };

static size_t read_tensors(const char *folder, const char *side, tac_tensor *tensors)
{
    for (size_t count = 0; count < MOST_TENSORS; count++) {
        char *path = app_format("%s/%s/%zu.npy", folder, side, count);
        FILE *file = fopen(path, "rb");
        free(path);
        if (!file)
            return count;
        npy_array array;
        const char *problem = npy_read(file, &array);
        fclose(file);
        if (problem)
            app_fail("%s/%s/%zu.npy: %s", folder, side, count, problem);
        /* Every engine gets memory on a cache line. */
        size_t bytes = app_element_count(array.tensor.shape) * tac_dtype_size(array.tensor.dtype);
        tensors[count] = array.tensor;
        tensors[count].data = memcpy(app_allocate(bytes, 1), array.tensor.data, bytes);
        free(array.tensor.data);
    }
    app_fail("%s has too many tensors", folder);
}

static void find_sizes(model_case *c)
{
    c->job.sizes = c->sizes;
    c->unbound = tac_load(c->job.path, NULL, NULL);
    if (!c->unbound)
        return;
    const tac_graph *g = tac_model_graph(c->unbound);
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; tac_graph_port(g, TAC_PORT_INPUT, i, &port); i++) {
        for (int axis = 0; axis < port.shape.rank; axis++) {
            tac_dim_info dim = TAC_INIT(tac_dim_info);
            if (tac_graph_dim(g, port.shape.dims[axis], &dim) && dim.name)
                c->sizes[c->job.size_count++] =
                    (tac_dim_binding){dim.name, c->inputs[i].shape.dims[axis]};
        }
    }
}

static void read_case(model_case *c, const char *folder)
{
    char *notes = app_format("%s/case.json", folder);
    c->notes = json_object_from_file(notes);
    if (!c->notes)
        app_fail("%s", json_util_get_last_err());
    free(notes);

    c->job = (engine_job){
        .path = app_format("%s/model.onnx", folder),
        .inputs = c->inputs,
        .outputs = c->outputs,
        .input_count = read_tensors(folder, "in", c->inputs),
        .output_count = read_tensors(folder, "out", c->outputs),
    };
    read_tensors(folder, "out", c->expected);
    find_sizes(c);
}

static void free_case(model_case *c)
{
    for (size_t i = 0; i < MOST_TENSORS; i++) {
        free(c->inputs[i].data);
        free(c->outputs[i].data);
        free(c->expected[i].data);
    }
    free((void *)c->job.path);
    tac_model_free(c->unbound);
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
        memset(c->outputs[i].data, 0xff, app_element_count(c->outputs[i].shape) * sizeof(float));
    side->run(side->user);

    double absolute = tolerance(c, "atol"), relative = tolerance(c, "rtol");
    for (size_t i = 0; i < c->job.output_count; i++) {
        const float *got = c->outputs[i].data, *want = c->expected[i].data;
        size_t count = app_element_count(c->outputs[i].shape);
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
    bench_call *call = open_tactus(&c->job);
    if (!call)
        return;
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(call->ctx, &plan);
    close_tactus(call);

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
