/* Interval arithmetic on sizes, back along the few nodes that work out a count or a shape. */
#include "io/common/bounds.h"

#include "base/numbers.h"

#include <math.h>
#include <string.h>
#include <tactus/inspect.h>

/* These bound the time and the stack that a search takes, and keep its sizes from overflowing. */
enum { MOST_VISITS = 200, MOST_ELEMENTS = 64, LARGEST_OPERAND = 1 << 24 };
#define LARGEST_NUMBER ((int64_t)1 << 48)

typedef struct element {
    tac_value value;
    int64_t index; /* Or TAC_EVERY_ELEMENT. */
} element;

static const tac_bounds unbounded = {TAC_NO_BOUND, TAC_NO_BOUND};

static tac_node_info node_of(element e)
{
    tac_node_info node = {.size = sizeof node, .op = ""};
    tac_graph_node(e.value.graph, e.value.id, &node);
    return node;
}

static bool is_op(element e, const char *op)
{
    return strcmp(node_of(e).op, op) == 0;
}

static tac_value input_of(element e, size_t input)
{
    return (tac_value){e.value.graph, node_of(e).inputs[input]};
}

static tac_dim count_of(tac_value value)
{
    tac_shape shape = tac_shape_of(value);
    tac_dim count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count = tac_dim_mul(value.graph, count, shape.dims[axis]);
    return count;
}

/* Of rank -1 for every element. */
static tac_shape position_of(element e)
{
    tac_shape at = tac_shape_of(e.value);
    for (int axis = at.rank - 1; axis >= 0 && e.index != TAC_EVERY_ELEMENT; axis--) {
        int64_t size = tac_max64(at.dims[axis], 1);
        at.dims[axis] = e.index % size;
        e.index /= size;
    }
    return e.index == TAC_EVERY_ELEMENT ? (tac_shape){.rank = -1} : at;
}

/* It broadcasts. */
static element element_at(tac_value value, tac_shape at)
{
    tac_shape shape = tac_shape_of(value);
    int64_t index = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t size = shape.dims[axis];
        int64_t place = size == 1 ? 0 : at.rank < 0 ? -1 : at.dims[at.rank - shape.rank + axis];
        if (place < 0 || place >= size)
            return (element){value, TAC_EVERY_ELEMENT};
        index = index * size + place;
    }
    return (element){value, index};
}

static element operand_of(element e, size_t input)
{
    return element_at(input_of(e, input), position_of(e));
}

static tac_bounds bounds_of(element e, int *visits);

static element source_in_concat(element e)
{
    int axis = (int)tac_node_number(e.value.graph, e.value.id, "axis");
    tac_shape at = position_of(e);
    for (size_t i = 0; at.rank > 0 && i < node_of(e).input_count; i++) {
        tac_dim size = tac_dim_of(input_of(e, i), axis);
        if (!tac_dim_is_fixed(size))
            break;
        if (at.dims[axis] < size)
            return element_at(input_of(e, i), at);
        at.dims[axis] -= size;
    }
    return e;
}

static element source_in_gather(element e, int *visits)
{
    tac_value list = input_of(e, 0);
    if (tac_shape_of(list).rank > 1 || e.index == TAC_EVERY_ELEMENT)
        return (element){list, TAC_EVERY_ELEMENT};
    tac_bounds place = bounds_of(operand_of(e, 1), visits);
    if (!tac_bounds_meet(place))
        return (element){list, TAC_EVERY_ELEMENT};
    tac_dim length = place.least < 0 ? tac_dim_of(list, 0) : 0;
    return element_at(list, TAC_SHAPE(tac_dim_add(list.graph, place.least, length)));
}

static bool is_widening(element e)
{
    tac_dtype from = tac_dtype_of(input_of(e, 0)), to = tac_dtype_of(e.value);
    return from == to || (!tac_is_float(from) && (to == TAC_I64 || to == TAC_I32));
}

/* The element that it is a copy of, or else itself. */
static element source_of(element e, int *visits)
{
    tac_graph *g = e.value.graph;
    tac_shape at = position_of(e), from = at;
    if (is_op(e, "reshape"))
        return (element){input_of(e, 0),
                         tac_dim_is_fixed(count_of(e.value)) ? e.index : TAC_EVERY_ELEMENT};
    if (is_op(e, "broadcast") || (is_op(e, "cast") && is_widening(e)))
        return operand_of(e, 0);
    if (is_op(e, "concat"))
        return source_in_concat(e);
    if (is_op(e, "gather"))
        return source_in_gather(e, visits);
    if (is_op(e, "transpose")) {
        tac_shape order = tac_node_dims(g, e.value.id, "order");
        for (int axis = 0; axis < at.rank; axis++)
            from.dims[order.dims[axis]] = at.dims[axis];
    } else if (is_op(e, "slice")) {
        tac_shape starts = tac_node_dims(g, e.value.id, "start");
        tac_shape steps = tac_node_dims(g, e.value.id, "step");
        for (int axis = 0; axis < at.rank; axis++)
            from.dims[axis] = tac_dim_add(g, starts.dims[axis], at.dims[axis] * steps.dims[axis]);
    } else {
        return e;
    }
    return element_at(input_of(e, 0), from);
}

