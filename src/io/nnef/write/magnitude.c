/* NNEF computes only on scalars. These bounds say when that is exact for an integer node. */
#include "io/nnef/write/writer.h"

#include "base/numbers.h"

#include <math.h>

static double largest_known(tac_value value)
{
    tac_tensor data;
    double largest = 0;
    if (!tac_known_data(tac_cast(value, TAC_I64), &data))
        return INFINITY;
    for (int64_t i = 0; i < nnef_element_count(data.shape); i++)
        largest = fmax(largest, fabs((double)((const int64_t *)data.data)[i]));
    return largest;
}

/* Of the inputs whose elements may pass straight into the result. */
static double largest_copied(const nnef_writer *w, const nnef_node *node)
{
    double largest = 0;
    for (size_t i = 0; i < node->info.input_count; i++) {
        bool indices =
            i == 1 && (strstr(node->info.op, "gather") || strstr(node->info.op, "scatter"));
        if (!indices)
            largest = fmax(largest, w->notes[node->info.inputs[i]].magnitude);
    }
    return largest;
}

static bool only_copies_elements(const nnef_node *node)
{
    static const char *const ops[] = {
        "min",       "max",       "sign",         "select",          "reshape",
        "transpose", "slice",     "slice_assign", "unfold",          "concat",
        "pad",       "broadcast", "gather",       "gather_elements", "gather_nd"};
    for (size_t i = 0; i < TAC_COUNT(ops); i++)
        if (nnef_node_is(node, ops[i]))
            return true;
    return nnef_node_is(node, "reduce") && nnef_int_attribute(node, "combine") >= TAC_SCATTER_MIN;
}

/* Without regard to wrapping around. */
static double largest_computed(const nnef_writer *w, const nnef_node *node)
{
    tac_value x = nnef_input(node, 0);
    double a = w->notes[x.id].magnitude, b = w->notes[nnef_input(node, 1).id].magnitude;
    if (nnef_node_is(node, "neg") || nnef_node_is(node, "abs"))
        return a;
    if (nnef_node_is(node, "add") || nnef_node_is(node, "sub"))
        return a + b;
    if (nnef_node_is(node, "mul"))
        return a * b;
    if (nnef_node_is(node, "matmul"))
        return a * b * (double)tac_dim_of(x, -1);
    if (nnef_node_is(node, "reduce") && nnef_int_attribute(node, "combine") == TAC_SCATTER_ADD &&
        !nnef_int_attribute(node, "mean"))
        return a * (double)nnef_element_count(tac_shape_of(x)) /
               (double)nnef_element_count(node->info.shape);
    return INFINITY;
}

double tac_nnef_magnitude(const nnef_writer *w, const nnef_node *node)
{
    tac_dtype dtype = node->info.dtype;
    tac_tensor known;
    if (!tac_is_integer(dtype))
        return dtype == TAC_BOOL;
    if (tac_known_data(node->value, &known))
        return largest_known(node->value);

    double range = exp2(8.0 * (double)tac_dtype_size(dtype) - !tac_is_unsigned(dtype));
    tac_value x = nnef_input(node, 0);
    if (!x.graph || (nnef_node_is(node, "cast") && tac_is_float(tac_dtype_of(x))))
        return range;
    if (nnef_node_is(node, "cast"))
        return fmin(range, w->notes[x.id].magnitude);
    if (nnef_node_is(node, "rank"))
        return (double)tac_dim_of(x, nnef_int_attribute(node, "axis"));
    if (only_copies_elements(node))
        return largest_copied(w, node);
    double largest = largest_computed(w, node);
    bool may_be_negative = nnef_node_is(node, "sub") || nnef_node_is(node, "neg");
    return largest < range && !(may_be_negative && tac_is_unsigned(dtype)) ? largest : INFINITY;
}
