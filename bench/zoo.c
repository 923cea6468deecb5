/* The zoo's f32 models, against ONNX Runtime, OpenVINO and ncnn, and on two threads against one. */
#include "peers/engine.h"
#include "peers/python.h"

#include <math.h>
#include <pthreadpool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_SIDES = ENGINE_COUNT + 1 };
static const double most_error = 1e-4;

static const char *const standard[] = {"mobilenet_v2",
                                       "mobilenet_v3_small",
                                       "efficientnet_lite0",
                                       "efficientnet_b0",
                                       "shufflenet_v2",
                                       "convnext_atto",
                                       "mobilevit_xxs",
                                       "resnet18",
                                       "ssdlite",
                                       "yolo",
                                       "lraspp",
                                       "unet",
                                       "deit_tiny",
                                       "minilm",
                                       "whisper_encoder",
                                       "whisper_step",
                                       "piper_vocoder",
                                       NULL};

static size_t result_count(const engine_job *job)
{
    size_t count = 0;
    for (size_t i = 0; i < job->output_count; i++)
        count += app_element_count(job->outputs[i].shape);
    return count;
}

/* All of the outputs, end to end. */
static float *result_of(const bench_side *side, const engine_job *job)
{
    for (size_t i = 0; i < job->output_count; i++)
        memset(job->outputs[i].data, 0xff,
               app_element_count(job->outputs[i].shape) * sizeof(float));
    side->run(side->user);
    float *result = app_allocate(result_count(job), sizeof *result), *next = result;
    for (size_t i = 0; i < job->output_count; i++) {
        size_t count = app_element_count(job->outputs[i].shape);
        memcpy(next, job->outputs[i].data, count * sizeof *next);
        next += count;
    }
    return result;
}

/* Of the worst output. */
static double distance(const float *got, const float *want, const engine_job *job)
{
    double worst = 0;
    for (size_t i = 0, first = 0; i < job->output_count; i++) {
        size_t count = app_element_count(job->outputs[i].shape);
        worst = fmax(worst, bench_error(got + first, want + first, count));
        first += count;
    }
    return worst;
}

static void add_times(const bench *b, bench_row *row, const bench_side *sides, size_t count)
{
    double rival_ns = INFINITY, ours_ns = 0;
    for (size_t i = 0; i < count; i++) {
        double ns = b->busy ? sides[i].best_ns : sides[i].median_ns;
        if (sides[i].wrong)
            bench_cell(row, sides[i].name, "wrong output");
        else
            bench_time_cell(row, sides[i].name, ns);
        if (i == 0)
            ours_ns = ns;
        else if (!sides[i].wrong)
            rival_ns = fmin(rival_ns, ns);
    }
    if (isfinite(rival_ns) && !sides->wrong) {
        row->rival = "the fastest peer";
        row->speedup = rival_ns / ours_ns;
        bench_cell(row, "speed against the fastest peer", "%.2fx", row->speedup);
    }
}

static void run_on_pool(void *pool, void (*task)(void *job, size_t index), void *job, size_t count)
{
    pthreadpool_parallelize_1d(pool, task, job, count, 0);
}

/* Timed apart from the peers, as the pool's idle thread spins for a while. */
static void add_threads(bench *b, bench_row *row, engine_job job, const bench_side *alone,
                        const float *want)
{
    pthreadpool_t pool = pthreadpool_create(2);
    job.parallel = (tac_parallel){run_on_pool, pool, 2};
    bench_side sides[] = {*alone, {.run = tactus_engine.run, .user = tactus_engine.open(&job)}};
    if (!sides[1].user)
        app_fail("%s does not run on two threads", row->name);
    float *got = result_of(&sides[1], &job);
    if (memcmp(got, want, result_count(&job) * sizeof *got) == 0) {
        bench_time(b, sides, 2);
        bench_cell(row, "gain of two threads", "%.2fx", sides[0].median_ns / sides[1].median_ns);
    } else {
        bench_cell(row, "gain of two threads", "other bits");
        b->status = 1;
    }
    free(got);
    tactus_engine.close(sides[1].user);
    pthreadpool_destroy(pool);
}

static void compare(bench *b, bench_row *row, const engine_job *job)
{
    bench_side sides[MOST_SIDES];
    const engine *opened[ENGINE_COUNT];
    float *results[MOST_SIDES];
    size_t count = 0;
    for (size_t i = 0; i < ENGINE_COUNT; i++) {
        sides[count] =
            (bench_side){engines[i]->name, engines[i]->run, .user = engines[i]->open(job)};
        if (!sides[count].user && i == 0)
            app_fail("%s does not run", row->name);
        if (!sides[count].user)
            continue;
        results[count] = result_of(&sides[count], job);
        opened[count++] = engines[i];
    }
    size_t open_count = count;

    python_peer ncnn = {.best_ns = INFINITY};
    if (count > 1 && getenv("PYTHONPATH"))
        ncnn = python_start("bench/peers/ncnn_peer.py", job->path, "", 0);
    if (isfinite(ncnn.best_ns) && (results[count] = python_result(&ncnn, result_count(job))))
        sides[count++] = (bench_side){"ncnn", python_run, &ncnn, .clock_ns = &ncnn.total_ns};

    /* The first peer is the reference. */
    const float *want = results[count > 1];
    for (size_t i = 0; i < count; i++)
        sides[i].wrong = distance(results[i], want, job) > most_error;
    b->status |= sides->wrong;

    bench_time(b, sides, count);
    add_times(b, row, sides, count);
    if (!b->busy)
        add_threads(b, row, *job, sides, results[0]);
    bench_cell(row, "arena", "%.1f MB", (double)engine_plan(sides->user).arena_bytes / 1e6);
    if (count > 1)
        bench_cell(row, "error", "%.0f dB", 20 * log10(distance(results[0], want, job)));
    bench_report(b, row);

    if (ncnn.folder)
        python_stop(&ncnn);
    for (size_t i = 0; i < open_count; i++)
        opened[i]->close(sides[i].user);
    for (size_t i = 0; i < count; i++)
        free(results[i]);
}

/* False if the zoo has no such model. */
static bool measure(bench *b, const char *name)
{
    char *path = app_format("%s/%s.onnx", b->zoo, name);
    if (access(path, R_OK) != 0) {
        free(path);
        return false;
    }
    engine_job job;
    char *inputs = app_format("%s/%s.in", b->zoo, name);
    engine_read_job(&job, path, inputs);
    compare(b, &(bench_row){.table = "zoo", .name = name}, &job);
    engine_free_job(&job);
    free(inputs);
    return true;
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    b.seconds /= 2; /* There are up to six sides. */
    if (!b.zoo) {
        fputs("skipped: the zoo. Export it with bench/zoo/export.py, and set TACTUS_ZOO.\n",
              stderr);
        return 0;
    }
    for (const char *const *name = standard; *name; name++)
        if (bench_wanted(&b, "zoo", *name) && !measure(&b, *name))
            fprintf(stderr, "skipped: %s has no %s.onnx\n", b.zoo, *name);
    /* Any other model in the folder is asked for as +NAME. */
    for (const char **word = b.words; word && *word; word++)
        if (**word == '+' && !measure(&b, *word + 1))
            app_fail("%s has no %s.onnx", b.zoo, *word + 1);
    return b.status;
}