static element origin_of(element e, int *visits)
{
    while (++*visits < MOST_VISITS) {
        element source = source_of(e, visits);
        if (source.value.id == e.value.id)
            break;
        e = source;
    }
    return e;
}

typedef tac_dim size_operation(tac_graph *g, tac_dim a, tac_dim b);

static tac_dim of_both(tac_graph *g, size_operation *operation, tac_dim a, tac_dim b)
{
    return a == TAC_NO_BOUND || b == TAC_NO_BOUND ? TAC_NO_BOUND : operation(g, a, b);
}

static tac_dim of_either(tac_graph *g, size_operation *operation, tac_dim a, tac_dim b)
{
    return a == TAC_NO_BOUND ? b : b == TAC_NO_BOUND ? a : operation(g, a, b);
}

static tac_bounds joined(tac_graph *g, tac_bounds a, tac_bounds b)
{
    return (tac_bounds){of_both(g, tac_dim_min, a.least, b.least),
                        of_both(g, tac_dim_max, a.greatest, b.greatest)};
}

static tac_dim if_small(tac_dim size)
{
    return tac_dim_is_fixed(size) && tac_abs64(size) > LARGEST_OPERAND ? TAC_NO_BOUND : size;
}

static tac_bounds apply(tac_graph *g, size_operation *operation, tac_bounds a, tac_bounds b)
{
    return (tac_bounds){of_both(g, operation, if_small(a.least), if_small(b.least)),
                        of_both(g, operation, if_small(a.greatest), if_small(b.greatest))};
}

static tac_bounds swapped(tac_bounds x)
{
    return (tac_bounds){x.greatest, x.least};
}

static bool is_at_least(tac_graph *g, tac_bounds x, int64_t number)
{
    return x.least != TAC_NO_BOUND && tac_dim_min(g, x.least, number) == number;
}

static tac_bounds product(tac_graph *g, tac_bounds a, tac_bounds b)
{
    bool rises = (is_at_least(g, a, 0) && is_at_least(g, b, 0)) ||
                 (tac_bounds_meet(a) && tac_bounds_meet(b));
    return rises ? apply(g, tac_dim_mul, a, b) : unbounded;
}

static tac_dim divide_up(tac_graph *g, tac_dim a, tac_dim b)
{
    return tac_dim_div(g, tac_dim_add(g, a, tac_dim_sub(g, b, 1)), b);
}

/* Integers are rounded toward zero, and floats not at all. */
static tac_bounds quotient(element e, tac_bounds a, tac_bounds b)
{
    tac_graph *g = e.value.graph;
    if (!tac_bounds_meet(b) || !is_at_least(g, b, 1))
        return unbounded;
    tac_bounds down = apply(g, tac_dim_div, a, b);
    bool rounds_down = !tac_is_float(tac_dtype_of(e.value)) && is_at_least(g, a, 0);
    return rounds_down ? down : (tac_bounds){down.least, apply(g, divide_up, a, b).greatest};
}

static tac_bounds comparison(element e, tac_bounds a, tac_bounds b)
{
    tac_graph *g = e.value.graph;
    if (!tac_bounds_meet(a) || !tac_bounds_meet(b))
        return unbounded;
    tac_value (*compare)(tac_value, tac_value) = is_op(e, "equal")  ? tac_equal
                                                 : is_op(e, "less") ? tac_less
                                                                    : tac_less_equal;
    tac_value result = compare(tac_from_dims(g, &a.least, 1), tac_from_dims(g, &b.least, 1));
    tac_dim known;
    return tac_known_dims(result, &known, 1) ? (tac_bounds){known, known} : unbounded;
}

static tac_bounds of_binary(element e, int *visits)
{
    static const char *const followed[] = {"add", "sub",   "mul",  "div",       "min",
                                           "max", "equal", "less", "less_equal"};
    bool is_followed = false;
    for (size_t i = 0; i < sizeof followed / sizeof *followed; i++)
        is_followed |= is_op(e, followed[i]);
    if (!is_followed)
        return unbounded;

    tac_graph *g = e.value.graph;
    tac_bounds a = bounds_of(operand_of(e, 0), visits), b = bounds_of(operand_of(e, 1), visits);
    if (is_op(e, "add"))
        return apply(g, tac_dim_add, a, b);
    if (is_op(e, "sub"))
        return apply(g, tac_dim_sub, a, swapped(b));
    if (is_op(e, "mul"))
        return product(g, a, b);
    if (is_op(e, "div"))
        return quotient(e, a, b);
    if (is_op(e, "min"))
        return (tac_bounds){of_both(g, tac_dim_min, a.least, b.least),
                            of_either(g, tac_dim_min, a.greatest, b.greatest)};
    if (is_op(e, "max"))
        return (tac_bounds){of_either(g, tac_dim_max, a.least, b.least),
                            of_both(g, tac_dim_max, a.greatest, b.greatest)};
    return comparison(e, a, b);
}

