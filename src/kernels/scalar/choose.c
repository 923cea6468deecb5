#include "base/memory.h"
#include "kernels/table.h"

extern const tac_kernels tac_kernels_portable, tac_kernels_avx2, tac_kernels_avx512,
    tac_kernels_neon;

#ifdef __x86_64__
#include <cpuid.h>

static bool has_avx2(void)
{
    unsigned a, b, c, d;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &a, &b, &c, &d) && c & bit_F16C;
}

/* These also ask whether the system saves the wide registers. */
static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}
#endif

/* From the plainest up. */
static const struct {
    const tac_kernels *kernels;
    bool (*runs_here)(void);
} sets[] = {
    {&tac_kernels_portable, NULL},
#ifdef __x86_64__
    {&tac_kernels_avx2, has_avx2},
    {&tac_kernels_avx512, has_avx512},
#elif defined(__aarch64__)
    {&tac_kernels_neon, NULL},
#endif
};

static const char *const names[] = {"portable", "avx2", "avx512", "neon"};

const tac_kernels *tac_choose_kernels(const char *cap)
{
    const tac_kernels *best = sets[0].kernels;
    for (size_t i = 0; i < TAC_COUNT(sets); i++) {
        if (!sets[i].runs_here || sets[i].runs_here())
            best = sets[i].kernels;
        if (cap && strcmp(cap, sets[i].kernels->isa) == 0)
            return best;
    }
    if (!cap)
        return best;
    for (size_t i = 0; i < TAC_COUNT(names); i++)
        if (strcmp(cap, names[i]) == 0)
            return sets[0].kernels;
    return NULL;
}

const tac_kernels *tac_narrow_kernels(const tac_kernels *best, int64_t floats)
{
    for (size_t i = 1; i < TAC_COUNT(sets) && sets[i].kernels->lanes < best->lanes; i++)
        if (sets[i].kernels->lanes >= floats)
            return sets[i].kernels;
    return best;
}
