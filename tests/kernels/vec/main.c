/* Compiled for any CPU, so that it can find out whether this one runs the checks. */
#include "kernels/trial.h"
#include "kernels/vec/checks.h"

#include <stdio.h>

enum { SKIPPED = 77 };

int main(void)
{
    if (!isa_runs_here(TESTED_ISA)) {
        puts("Skipped: this CPU lacks " TESTED_ISA ".");
        return SKIPPED;
    }
    return check_layer() + check_maths();
}
