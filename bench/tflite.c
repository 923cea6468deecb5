/* Published TFLite models, against LiteRT's XNNPACK. tests/tflite checks their results. */
#include "peers/engine.h"
#include "peers/python.h"

#include <math.h>
#include <stdlib.h>

static void measure(bench *b, const char *name, const char *folder)
{
    if (!bench_wanted(b, "tflite", name))
        return;
    engine_job job;
    char *inputs = app_format("%s/in", folder);
    engine_read_job(&job, app_format("%s/model.tflite", folder), inputs);
    bench_side sides[2] = {{"tactus", tactus_engine.run, .user = tactus_engine.open(&job)}};
    if (!sides->user)
        app_fail("%s does not run", name);
    python_peer litert = python_start("bench/peers/litert.py", folder, "", 0);
    sides[1] = (bench_side){"LiteRT", python_run, &litert, .clock_ns = &litert.total_ns};
    bench_compare(b, "tflite", name, sides, isfinite(litert.best_ns) ? 2 : 1, 0);

    python_stop(&litert);
    tactus_engine.close(sides->user);
    engine_free_job(&job);
    free(inputs);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    b.seconds /= 2;
    bench_each_folder(&b, "tflite", measure);
    return b.status;
}
