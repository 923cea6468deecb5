/* Quantised models, against the peers and against their f32 originals in tactus. */
#include "peers/engine.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE_COUNT = ENGINE_COUNT + 1 };

/* How far from the original tactus may be, as a multiple of the nearest peer's distance. */
static const double most_excess_error = 1.5;

/* Of the first output, which is the model's main one. */
static double distance(const bench_side *side, const engine_job *job, const engine_job *original)
{
    size_t count = app_element_count(job->outputs->shape);
    memset(job->outputs->data, 0xff, count * sizeof(float));
    side->run(side->user);
    return bench_error(job->outputs->data, original->outputs->data, count);
}

static void add_times(const bench *b, bench_row *row, const bench_side *sides, size_t peers)
{
    const bench_side *original = &sides[1 + peers];
    double rival_ns = INFINITY, rival_best_ns = INFINITY;
    for (const bench_side *side = sides; side <= original; side++)
        bench_time_cell(row, side->name, side->median_ns);
    for (const bench_side *peer = sides + 1; peer < original; peer++) {
        rival_ns = fmin(rival_ns, peer->median_ns);
        rival_best_ns = fmin(rival_best_ns, peer->best_ns);
    }
    if (peers > 0) {
        row->rival = "the faster peer";
        row->speedup = rival_ns / sides->median_ns;
        bench_cell(row, "speed against the faster peer", "%.2fx", row->speedup);
    }
    bench_cell(row, "against f32", "%.2fx", original->median_ns / sides->median_ns);
    if (!b->json) /* For tuning on a busy machine. */
        bench_cell(row, "both, by best times", "%.2fx, %.2fx", rival_best_ns / sides->best_ns,
                   original->best_ns / sides->best_ns);
}

static void add_memory(bench_row *row, const void *session, const void *original)
{
    tac_plan_info ours = engine_plan(session), theirs = engine_plan(original);
    bench_cell(row, "arena", "%.0f KiB", (double)ours.arena_bytes / 1024);
    bench_cell(row, "arena, of f32's", "%.0f%%",
               100 * (double)ours.arena_bytes / (double)theirs.arena_bytes);
    bench_cell(row, "weights, of f32's", "%.0f%%",
               100 * (double)ours.weight_bytes / (double)theirs.weight_bytes);
}

/* Runtimes round differently, and some saturate their sums, so none is the reference: each is held
 * against the original. */
static void compare(bench *b, bench_row *row, const engine_job *job, const engine_job *original)
{
    bench_side sides[SIDE_COUNT],
        plain = {"f32 in tactus", tactus_engine.run, .user = tactus_engine.open(original)};
    const engine *opened[SIDE_COUNT];
    if (!plain.user)
        app_fail("%s has no original to compare with", row->name);
    plain.run(plain.user);

    size_t count = 0;
    double error = 0, least_peer_error = INFINITY;
    for (size_t i = 0; i < ENGINE_COUNT; i++) {
        bench_side side = {engines[i]->name, engines[i]->run, .user = engines[i]->open(job)};
        if (!side.user && i == 0)
            app_fail("%s does not run", row->name);
        if (!side.user)
            continue;
        if (i == 0)
            error = distance(&side, job, original);
        else
            least_peer_error = fmin(least_peer_error, distance(&side, job, original));
        opened[count] = engines[i];
        sides[count++] = side;
    }
    opened[count] = &tactus_engine;
    sides[count++] = plain;

    if (isfinite(error) && error <= most_excess_error * least_peer_error) {
        bench shared_out = *b;
        shared_out.seconds /= SIDE_COUNT;
        bench_time(&shared_out, sides, count);
        add_times(b, row, sides, count - 2);
    } else {
        bench_cell(row, "tactus", "wrong output");
        b->status = 1;
    }
    add_memory(row, sides->user, plain.user);
    bench_cell(row, "error against f32", "%.0f dB", 20 * log10(error));
    if (count > 2)
        bench_cell(row, "the nearer peer's", "%.0f dB", 20 * log10(least_peer_error));
    bench_report(b, row);
    for (size_t i = 0; i < count; i++)
        opened[i]->close(sides[i].user);
}

/* Where a collection keeps the model NAME and its inputs: folder/NAME, and then these. */
typedef struct collection {
    const char *folder, *model, *inputs;
} collection;

static void measure(bench *b, const collection *in, const char *name)
{
    static const struct {
        const char *ending, *table;
    } forms[] = {{"_int4_qdq", "four_bits"}, {"_int4", "four_bits"}, {"_qdq", "quantised"},
                 {"_qop", "quantised"},      {"_int8", "quantised"}, {"_dyn", "quantised"}};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        int stem = (int)strlen(name) - (int)strlen(forms[i].ending);
        if (stem <= 0 || strcmp(name + stem, forms[i].ending) != 0)
            continue;
        if (!bench_wanted(b, forms[i].table, name))
            return;
        engine_job job, original;
        char *inputs = app_format("%s/%s%s", in->folder, name, in->inputs);
        engine_read_job(&job, app_format("%s/%s%s", in->folder, name, in->model), inputs);
        engine_read_job(&original, app_format("%s/%.*s%s", in->folder, stem, name, in->model),
                        inputs);
        compare(b, &(bench_row){.table = forms[i].table, .name = name}, &job, &original);
        engine_free_job(&job);
        engine_free_job(&original);
        free(inputs);
        return;
    }
}

static void measure_all(bench *b, collection in)
{
    char *pattern = app_format("%s/*%s", in.folder, in.model);
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) != 0)
        fprintf(stderr, "skipped: nothing matches %s\n", pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i];
        path[strlen(path) - strlen(in.model)] = '\0';
        measure(b, &in, strrchr(path, '/') + 1);
    }
    globfree(&found);
    free(pattern);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    if (b.zoo)
        measure_all(&b, (collection){b.zoo, ".onnx", ".in"});
    else
        fputs("skipped: the zoo. Export it with bench/zoo/export.py, and set TACTUS_ZOO.\n",
              stderr);
    char *published = app_format("%s/models", b.data);
    measure_all(&b, (collection){published, "/model.onnx", "/in"});
    free(published);
    return b.status;
}