static tac_bounds of_select(element e, int *visits)
{
    tac_bounds condition = bounds_of(operand_of(e, 0), visits);
    if (condition.least == 1 || condition.greatest == 0)
        return bounds_of(operand_of(e, condition.least == 1 ? 1 : 2), visits);
    tac_bounds if_true = bounds_of(operand_of(e, 1), visits);
    return joined(e.value.graph, if_true, bounds_of(operand_of(e, 2), visits));
}

static tac_bounds of_reduction(element e, int *visits)
{
    tac_graph *g = e.value.graph;
    tac_value x = input_of(e, 0);
    double combine = tac_node_number(g, e.value.id, "combine");
    tac_bounds each = bounds_of((element){x, TAC_EVERY_ELEMENT}, visits);
    if (combine == TAC_SCATTER_MUL)
        return unbounded;
    if (combine != TAC_SCATTER_ADD || tac_node_number(g, e.value.id, "mean") != 0)
        return each;
    tac_dim terms = tac_dim_div(g, count_of(x), count_of(e.value));
    return product(g, each, (tac_bounds){terms, terms});
}

static tac_bounds of_operation(element e, int *visits)
{
    tac_dtype dtype = tac_dtype_of(e.value);
    bool is_wide_cast = is_op(e, "cast") && tac_dtype_size(dtype) >= 4 && !tac_is_unsigned(dtype);
    if (is_wide_cast || is_op(e, "floor") || is_op(e, "ceil") || is_op(e, "round"))
        return bounds_of(operand_of(e, 0), visits);
    if (is_op(e, "select"))
        return of_select(e, visits);
    if (is_op(e, "reduce"))
        return of_reduction(e, visits);
    if (!is_op(e, "rank"))
        return tac_is_unsigned(dtype) ? (tac_bounds){0, TAC_NO_BOUND} : of_binary(e, visits);
    int axis = (int)tac_node_number(e.value.graph, e.value.id, "axis");
    return (tac_bounds){0, tac_dim_sub(e.value.graph, tac_dim_of(input_of(e, 0), axis), 1)};
}

static tac_dim whole_number(double number)
{
    return (tac_dim)fmax(-(double)LARGEST_NUMBER, fmin(number, (double)LARGEST_NUMBER));
}

/* False unless the whole value is known. */
static bool of_known(element e, tac_bounds *bounds)
{
    tac_dim count = count_of(e.value), dims[MOST_ELEMENTS];
    if (count < 1 || count > MOST_ELEMENTS || e.index >= count)
        return false;
    tac_tensor data = {0};
    if (tac_known_data(e.value, NULL) ? !tac_known_data(tac_cast(e.value, TAC_F64), &data)
                                      : !tac_known_dims(e.value, dims, MOST_ELEMENTS))
        return false;
    const double *numbers = data.data;
    int64_t first = tac_max64(e.index, 0), end = e.index == TAC_EVERY_ELEMENT ? count : first + 1;
    for (int64_t i = first; i < end; i++) {
        tac_bounds own =
            numbers ? (tac_bounds){whole_number(floor(numbers[i])), whole_number(ceil(numbers[i]))}
                    : (tac_bounds){dims[i], dims[i]};
        *bounds = i == first ? own : joined(e.value.graph, *bounds, own);
    }
    return true;
}

static tac_bounds bounds_of(element e, int *visits)
{
    tac_bounds bounds = unbounded;
    if (++*visits < MOST_VISITS && !of_known(e, &bounds)) {
        element source = source_of(e, visits);
        bounds =
            source.value.id == e.value.id ? of_operation(e, visits) : bounds_of(source, visits);
    }
    return tac_dtype_of(e.value) == TAC_BOOL && !tac_bounds_meet(bounds) ? (tac_bounds){0, 1}
                                                                         : bounds;
}

tac_bounds tac_element_bounds(tac_value value, int64_t index)
{
    return bounds_of((element){value, index}, &(int){0});
}

/* Goes back through additions of what is known, and adds that to `offset`. */
static element without_offset(element e, tac_dim *offset)
{
    tac_graph *g = e.value.graph;
    for (int visits = 0; visits < MOST_VISITS;) {
        e = origin_of(e, &visits);
        bool adds = is_op(e, "add");
        if (tac_is_float(tac_dtype_of(e.value)) || (!adds && !is_op(e, "sub")))
            break;
        size_t known = 1;
        tac_bounds term = bounds_of(operand_of(e, known), &visits);
        if (adds && !tac_bounds_meet(term))
            term = bounds_of(operand_of(e, --known), &visits);
        if (!tac_bounds_meet(term))
            break;
        *offset = (adds ? tac_dim_add : tac_dim_sub)(g, *offset, term.least);
        e = operand_of(e, 1 - known);
    }
    return e;
}

tac_dim tac_element_distance(tac_value a, tac_value b, int64_t index)
{
    tac_dim from = 0, to = 0;
    element start = without_offset((element){a, index}, &from);
    element end = without_offset((element){b, index}, &to);
    bool is_same = start.value.id == end.value.id && start.index == end.index;
    return is_same && start.index != TAC_EVERY_ELEMENT ? tac_dim_sub(a.graph, to, from)
                                                       : TAC_NO_BOUND;
}
