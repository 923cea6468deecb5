/* All that can be seen of a graph, as text, so that two programs can show that theirs are alike. */
#ifndef TESTS_EMBED_PORTRAIT_H
#define TESTS_EMBED_PORTRAIT_H

#include <tactus/tactus.h>

/* Prints its needed nodes, ports and playback, and a hash of each result of a few calls. */
void print_portrait(const char *title, const tac_graph *g);

#endif
