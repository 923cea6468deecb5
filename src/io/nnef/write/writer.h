/* The state of one NNEF save. The writer works on its own copy of the graph, to which rebuilding
 * adds nodes. Mistakes stick to that copy. */
#ifndef TAC_IO_NNEF_WRITE_WRITER_H
#define TAC_IO_NNEF_WRITE_WRITER_H

#include "io/common/files.h"
#include "io/common/names.h"
#include "io/nnef/write/node.h"

/* A name or a literal, as it stands in an argument list. */
typedef struct nnef_text {
    char text[72];
} nnef_text;

/* What the writer knows of a node. */
typedef struct nnef_note {
    nnef_text written;    /* Empty until then. */
    uint32_t replacement; /* 0 until it is asked for; the node itself if NNEF has it. */
    double magnitude;     /* Of an integer or bool: no element is further from zero. */
} nnef_note;

typedef struct nnef_writer {
    tac_graph *graph;
    tac_pool pool;
    tac_names names;
    nnef_note *notes;
    size_t note_count;
    uint32_t statement_count;
    tac_buffer body;
    tac_named_bytes *files;
    size_t file_count;
    bool has_doubles;
} nnef_writer;

static inline bool nnef_writer_ok(const nnef_writer *w)
{
    return tac_graph_error(w->graph, NULL) == TAC_OK;
}

/* Appends "NAME = ...;" under a fresh name, which it returns. */
nnef_text tac_nnef_emit(nnef_writer *w, const char *format, ...) TAC_PRINTF(2, 3);
/* Writes a node whose inputs are written. */
nnef_text tac_nnef_write_node(nnef_writer *w, const nnef_node *node);
/* Bounds an integer node's elements by its inputs' bounds. */
double tac_nnef_magnitude(const nnef_writer *w, const nnef_node *node);

const char *tac_nnef_element_name(tac_dtype dtype);

/* "[1, 2, 3]" */
typedef struct nnef_list_text {
    char text[TAC_MAX_RANK * 48];
} nnef_list_text;
nnef_list_text tac_nnef_format_list(tac_shape list);

/* Writes a gzipped tar archive, as tac_write_file does. */
tac_status tac_nnef_write_archive(const char *path, const tac_named_bytes *files, size_t count,
                                  tac_error *error);

#endif
