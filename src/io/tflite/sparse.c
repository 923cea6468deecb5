/* A sparse tensor is a tree, with a level for each axis and then for each axis of its blocks. A
 * level lists either all of its indices or, as in compressed sparse rows, some. */
#include "io/tflite/reader.h"

#include <string.h>

enum { MAX_LEVELS = 2 * TAC_MAX_RANK };

typedef struct level {
    bool is_sparse;
    int64_t size, stride; /* In the dense tensor. */
    fb_vector segments, indices;
} level;

typedef struct densifier {
    tfl_reader *reader;
    level levels[MAX_LEVELS];
    size_t level_count, item_bytes;
    tac_bytes stored;
    unsigned char *dense;
} densifier;

static bool require(const densifier *d, bool holds)
{
    if (!holds)
        tac_tfl_fail(d->reader, TAC_ERR_FORMAT, "a sparse tensor's indices do not fit it");
    return holds;
}

static fb_vector index_vector(const densifier *d, fb_table table, int tag_field)
{
    static const size_t item_bytes[] = {4, 2, 1};
    size_t kind = (size_t)fb_byte(table, tag_field) - 1;
    return tac_fb_vector(tac_fb_table(table, tag_field + 1), 0,
                         require(d, kind < TAC_COUNT(item_bytes)) ? item_bytes[kind] : 1);
}

static int64_t index_at(fb_vector vector, int64_t position)
{
    return tac_fb_item(vector, (size_t)position) & (((int64_t)1 << 8 * vector.item_bytes) - 1);
}

/* Gives each level its size and stride, which are first worked out in the order of the axes. */
static bool read_levels(densifier *d, fb_table sparsity, tac_shape shape)
{
    fb_vector order = fb_list(sparsity, SPARSITY_ORDER),
              tables = fb_list(sparsity, SPARSITY_LEVELS);
    fb_vector blocked = fb_list(sparsity, SPARSITY_BLOCK_AXES);
    size_t rank = (size_t)shape.rank, count = d->level_count = rank + blocked.count;
    if (!require(d, blocked.count <= rank && order.count == count && tables.count == count))
        return false;

    level axes[MAX_LEVELS] = {0};
    int64_t stride = 1;
    for (size_t axis = rank; axis-- > 0; stride *= shape.dims[axis])
        axes[axis] = (level){.size = shape.dims[axis], .stride = stride};
    unsigned seen = 0;
    for (size_t i = 0; i < count; i++) {
        size_t axis = (size_t)tac_fb_item(order, i);
        if (!require(d, axis < count && !(seen >> axis & 1)))
            return false;
        seen |= 1U << axis;
        if (axis < rank)
            continue;
        size_t outer = (size_t)tac_fb_item(blocked, axis - rank);
        int64_t block = fb_int(tac_fb_table_item(tables, i), LEVEL_DENSE_SIZE);
        if (!require(d, outer < rank && block > 0 && block <= axes[outer].size &&
                            axes[outer].size % block == 0))
            return false;
        axes[axis] = (level){.size = block, .stride = axes[outer].stride};
        axes[outer].size /= block;
        axes[outer].stride *= block;
    }
    for (size_t i = 0; i < count; i++) {
        fb_table table = tac_fb_table_item(tables, i);
        level *l = &d->levels[i];
        *l = axes[tac_fb_item(order, i)];
        l->is_sparse = fb_byte(table, LEVEL_IS_SPARSE);
        if (l->is_sparse) {
            l->segments = index_vector(d, table, LEVEL_SEGMENTS_TAG);
            l->indices = index_vector(d, table, LEVEL_INDICES_TAG);
        } else {
            require(d, fb_int(table, LEVEL_DENSE_SIZE) == l->size);
        }
    }
    return tfl_ok(d->reader);
}

/* `node` counts along its level of the tree, and `offset` is where its part of `dense` begins. */
static bool spread(densifier *d, size_t depth, int64_t node, int64_t offset)
{
    if (depth == d->level_count) {
        if (!require(d, d->stored.count >= d->item_bytes))
            return false;
        memcpy(d->dense + (size_t)offset * d->item_bytes, d->stored.data, d->item_bytes);
        d->stored = (tac_bytes){d->stored.data + d->item_bytes, d->stored.count - d->item_bytes};
        return true;
    }
    const level *l = &d->levels[depth];
    int64_t first = l->is_sparse ? index_at(l->segments, node) : node * l->size;
    int64_t end = l->is_sparse ? index_at(l->segments, node + 1) : first + l->size;
    if (!require(d, first <= end) || !tac_tfl_count_work(d->reader, (uint64_t)(end - first) + 1))
        return false;
    for (int64_t child = first; child < end; child++) {
        int64_t index = l->is_sparse ? index_at(l->indices, child) : child - first;
        if (!require(d, index < l->size && !d->reader->file.damaged) ||
            !spread(d, depth + 1, child, offset + index * l->stride))
            return false;
    }
    return true;
}

void tac_tfl_densify(tfl_reader *r, fb_table sparsity, tac_shape shape, tac_bytes stored,
                     size_t item_bytes, unsigned char *dense)
{
    densifier d = {.reader = r, .item_bytes = item_bytes, .stored = stored};
    d.dense = dense;
    if (read_levels(&d, sparsity, shape))
        spread(&d, 0, 0, 0);
}
