/* Attributes, read and changed by what their operator's row says of them. */
#include "graph/ops/attributes.h"

#include <math.h>

static int length_of(const tac_attribute *attribute, const tac_node *node)
{
    if (attribute->length == TAC_PER_SPATIAL_AXIS)
        return node->shape.rank - 2;
    return attribute->length == TAC_PER_AXIS ? node->shape.rank : attribute->length;
}

static size_t size_of(tac_attribute_type type)
{
    static const size_t sizes[] = {
        [TAC_ATTRIBUTE_INT] = sizeof(int),       [TAC_ATTRIBUTE_BOOL] = sizeof(bool),
        [TAC_ATTRIBUTE_I64] = sizeof(int64_t),   [TAC_ATTRIBUTE_DIM] = sizeof(tac_dim),
        [TAC_ATTRIBUTE_FLOAT] = sizeof(float),   [TAC_ATTRIBUTE_DOUBLE] = sizeof(double),
        [TAC_ATTRIBUTE_MASK] = sizeof(uint32_t), [TAC_ATTRIBUTE_COMBINE] = sizeof(tac_op),
    };
    return sizes[type];
}

void tac_zero_unused_attributes(tac_node *node)
{
    tac_attrs used = {{0}};
    if (node->op == TAC_OP_CONSTANT) {
        used.constant.data = node->attrs.constant.data;
        used.constant.borrowed = node->attrs.constant.borrowed;
    }
    for (const tac_attribute *a = tac_attributes_of(node->op); a->name; a++)
        memcpy(used.bytes + a->offset, node->attrs.bytes + a->offset,
               (size_t)length_of(a, node) * size_of(a->type));
    node->attrs = used;
}

static bool map_dims(tac_dim *dims, int count, const tac_dim *table)
{
    for (int i = 0; i < count; i++) {
        if (tac_dim_is_fixed(dims[i]))
            continue;
        if (!table || table[tac_size_index(dims[i])] == TAC_NO_SIZE)
            return false;
        dims[i] = table[tac_size_index(dims[i])];
    }
    return true;
}

bool tac_map_sizes(tac_node *node, const tac_dim *table)
{
    for (const tac_attribute *a = tac_attributes_of(node->op); a->name; a++) {
        void *field = node->attrs.bytes + a->offset;
        if (a->type == TAC_ATTRIBUTE_DIM && !map_dims(field, length_of(a, node), table))
            return false;
    }
    return map_dims(node->shape.dims, node->shape.rank, table);
}

static int add_flexible(tac_dim *sizes, int count, const tac_dim *more, int length)
{
    for (int i = 0; i < length; i++)
        if (!tac_dim_is_fixed(more[i]))
            sizes[count++] = more[i];
    return count;
}

int tac_list_sizes(const tac_node *node, tac_dim *sizes)
{
    int count = add_flexible(sizes, 0, node->shape.dims, node->shape.rank);
    for (const tac_attribute *a = tac_attributes_of(node->op); a->name; a++)
        if (a->type == TAC_ATTRIBUTE_DIM)
            count = add_flexible(sizes, count, (const void *)(node->attrs.bytes + a->offset),
                                 length_of(a, node));
    return count;
}

bool tac_has_size_from_data(const tac_graph *g, const tac_node *node)
{
    tac_dim sizes[TAC_MOST_NODE_SIZES];
    for (int i = g->sizes.measured_count ? tac_list_sizes(node, sizes) : 0; i-- > 0;)
        if (tac_is_from_data(g, sizes[i]))
            return true;
    return false;
}

static const tac_attribute *find_attribute(const tac_node *node, const char *name)
{
    for (const tac_attribute *a = tac_attributes_of(node->op); name && a->name; a++)
        if (strcmp(a->name, name) == 0)
            return a;
    return NULL;
}

static bool is_real(const tac_attribute *a)
{
    return a->type == TAC_ATTRIBUTE_FLOAT || a->type == TAC_ATTRIBUTE_DOUBLE;
}

static tac_scatter_mode public_name_of(tac_op combine)
{
    if (combine == TAC_OP_ADD || combine == TAC_OP_MUL)
        return combine == TAC_OP_ADD ? TAC_SCATTER_ADD : TAC_SCATTER_MUL;
    return combine == TAC_OP_MIN ? TAC_SCATTER_MIN : TAC_SCATTER_MAX;
}

