/* A graph as C source: its weights and nodes as tables, and a function that hands them to the
 * builder. It has no rule for any primitive, since tactus/primitives.h reads and adds them all.
 *
 * Only what the ports need is written, in its order. In the source a node is its row's number, and
 * a flexible size is an element of the function's array `sizes`. */
#ifndef TAC_IO_C_WRITER_H
#define TAC_IO_C_WRITER_H

#include "io/c/literals.h"

#include <tactus/primitives.h>

typedef struct c_size {
    bool is_needed, is_measured;
    size_t index; /* In the source. */
} c_size;

typedef struct c_writer {
    const tac_graph *g;
    const char *name; /* It begins every name of the source's own, for unity builds. */
    tac_buffer *out;
    uint32_t *rows; /* For each node; 0 if it is not needed. */
    uint32_t node_count;
    c_size *sizes;
    size_t size_count, needed_size_count;
} c_writer;

/* NULL if it is a plain number. */
c_size *tac_c_size_of(const c_writer *w, tac_dim dim);

void tac_c_write_tables(const c_writer *w);
void tac_c_write_function(const c_writer *w);

#endif
