/* Tensors of any type and memory layout, with guard bytes around and between their elements. */
#ifndef TESTS_SUPPORT_TENSORS_H
#define TESTS_SUPPORT_TENSORS_H

#include "support/testing.h"

typedef struct guarded_tensor {
    tac_tensor tensor;
    unsigned char *memory;
    size_t bytes;
} guarded_tensor;

/* Packed if `random` is NULL. Otherwise its axes may be reordered, reversed and spaced out. */
guarded_tensor guarded_new(tac_dtype dtype, tac_shape shape, test_random *random);
void guarded_free(guarded_tensor *t);
/* Whether only elements were written. It wipes them. */
bool guarded_intact(guarded_tensor *t);

int64_t tensor_count(const tac_tensor *t);
/* Elements, by their index in row-major order. */
void *tensor_at(const tac_tensor *t, int64_t index);
double tensor_get(const tac_tensor *t, int64_t index);
/* An integer wraps around to fit. */
void tensor_set(const tac_tensor *t, int64_t index, double number);

#endif
