/* amps CAPTURE...: a row for each, with SIMD128 against portable C. bench/web/run builds it. */
#define _POSIX_C_SOURCE 200809L

#include "../peers/tactus_amp.h"

#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* The block is the Web Audio API's. The first turns also let the engine optimise the code. */
enum { BLOCK = 128, FRAMES = 8 * BLOCK, TURNS = 100 };

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *open_with(const char *isa, const char *path)
{
    static const float knobs[8] = {0.5F};
    setenv("TACTUS_ISA", isa, 1);
    void *session = bench_amp_engine.open(&(amp_job){path, 1, knobs, BLOCK});
    if (!session) {
        fprintf(stderr, "cannot play %s\n", path);
        exit(1);
    }
    return session;
}

static double ns_a_sample(void *session, const float *input)
{
    float output[BLOCK];
    double start = now_ns();
    for (int at = 0; at < FRAMES; at += BLOCK)
        bench_amp_engine.play(session, input + at, output, BLOCK);
    return (now_ns() - start) / FRAMES;
}

int main(int argc, char **argv)
{
    static float input[FRAMES];
    for (int i = 0; i < FRAMES; i++)
        input[i] = 0.3F * sinf((float)i / 20);

    puts("| | SIMD128 | portable | ratio | of a core at 48 kHz |\n| --- | ---: | ---: | ---: | "
         "---: |");
    for (int i = 1; i < argc; i++) {
        void *vectors = open_with("simd128", argv[i]), *portable = open_with("portable", argv[i]);
        double with = INFINITY, without = INFINITY;
        for (int turn = 0; turn < TURNS; turn++) {
            with = fmin(with, ns_a_sample(vectors, input));
            without = fmin(without, ns_a_sample(portable, input));
        }
        printf("| %s | %.0f | %.0f | %.2fx | %.1f%% |\n", basename(dirname(argv[i])), with, without,
               without / with, with * 48000 / 1e7);
        bench_amp_engine.close(vectors);
        bench_amp_engine.close(portable);
    }
    return 0;
}
