/* NumPy's .npy files, versions 1 to 3. */
#ifndef TAC_APP_NPY_H
#define TAC_APP_NPY_H

#include <stdio.h>
#include <tactus/types.h>

typedef struct npy_array {
    tac_tensor tensor; /* Packed, in this machine's byte order. Give its data to free. */
    bool was_f64;      /* The file held float64, which has become f32. */
} npy_array;

/* Returns NULL, or else what is wrong with the file; there is then nothing to free. */
const char *npy_read(FILE *file, npy_array *array);

/* The tensor must be packed. A failure shows in ferror. */
void npy_write(FILE *file, tac_tensor tensor);

#endif
