/* Values and their types, and how literals become tensors. */
#include "io/nnef/read/reader.h"

static nnef_kind element_kind(tac_value tensor)
{
    tac_dtype dtype = tac_dtype_of(tensor);
    if (dtype == TAC_BOOL)
        return NNEF_LOGICAL;
    return dtype == TAC_I32 ? NNEF_INTEGER : NNEF_SCALAR;
}

const char *tac_nnef_type_name(nnef_value value)
{
    static const char *const tensors[] = {"tensor<integer>", "tensor<scalar>", "tensor<logical>"};
    if (value.kind == NNEF_TENSOR)
        return tensors[element_kind(value.tensor) - NNEF_INTEGER];
    return nnef_kind_name(value.kind);
}

tac_dtype tac_nnef_dtype(const nnef_reader *r, nnef_kind element)
{
    if (element == NNEF_LOGICAL)
        return TAC_BOOL;
    return element == NNEF_INTEGER ? TAC_I32 : r->scalar;
}

nnef_value *tac_nnef_new_list(nnef_reader *r, nnef_place place, nnef_kind kind, uint64_t count,
                              nnef_value *list)
{
    nnef_value *items = NULL;
    if (tac_nnef_count_terms(r->doc, place, count))
        items = tac_nnef_allocate(r->doc, count ? count : 1, sizeof *items);
    *list = NNEF_NOTHING;
    if (items)
        *list = (nnef_value){.kind = kind, .count = (uint32_t)count, .items = items};
    return items;
}

static bool is_number(nnef_value value)
{
    return value.kind >= NNEF_INTEGER && value.kind <= NNEF_LOGICAL;
}

tac_value tac_nnef_constant(nnef_reader *r, const nnef_value *items, size_t count, tac_shape shape)
{
    tac_dtype dtype = tac_nnef_dtype(r, items[0].kind);
    void *data = tac_nnef_allocate(r->doc, count, tac_dtype_size(dtype));
    for (size_t i = 0; data && i < count; i++) {
        if (dtype == TAC_F32)
            ((float *)data)[i] = (float)items[i].scalar;
        else if (dtype == TAC_F64)
            ((double *)data)[i] = items[i].scalar;
        else if (dtype == TAC_I32)
            ((int32_t *)data)[i] = (int32_t)items[i].integer;
        else
            ((uint8_t *)data)[i] = items[i].integer != 0;
    }
    if (count > 1)
        return tac_constant(r->graph, tac_tensor_wrap(data, dtype, shape));
    return tac_broadcast(tac_constant(r->graph, tac_tensor_wrap(data, dtype, TAC_SCALAR)), shape);
}

/* Replaces a list of equally long arrays with the list of all their items. */
static bool join_rows(nnef_reader *r, nnef_place place, nnef_value *rows)
{
    nnef_value joined;
    uint32_t width = rows->items[0].count;
    nnef_value *items =
        tac_nnef_new_list(r, place, NNEF_ARRAY, (uint64_t)rows->count * width, &joined);
    for (size_t i = 0; items && i < rows->count; i++) {
        if (rows->items[i].kind != NNEF_ARRAY || rows->items[i].count != width)
            return false;
        memcpy(items + i * width, rows->items[i].items, width * sizeof *items);
    }
    *rows = joined;
    return joined.count > 0;
}

/* A number, or nested arrays of numbers, as a tensor. Anything else is left as it is. */
static nnef_value literal_tensor(nnef_reader *r, nnef_place place, nnef_value value)
{
    tac_shape shape = TAC_SCALAR;
    nnef_value flat = {.kind = NNEF_ARRAY, .count = 1, .items = &value};
    while (r->nested_tensors && flat.items[0].kind == NNEF_ARRAY && shape.rank < TAC_MAX_RANK) {
        shape.dims[shape.rank++] = flat.items[0].count;
        if (!join_rows(r, place, &flat))
            return value;
    }
    for (size_t i = 0; i < flat.count; i++)
        if (!is_number(flat.items[i]) || flat.items[i].kind != flat.items[0].kind)
            return value;
    return nnef_tensor(tac_nnef_constant(r, flat.items, flat.count, shape));
}

static bool base_matches(nnef_kind wanted, nnef_kind *generic, nnef_kind given)
{
    if (wanted == NNEF_GENERIC && *generic == NNEF_NONE && given < NNEF_GENERIC)
        *generic = given;
    return wanted == NNEF_NONE || given == (wanted == NNEF_GENERIC ? *generic : wanted);
}

static bool coerce_items(nnef_reader *r, nnef_place place, const nnef_type *type,
                         nnef_kind *generic, nnef_value *list)
{
    nnef_value copy;
    nnef_value *items = tac_nnef_new_list(r, place, list->kind, list->count, &copy);
    const nnef_type *item_type = type->items;
    for (size_t i = 0; items && i < list->count; i++) {
        items[i] = list->items[i];
        if (!item_type || !tac_nnef_coerce(r, place, item_type, generic, &items[i]))
            return false;
        if (type->kind == NNEF_TUPLE)
            item_type = item_type->next;
    }
    *list = copy;
    return items && (type->kind == NNEF_ARRAY || !item_type);
}

bool tac_nnef_coerce(nnef_reader *r, nnef_place place, const nnef_type *type, nnef_kind *generic,
                     nnef_value *value)
{
    if (type->kind == NNEF_TENSOR) {
        *value = literal_tensor(r, place, *value);
        return value->kind == NNEF_TENSOR &&
               base_matches(type->element, generic, element_kind(value->tensor));
    }
    if (type->kind < NNEF_TENSOR)
        return base_matches(type->kind, generic, value->kind);
    if (value->kind != type->kind || !tac_nnef_descend(r->doc, place))
        return false;
    bool conforms = coerce_items(r, place, type, generic, value);
    nnef_ascend(r->doc);
    return conforms;
}
