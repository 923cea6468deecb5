/* A classifier's answer. */
#ifndef TAC_CLI_IMAGE_CLASSES_H
#define TAC_CLI_IMAGE_CLASSES_H

#include "cli/image/labels.h"
#include "cli/image/network.h"

/* How many classes the first output scores, or 0 if it is no list of classes. One column, which
 * detectors give more often than classifiers do, counts only if the user `asked` for classes. */
size_t image_count_classes(const image_network *network, bool asked);

/* Prints up to `most` classes, the likeliest first. */
void image_print_classes(const image_network *network, int64_t most, const image_labels *labels);

#endif
