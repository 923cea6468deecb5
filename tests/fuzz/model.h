/* For targets that fuzz a model reader: load, compile and run once, within a cap on memory. */
#ifndef TESTS_FUZZ_MODEL_H
#define TESTS_FUZZ_MODEL_H

#include "fuzz/fuzz.h"

#include <tactus/io.h>

void fuzz_model_bytes(const uint8_t *data, size_t size);

/* For a model that is a folder. The input is cut at each FUZZ_SEPARATOR, and its parts become the
 * files `names` in turn. A name that ends in a slash is a folder to make. NULL ends the list. */
#define FUZZ_SEPARATOR "<next file>"
void fuzz_model_folder(const uint8_t *data, size_t size, const char *const *names);
/* The first, or NULL. */
const uint8_t *fuzz_find_separator(const uint8_t *data, size_t size);

#endif
