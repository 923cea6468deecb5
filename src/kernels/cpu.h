/* Whether this CPU runs each of the instruction sets that are compiled for its architecture. */
#ifndef TAC_KERNELS_CPU_H
#define TAC_KERNELS_CPU_H

#include <stdbool.h>

static inline bool tac_cpu_has_portable(void)
{
    return true;
}

#ifdef __x86_64__
#include <cpuid.h>

/* The built-in test also asks whether the system saves the wide registers. */
static inline bool tac_cpu_has_avx2(void)
{
    unsigned a, b, c, d;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &a, &b, &c, &d) && c & bit_F16C;
}

static inline bool tac_cpu_has_avxvnni(void)
{
    unsigned a, b, c, d;
    return tac_cpu_has_avx2() && __get_cpuid_count(7, 1, &a, &b, &c, &d) && a & bit_AVXVNNI;
}

static inline bool tac_cpu_has_avx512(void)
{
    return tac_cpu_has_avx2() && __builtin_cpu_supports("avx512f") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl");
}

static inline bool tac_cpu_has_avx512vnni(void)
{
    return tac_cpu_has_avx512() && __builtin_cpu_supports("avx512vnni");
}
#elif defined(__aarch64__)
#ifdef __linux__
#include <sys/auxv.h>
#endif

static inline bool tac_cpu_has_neon(void)
{
    return true;
}

/* Elsewhere than Linux, only if the whole build assumes it, as one for Apple's processors does. */
static inline bool tac_cpu_has_neondot(void)
{
#ifdef __ARM_FEATURE_DOTPROD
    return true;
#elif defined(__linux__)
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
    return false;
#endif
}
#elif defined(__wasm__)
/* An engine without it refuses the whole module. */
static inline bool tac_cpu_has_simd128(void)
{
    return true;
}
#endif

#endif
