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

/* __builtin_cpu_supports would need a runtime library that clang-cl does not link. */
typedef struct tac_x86_features {
    bool avx2, avxvnni, avx512, avx512vnni;
} tac_x86_features;

static inline bool tac_has_bits(unsigned word, unsigned bits)
{
    return (word & bits) == bits;
}

static inline tac_x86_features tac_read_x86_features(void)
{
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };
    tac_x86_features has = {0};
    unsigned a, b, c, d, saved, last_subleaf;
    __cpuid(1, a, b, c, d);
    if (!tac_has_bits(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) ||
        !__get_cpuid_count(7, 0, &last_subleaf, &b, &c, &d))
        return has;

    /* The system must also save the wide registers when it switches threads. */
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
#ifdef __APPLE__
    saved |= SAVES_ZMM; /* It begins to when a thread first uses them. */
#endif
    has.avx2 = tac_has_bits(saved, SAVES_YMM) && b & bit_AVX2;
    has.avx512 = has.avx2 && tac_has_bits(saved, SAVES_ZMM) &&
                 tac_has_bits(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
    has.avx512vnni = has.avx512 && c & bit_AVX512VNNI;
    if (has.avx2 && last_subleaf >= 1) {
        __cpuid_count(7, 1, a, b, c, d);
        has.avxvnni = a & bit_AVXVNNI;
    }
    return has;
}

static inline bool tac_cpu_has_avx2(void)
{
    return tac_read_x86_features().avx2;
}

static inline bool tac_cpu_has_avxvnni(void)
{
    return tac_read_x86_features().avxvnni;
}

static inline bool tac_cpu_has_avx512(void)
{
    return tac_read_x86_features().avx512;
}

static inline bool tac_cpu_has_avx512vnni(void)
{
    return tac_read_x86_features().avx512vnni;
}

#elif defined(__aarch64__)
#if defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(_WIN32)
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#elif defined(__ANDROID__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

static inline bool tac_cpu_has_neon(void)
{
    return true;
}

/* A system that is too old to know the question says no. */
static inline bool tac_cpu_has_neondot(void)
{
#if defined(__ARM_FEATURE_DOTPROD)
    return true; /* The whole build assumes it, as one for an ARM Mac does. */
#elif defined(__APPLE__)
    int has = 0;
    size_t size = sizeof has;
    return sysctlbyname("hw.optional.arm.FEAT_DotProd", &has, &size, NULL, 0) == 0 && has;
#elif defined(_WIN32)
    enum { ARM_V82_DP_INSTRUCTIONS_AVAILABLE = 43 }; /* Older SDKs lack its PF_ name. */
    return IsProcessorFeaturePresent(ARM_V82_DP_INSTRUCTIONS_AVAILABLE);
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
