#include "kernels/fenced.h"

#include <string.h>

enum { PACKED, CHANNELS_LAST, SHUFFLED, PADDED, SCATTERED };

/* The axes from the outermost in memory to the innermost. */
static void choose_order(int *order, int rank, int64_t style, test_random *random)
{
    for (int i = 0; i < rank; i++)
        order[i] = style != CHANNELS_LAST || i == 0 ? i : i + 1 < rank ? i + 1 : 1;
    for (int i = rank - 1; i > 0 && (style == SHUFFLED || style == SCATTERED); i--) {
        int other = (int)random_between(random, 0, i), axis = order[i];
        order[i] = order[other];
        order[other] = axis;
    }
}

/* Sets the strides, and returns the offsets of the lowest element and of one past the highest. */
static void choose_layout(tac_tensor *t, test_random *random, int64_t *low, int64_t *high)
{
    int64_t style = random && random_between(random, 0, 3) ? random_between(random, 0, 4) : PACKED;
    int order[TAC_MAX_RANK] = {0};
    choose_order(order, t->shape.rank, style, random);
    int64_t stride = style == SCATTERED ? random_between(random, 1, 2) : 1;
    *low = 0;
    *high = 1;
    for (int i = t->shape.rank - 1; i >= 0; i--) {
        int64_t size = t->shape.dims[order[i]] ? t->shape.dims[order[i]] : 1;
        bool reversed = style == SCATTERED && random_between(random, 0, 2) == 0;
        t->strides[order[i]] = reversed ? -stride : stride;
        *(reversed ? low : high) += (size - 1) * t->strides[order[i]];
        stride = stride * size + (style >= PADDED ? random_between(random, 0, 2) : 0);
    }
    t->has_strides = style != PACKED;
}

fenced fenced_new(tac_dtype dtype, tac_shape shape, test_random *random)
{
    fenced f = {.tensor = tac_tensor_wrap(NULL, dtype, shape)};
    int64_t low, high, item = (int64_t)tac_dtype_size(dtype);
    choose_layout(&f.tensor, random, &low, &high);
    if (tensor_count(&f.tensor) == 0)
        low = high = 0;

    size_t span = (size_t)((high - low) * item);
    f.pages = pages_new(span);
    memset(f.pages.begin, 0xff, (size_t)(f.pages.end - f.pages.begin));
    bool at_start = random && random_between(random, 0, 3) == 0;
    f.tensor.data = (at_start ? f.pages.begin : f.pages.end - span) - low * item;
    return f;
}

void fenced_free(fenced *f)
{
    pages_free(f->pages);
}

void fenced_write(fenced *f, const void *from)
{
    size_t item = tac_dtype_size(f->tensor.dtype);
    for (int64_t i = 0, count = tensor_count(&f->tensor); i < count; i++)
        memcpy(tensor_at(&f->tensor, i), (const char *)from + (size_t)i * item, item);
}

bool fenced_take(fenced *f, void *to)
{
    size_t item = tac_dtype_size(f->tensor.dtype);
    for (int64_t i = 0, count = tensor_count(&f->tensor); i < count; i++) {
        void *element = tensor_at(&f->tensor, i);
        memcpy((char *)to + (size_t)i * item, element, item);
        memset(element, 0xff, item);
    }
    const char *all = f->pages.begin;
    return all[0] == '\xff' && memcmp(all, all + 1, (size_t)(f->pages.end - all) - 1) == 0;
}
