/* The bitcrusher against the loop that one would write first, and against one fused by hand. */
#include "support/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct crusher {
    float *out;
    const float *in;
    size_t frames;
    float resolution, gain, mix;
} crusher;

static void crush_plainly(void *user)
{
    const crusher c = *(crusher *)user;
    for (size_t i = 0; i < c.frames; i++) {
        float wet = rintf(tanhf(c.in[i] * c.gain) * c.resolution) / c.resolution;
        c.out[i] = wet * c.mix + c.in[i] * (1 - c.mix);
    }
}

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,fma")))

AVX2 static inline __m256 quartic(__m256 x, const float k[5])
{
    __m256 sum = _mm256_set1_ps(k[0]);
    for (int i = 1; i < 5; i++)
        sum = _mm256_fmadd_ps(sum, x, _mm256_set1_ps(k[i]));
    return sum;
}

/* Lambert's continued fraction to nine terms: within 1e-5, so cheaper than tactus's own. */
AVX2 static inline __m256 tanh_avx2(__m256 x)
{
    static const float above[5] = {1, 990, 135135, 4729725, 34459425.0F};
    static const float below[5] = {45, 13860, 945945, 16216200, 34459425.0F};
    x = _mm256_max_ps(_mm256_min_ps(x, _mm256_set1_ps(6.3F)), _mm256_set1_ps(-6.3F));
    __m256 square = x * x;
    return x * quartic(square, above) / quartic(square, below);
}

AVX2 static void crush_by_hand(void *user)
{
    const crusher c = *(crusher *)user;
    for (size_t i = 0; i < c.frames; i += 8) {
        __m256 x = _mm256_loadu_ps(c.in + i);
        __m256 steps = _mm256_round_ps(tanh_avx2(x * c.gain) * c.resolution,
                                       _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
        _mm256_storeu_ps(c.out + i, _mm256_fmadd_ps(steps / c.resolution, _mm256_set1_ps(c.mix),
                                                    x * (1 - c.mix)));
    }
}
#endif

static tac_context *compile_crusher(void)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "source", TAC_F32, TAC_SHAPE(TAC_UPTO(4096)));
    tac_value resolution = tac_input(g, "resolution", TAC_F32, TAC_SHAPE(1));
    tac_value gain = tac_input(g, "gain", TAC_F32, TAC_SHAPE(1));
    tac_value mix = tac_input(g, "mix", TAC_F32, TAC_SHAPE(1));
    tac_value wet = tac_div(tac_round(tac_mul(tac_tanh(tac_mul(x, gain)), resolution)), resolution);
    tac_value dry = tac_mul(x, tac_sub(tac_scalar(mix, 1), mix));
    tac_output("y", tac_add(tac_mul(wet, mix), dry));
    return bench_compile(g);
}

static void compare(bench *b, const char *name, size_t frames)
{
    if (!bench_wanted(b, "bitcrusher", name))
        return;
    float *in = bench_random(frames, 1), *want = app_allocate(frames, sizeof *want);
    crusher c = {app_allocate(frames, sizeof(float)), in, frames, 12, 3, 0.75F};
    tac_tensor args[] = {
        tac_tensor_wrap(c.out, TAC_F32, TAC_SHAPE(frames)),
        tac_tensor_wrap(in, TAC_F32, TAC_SHAPE(frames)),
        tac_tensor_wrap(&c.resolution, TAC_F32, TAC_SHAPE(1)),
        tac_tensor_wrap(&c.gain, TAC_F32, TAC_SHAPE(1)),
        tac_tensor_wrap(&c.mix, TAC_F32, TAC_SHAPE(1)),
    };
    bench_call call = {compile_crusher(), args, 5};
    bench_side sides[3] = {
        {.name = "tactus", .run = bench_execute, .user = &call},
        {.name = "C loop", .run = crush_plainly, .user = &c},
    };
    size_t count = 2;
#if defined(__x86_64__)
    if (strcmp(b->isa, "portable") != 0)
        sides[count++] = (bench_side){.name = "hand-fused AVX2", .run = crush_by_hand, .user = &c};
#endif

    crush_plainly(&c);
    memcpy(want, c.out, frames * sizeof *want);
    for (size_t i = 0; i < count; i++) {
        memset(c.out, 0, frames * sizeof *c.out);
        sides[i].run(sides[i].user);
        sides[i].wrong = bench_error(c.out, want, frames) > 1e-6;
    }
    bench_compare(b, "bitcrusher", name, sides, count, 0);

    tac_context_free(call.ctx);
    free(c.out);
    free(want);
    free(in);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    compare(&b, "bitcrusher, 512 frames", 512);
    compare(&b, "bitcrusher, 64 frames", 64);
    compare(&b, "bitcrusher, 16 frames", 16);
    return b.status;
}
