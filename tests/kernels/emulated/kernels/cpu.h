/* Stands in for src/kernels/cpu.h: any CPU runs the emulated sets. */
#include <stdbool.h>

static bool runs_anywhere(void)
{
    return true;
}

#define tac_cpu_has_portable runs_anywhere
#define tac_cpu_has_avxvnni runs_anywhere
#define tac_cpu_has_avx512vnni runs_anywhere
