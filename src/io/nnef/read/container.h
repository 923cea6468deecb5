/* The files of an NNEF model, in a folder or a tar archive. Their names match in any case. */
#ifndef TAC_IO_NNEF_CONTAINER_H
#define TAC_IO_NNEF_CONTAINER_H

#include "io/files.h"
#include "io/loader.h"

#define NNEF_GRAPH_FILE "graph.nnef"
#define NNEF_QUANT_FILE "graph.quant"

typedef struct nnef_container {
    tac_loader *loader;
    tac_bytes graph;
    tac_names entries; /* An archive's, each a tac_bytes. */
    const char *root;  /* What their names begin with; NULL for a folder. */
} nnef_container;

/* On false, the load has failed. */
bool tac_nnef_open_container(tac_loader *loader, nnef_container *container);

/* A path and an ending as a file's name: relative, in lower case, and with single slashes.
 * NULL if it has a ".." in it, or if the load has failed. */
char *tac_nnef_file_name(tac_loader *loader, const char *path, const char *ending);

/* `name` is as tac_nnef_file_name gives it. False if it is absent, or if the load has failed. */
bool tac_nnef_find_file(nnef_container *container, const char *name, tac_bytes *bytes);

/* Writes a gzipped tar archive, as tac_write_file does. */
tac_status tac_nnef_write_archive(const char *path, const tac_named_bytes *files, size_t count,
                                  tac_error *error);

#endif
