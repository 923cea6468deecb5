/* Whatever the .npy reader accepts must come back the same through the writer. */
#include "app/npy.h"
#include "fuzz/fuzz.h"
#include "support/system.h"

#include <stdlib.h>
#include <string.h>

static bool read_and_close(FILE *file, npy_array *array)
{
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
    if (!read_and_close(open_bytes(data, size), &first))
        return 0;

    FILE *file = open_scratch_file();
    npy_write(file, first.tensor);
    if (fseek(file, 0, SEEK_SET) != 0 || !read_and_close(file, &second) ||
        !same(&first.tensor, &second.tensor))
        abort();

    free(second.tensor.data);
    free(first.tensor.data);
    return 0;
}
