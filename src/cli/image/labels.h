/* The names of a model's classes: a UTF-8 text file with one on each line. */
#ifndef TAC_CLI_IMAGE_LABELS_H
#define TAC_CLI_IMAGE_LABELS_H

#include <stddef.h>

typedef struct image_labels {
    const char *path; /* NULL if there are none. */
    char *text;
    char **names;
    size_t count;
} image_labels;

/* `path` may be NULL. */
image_labels image_labels_read(const char *path);
void image_labels_free(image_labels *labels);

/* Exits if there are labels, but not that many. */
void image_labels_require(const image_labels *labels, size_t classes);
/* NULL if there are no labels. Exits if they end before this one. */
const char *image_label(const image_labels *labels, size_t index);

#endif
