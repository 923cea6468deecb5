/* A classifier's labels: a UTF-8 text file with one on each line. */
#ifndef TAC_CLI_IMAGE_LABELS_H
#define TAC_CLI_IMAGE_LABELS_H

#include <stddef.h>

typedef struct image_labels {
    char **names;
    size_t count;
} image_labels;

/* Exits unless the file has exactly `classes` labels. */
image_labels image_labels_read(const char *path, size_t classes);
void image_labels_free(image_labels *labels);

#endif
