#ifndef EXAMPLES_BITCRUSHER_PLOT_H
#define EXAMPLES_BITCRUSHER_PLOT_H

#include <stdio.h>

/* Draws two signals from -1 to 1 side by side, as SVG. */
void plot_before_and_after(FILE *svg, const float *before, const float *after, int count);

#endif
