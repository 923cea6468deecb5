#include "kernels/table.h"

#include "base/memory.h"
#include "instruction_sets.h" /* Written by CMakeLists.txt. */
#include "kernels/cpu.h"

#define DECLARE(isa, name) extern const tac_kernel tac_kernel_##name##_##isa;
#define DECLARE_FAMILY(isa, family) TAC_FAMILY_##family(DECLARE, isa)
TAC_OVERRIDES(DECLARE_FAMILY)

/* Each set's kernels, from the plainest set up. */
static const struct override {
    const char *isa;
    bool (*runs_here)(void);
    size_t field;
    const tac_kernel *kernel;
} overrides[] = {
#define ROW(isa, name)                                                                             \
    {#isa, tac_cpu_has_##isa, offsetof(tac_kernels, name), &tac_kernel_##name##_##isa},
#define FAMILY_ROWS(isa, family) TAC_FAMILY_##family(ROW, isa)
    TAC_OVERRIDES(FAMILY_ROWS)};

#define NAME(isa) #isa,
static const char *const names[] = {TAC_INSTRUCTION_SETS(NAME)};

const char *tac_instruction_sets(void)
{
#define LISTED(isa) ", " #isa
    return &TAC_INSTRUCTION_SETS(LISTED)[2];
}

/* The rows up to the last of the named set. */
static size_t rows_through(const char *isa)
{
    size_t count = TAC_COUNT(overrides);
    while (count > 0 && strcmp(overrides[count - 1].isa, isa) != 0)
        count--;
    return count;
}

bool tac_choose_kernels(const char *cap, tac_kernels *kernels)
{
    bool known = !cap;
    for (size_t i = 0; !known && i < TAC_COUNT(names); i++)
        known = strcmp(cap, names[i]) == 0;
    size_t count = !cap ? TAC_COUNT(overrides) : rows_through(rows_through(cap) ? cap : names[0]);

    bool runs_here = false;
    for (const struct override *row = overrides; row < overrides + count; row++) {
        if (row == overrides || row->runs_here != row[-1].runs_here) /* Asking the CPU is slow. */
            runs_here = row->runs_here();
        if (runs_here) {
            kernels->isa = row->isa;
            *(const tac_kernel **)((char *)kernels + row->field) = row->kernel;
        }
    }
    return known;
}

const tac_kernel *tac_narrowest_kernel(const tac_kernel *kernel, int64_t floats)
{
    for (size_t i = rows_through(names[0]); i < TAC_COUNT(overrides); i++) {
        const tac_kernel *other = overrides[i].kernel;
        if (strcmp(other->name, kernel->name) == 0 && other->lanes >= floats &&
            other->lanes < kernel->lanes)
            return other;
    }
    return kernel;
}
