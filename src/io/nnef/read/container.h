/* The files of an NNEF model, in a folder or a tar archive. Their names match in any case. */
#ifndef TAC_IO_NNEF_READ_CONTAINER_H
#define TAC_IO_NNEF_READ_CONTAINER_H

#include "io/common/loader.h"

typedef struct nnef_container {
    tac_loader *loader;
    tac_bytes graph;
    tac_names entries; /* An archive's, each a tac_bytes. */
    const char *root;  /* What their names begin with; NULL for a folder. */
} nnef_container;

bool tac_nnef_is_gzip(tac_bytes bytes);
bool tac_nnef_is_archive(tac_bytes bytes);

/* On false, the load has failed. */
bool tac_nnef_open_container(tac_loader *loader, nnef_container *container);

/* A path and an ending as a file's name: relative, in lower case, and with single slashes.
 * NULL if it has a ".." in it, or if the load has failed. */
char *tac_nnef_file_name(tac_loader *loader, const char *path, const char *ending);

/* `name` is as tac_nnef_file_name gives it. False if it is absent, or if the load has failed. */
bool tac_nnef_find_file(nnef_container *container, const char *name, tac_bytes *bytes);

#endif
