/* Whatever the .npy reader accepts must come back the same through the writer. */
#include "app/npy.h"
#include "fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static bool read_bytes(const void *data, size_t size, npy_array *array)
{
    FILE *file = fmemopen((void *)data, size, "rb");
    if (!file)
        return false;
    const char *problem = npy_read(file, array);
    fclose(file);
    return !problem;
}

static bool same(const tac_tensor *a, const tac_tensor *b)
{
    size_t bytes = tac_dtype_size(a->dtype);
    for (int axis = 0; axis < a->shape.rank; axis++)
        bytes *= (size_t)a->shape.dims[axis];
    return a->dtype == b->dtype && a->shape.rank == b->shape.rank &&
           memcmp(a->shape.dims, b->shape.dims, sizeof a->shape.dims) == 0 &&
           memcmp(a->data, b->data, bytes) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    npy_array first, second;
    if (!read_bytes(data, size, &first))
        return 0;

    char *written;
    size_t length;
    FILE *file = open_memstream(&written, &length);
    if (!file)
        abort();
    npy_write(file, first.tensor);
    fclose(file);
    if (!read_bytes(written, length, &second) || !same(&first.tensor, &second.tensor))
        abort();

    free(second.tensor.data);
    free(first.tensor.data);
    free(written);
    return 0;
}