static tac_dim read_whole(tac_attribute_type type, const void *field, int index)
{
    switch (type) {
    case TAC_ATTRIBUTE_INT:
        return ((const int *)field)[index];
    case TAC_ATTRIBUTE_BOOL:
        return ((const bool *)field)[index];
    case TAC_ATTRIBUTE_COMBINE:
        return public_name_of(((const tac_op *)field)[index]);
    default:
        return ((const int64_t *)field)[index];
    }
}

tac_shape tac_attribute_dims(const tac_node *node, const char *name)
{
    const tac_attribute *a = find_attribute(node, name);
    if (!a || is_real(a))
        return (tac_shape){.rank = -1};

    const void *field = node->attrs.bytes + a->offset;
    tac_shape list = {0};
    if (a->type == TAC_ATTRIBUTE_MASK) {
        for (int axis = 0; axis < TAC_MAX_RANK; axis++)
            if (*(const uint32_t *)field >> axis & 1)
                list.dims[list.rank++] = axis;
    } else {
        for (; list.rank < length_of(a, node); list.rank++)
            list.dims[list.rank] = read_whole(a->type, field, list.rank);
    }
    return list;
}

double tac_attribute_number(const tac_node *node, const char *name)
{
    const tac_attribute *a = find_attribute(node, name);
    if (!a)
        return NAN;
    const void *field = node->attrs.bytes + a->offset;
    if (is_real(a))
        return a->type == TAC_ATTRIBUTE_FLOAT ? *(const float *)field : *(const double *)field;
    tac_shape list = tac_attribute_dims(node, name);
    return list.rank == 1 && tac_dim_is_fixed(list.dims[0]) ? (double)list.dims[0] : NAN;
}

bool tac_read_attribute(const tac_node *node, size_t index, tac_node_attribute *attribute)
{
    const tac_attribute *a = tac_attributes_of(node->op);
    for (; a->name && index > 0; index--)
        a++;
    if (!a->name)
        return false;
    *attribute = (tac_node_attribute){.name = a->name};
    if (is_real(a))
        attribute->number = tac_attribute_number(node, a->name);
    else
        attribute->dims = tac_attribute_dims(node, a->name);
    return true;
}

/* False if the attribute cannot hold it. */
static bool write_whole(const tac_attribute *a, tac_node *node, int index, tac_dim value)
{
    void *field = node->attrs.bytes + a->offset;
    switch (a->type) {
    case TAC_ATTRIBUTE_MASK:
        if (value < 0 || value >= node->shape.rank)
            return false;
        *(uint32_t *)field |= 1U << value;
        return true;
    case TAC_ATTRIBUTE_COMBINE:
        if (value < TAC_SCATTER_ADD || value > TAC_SCATTER_MAX)
            return false;
        ((tac_op *)field)[index] = tac_scatter_combiner((tac_scatter_mode)value);
        break;
    case TAC_ATTRIBUTE_INT:
        ((int *)field)[index] = (int)value;
        break;
    case TAC_ATTRIBUTE_BOOL:
        ((bool *)field)[index] = value;
        break;
    default:
        ((int64_t *)field)[index] = value;
    }
    return read_whole(a->type, field, index) == value;
}

static int count_wanted(const tac_attribute *a, const tac_node *node, int given)
{
    if (a->type == TAC_ATTRIBUTE_MASK)
        return (int)tac_clamp64(given, 0, node->shape.rank);
    if (a->length == TAC_PER_SPATIAL_AXIS)
        return (int)tac_clamp64(length_of(a, node), 0, TAC_MAX_SPATIAL);
    return is_real(a) ? 0 : length_of(a, node);
}

void tac_write_attribute(tac_graph *g, tac_node *node, const tac_node_attribute *attribute)
{
    const tac_attribute *a = find_attribute(node, attribute->name);
    const tac_shape *list = &attribute->dims;
    bool fits = a && list->rank == count_wanted(a, node, list->rank);
    for (int i = 0; fits && i < list->rank; i++)
        fits = write_whole(a, node, i, list->dims[i]) &&
               (a->type != TAC_ATTRIBUTE_DIM || tac_check_dim(g, a->name, list->dims[i]));
    if (!fits)
        tac_refuse(g, TAC_ERR_ARGUMENT, "it has no attribute \"%s\" that takes this value.",
                   attribute->name ? attribute->name : "");
    else if (a->type == TAC_ATTRIBUTE_FLOAT)
        *(float *)(void *)(node->attrs.bytes + a->offset) = (float)attribute->number;
    else if (a->type == TAC_ATTRIBUTE_DOUBLE)
        *(double *)(void *)(node->attrs.bytes + a->offset) = attribute->number;
}
