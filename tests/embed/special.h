/* Graphs with what the random ones lack. */
#ifndef TESTS_EMBED_SPECIAL_H
#define TESTS_EMBED_SPECIAL_H

#include <tactus/tactus.h>

typedef struct special_graph {
    const char *name;
    void (*build)(tac_graph *g);
} special_graph;

/* It ends with a row of zeros. */
extern const special_graph special_graphs[];

#endif
