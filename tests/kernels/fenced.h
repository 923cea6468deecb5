/* Tensors that begin or end at a page that cannot be touched, in layouts chosen at random. */
#ifndef TESTS_KERNELS_FENCED_H
#define TESTS_KERNELS_FENCED_H

#include "support/system.h"
#include "support/tensors.h"

typedef struct fenced {
    tac_tensor tensor;
    guarded_pages pages; /* What is no element is 0xff: NaN. */
} fenced;

/* If `random` is NULL it is packed, and ends at the fence. */
fenced fenced_new(tac_dtype dtype, tac_shape shape, test_random *random);
void fenced_free(fenced *f);

/* Between the elements and packed memory. */
void fenced_write(fenced *f, const void *from);
/* It wipes the elements, and returns whether nothing else had been written. */
bool fenced_take(fenced *f, void *to);

#endif
