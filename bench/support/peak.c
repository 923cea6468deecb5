/* The most multiply-adds that a core can do: independent chains, all in registers. */
#include "support/harness.h"

#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* Twelve chains hide the latency of two FMA units, and fit sixteen registers. */
enum { CHAINS = 12, ROUNDS = 8192 };

#define UNROLL _Pragma("GCC unroll 12")

#define DEFINE_PEAK(name, target, vector, multiply_add)                                            \
    target static void name(void *user)                                                            \
    {                                                                                              \
        (void)user;                                                                                \
        volatile vector unknown = {0};                                                             \
        vector a = unknown, b = unknown, sums[CHAINS];                                             \
        for (int i = 0; i < CHAINS; i++)                                                           \
            sums[i] = unknown;                                                                     \
        for (int round = 0; round < ROUNDS; round++) {                                             \
            UNROLL                                                                                 \
            for (int i = 0; i < CHAINS; i++)                                                       \
                sums[i] = multiply_add(sums[i], a, b);                                             \
        }                                                                                          \
        for (int i = 0; i < CHAINS; i++)                                                           \
            unknown = sums[i];                                                                     \
    }

typedef float four_floats __attribute__((vector_size(16)));
#define UNFUSED(x, a, b) ((x) * (a) + (b))
DEFINE_PEAK(peak_portable, , four_floats, UNFUSED)

#if defined(__x86_64__)
DEFINE_PEAK(peak_avx2, __attribute__((target("avx2,fma"))), __m256, _mm256_fmadd_ps)
DEFINE_PEAK(peak_avx512, __attribute__((target("avx512f"))), __m512, _mm512_fmadd_ps)
#elif defined(__aarch64__)
DEFINE_PEAK(peak_neon, , float32x4_t, vfmaq_f32)
#endif

static const struct {
    const char *isa;
    void (*run)(void *user);
    int lanes;
} peaks[] = {
    {"portable", peak_portable, 4},
#if defined(__x86_64__)
    {"avx2", peak_avx2, 8},         {"avxvnni", peak_avx2, 8},
    {"avx512", peak_avx512, 16},    {"avx512vnni", peak_avx512, 16},
#elif defined(__aarch64__)
    {"neon", peak_neon, 4},
    {"neondot", peak_neon, 4},
#endif
};

bench_side bench_peak(const char *isa, double *multiply_adds)
{
    for (size_t i = 0; i < sizeof peaks / sizeof *peaks; i++) {
        if (strcmp(peaks[i].isa, isa) == 0) {
            *multiply_adds = (double)CHAINS * ROUNDS * peaks[i].lanes;
            return (bench_side){.name = "FMA peak", .run = peaks[i].run};
        }
    }
    app_fail("no FMA peak is defined for %s", isa);
}
