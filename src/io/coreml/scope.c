/* The names that a program has defined so far, and their values. */
#include "io/coreml/reader.h"

/* A disagreement would mean that tactus reads the operation otherwise than Core ML does. */
static bool is_as_declared(tac_value tensor, mil_type type)
{
    tac_shape shape = tac_shape_of(tensor);
    for (int axis = 0; axis < type.shape.rank; axis++)
        if (shape.rank == type.shape.rank && type.shape.dims[axis] != TAC_ANY &&
            tac_dim_is_fixed(shape.dims[axis]) && shape.dims[axis] != type.shape.dims[axis])
            return false;
    return type.shape.rank < 0 || shape.rank == type.shape.rank;
}

mil_value *tac_mil_define(mil_reader *r, tac_bytes named, mil_value value)
{
    const char *name = tac_mil_string(r, mil_bytes(r, named, NAMED_NAME));
    mil_type type = tac_mil_type(r, mil_bytes(r, named, NAMED_TYPE));
    if (type.element && value.tensor.graph) {
        value.is_f16 = type.element->dtype == TAC_F16;
        if (!is_as_declared(value.tensor, type)) {
            char declared[128], built[128];
            tac_mil_fail(
                r, TAC_ERR_SHAPE, "\"%s\" is declared as %s, but works out as %s", name,
                tac_describe(NULL, type.element->dtype, type.shape, declared, sizeof declared),
                tac_describe(r->graph, tac_dtype_of(value.tensor), tac_shape_of(value.tensor),
                             built, sizeof built));
        }
        value.tensor = tac_cast(value.tensor, value.is_f16 ? TAC_F32 : type.element->dtype);
    } else if (type.element && !value.text) {
        tac_mil_fail(r, TAC_ERR_FORMAT,
                     "\"%s\" is declared, but its operation gives no such tensor", name);
    }
    value.side = r->loader->side;
    mil_value *kept = tac_pool_copy(&r->loader->scratch, &value, 1, sizeof value);
    if (!kept || !tac_names_set(&r->values, &r->loader->scratch, name, kept))
        tac_mil_fail(r, TAC_ERR_MEMORY, "out of memory");
    return kept;
}

static tac_value as_seen_in(const tac_side *side, const mil_value *value)
{
    return !side || side == value->side ? value->tensor
                                        : tac_side_input(side, as_seen_in(side->outer, value));
}

mil_value *tac_mil_lookup(mil_reader *r, const char *name)
{
    mil_value *value = tac_names_get(&r->values, name);
    if (!value)
        tac_mil_fail(r, TAC_ERR_FORMAT, "\"%s\" is used before it is defined", name);
    mil_value *seen = value && value->side != r->loader->side
                          ? tac_loader_take(r->loader, 1, sizeof *seen)
                          : NULL;
    if (!seen)
        return value;
    *seen = *value;
    seen->tensor = as_seen_in(r->loader->side, value);
    return seen;
}
