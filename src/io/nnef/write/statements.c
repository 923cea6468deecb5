/* The primitives that NNEF has, each as a statement or a few. */
#include "io/common/functions.h"
#include "io/nnef/write/writer.h"

#include "base/numbers.h"
#include "io/nnef/syntax/numbers.h"

#include <math.h>
#include <stdio.h>

static nnef_text begin_statement(nnef_writer *w)
{
    nnef_text name;
    snprintf(name.text, sizeof name.text, "t%u", ++w->statement_count);
    tac_buffer_printf(&w->body, "    %s = ", name.text);
    if (w->statement_count > NNEF_MAX_STATEMENTS) {
        tac_error error;
        tac_error_set(&error, TAC_ERR_LIMIT,
                      "as NNEF, the graph has more than %d statements. Save it as ONNX.",
                      NNEF_MAX_STATEMENTS);
        tac_graph_fail(w->graph, error.status, error.message);
    }
    return name;
}

nnef_text tac_nnef_emit(nnef_writer *w, const char *format, ...)
{
    char call[5 * sizeof(nnef_list_text)];
    va_list values;
    va_start(values, format);
    vsnprintf(call, sizeof call, format, values);
    va_end(values);
    nnef_text name = begin_statement(w);
    tac_buffer_printf(&w->body, "%s;\n", call);
    return name;
}

const char *tac_nnef_element_name(tac_dtype dtype)
{
    if (dtype == TAC_BOOL)
        return "logical";
    return tac_is_float(dtype) ? "scalar" : "integer";
}

/* With `seconds`, a list of pairs. */
static nnef_list_text format_items(tac_shape firsts, const tac_shape *seconds)
{
    nnef_list_text list = {"["};
    for (int i = 0; i < firsts.rank; i++) {
        size_t used = strlen(list.text), room = sizeof list.text - used;
        const char *comma = i ? ", " : "";
        if (seconds)
            snprintf(list.text + used, room, "%s(%lld, %lld)", comma, (long long)firsts.dims[i],
                     (long long)seconds->dims[i]);
        else
            snprintf(list.text + used, room, "%s%lld", comma, (long long)firsts.dims[i]);
    }
    list.text[strlen(list.text)] = ']';
    return list;
}

nnef_list_text tac_nnef_format_list(tac_shape list)
{
    return format_items(list, NULL);
}

static const nnef_note *note_of(const nnef_writer *w, const nnef_node *node, size_t position)
{
    return &w->notes[nnef_input(node, position).id];
}

static const char *operand(const nnef_writer *w, const nnef_node *node, size_t position)
{
    return note_of(w, node, position)->written.text;
}

static nnef_text as_scalar(nnef_writer *w, const nnef_node *node, size_t position)
{
    if (tac_is_float(tac_dtype_of(nnef_input(node, position))))
        return note_of(w, node, position)->written;
    return tac_nnef_emit(w, "cast<scalar>(%s)", operand(w, node, position));
}

/* Takes the result of working on scalars back to the node's type. */
static nnef_text from_scalar(nnef_writer *w, const nnef_node *node, nnef_text scalar)
{
    tac_dtype dtype = node->info.dtype;
    if (tac_is_float(dtype))
        return scalar;
    if (w->notes[node->value.id].magnitude > NNEF_EXACT_INTEGER)
        tac_nnef_refuse_node(node,
                             "it computes only on scalars, which may not give these %s exactly",
                             tac_dtype_name(dtype));
    return tac_nnef_emit(w, "cast<%s>(%s)", tac_nnef_element_name(dtype), scalar.text);
}

static nnef_text clamped(nnef_writer *w, nnef_text x, double least, double greatest)
{
    x = tac_nnef_emit(w, "min(%s, %s)", x.text, tac_nnef_format_number((float)greatest).text);
    return tac_nnef_emit(w, "max(%s, %s)", x.text, tac_nnef_format_number((float)least).text);
}

static nnef_text write_cast(nnef_writer *w, const nnef_node *node)
{
    tac_dtype from = tac_dtype_of(nnef_input(node, 0)), to = node->info.dtype;
    double range = exp2(8.0 * (double)tac_dtype_size(to));
    bool narrow = range <= NNEF_EXACT_INTEGER, is_unsigned = tac_is_unsigned(to);
    if (tac_is_integer(to) && from != TAC_BOOL && narrow) {
        nnef_text x = as_scalar(w, node, 0);
        x = is_unsigned ? clamped(w, x, 0, range - 1) : clamped(w, x, -range / 2, range / 2 - 1);
        return from_scalar(w, node, x);
    }
    if (is_unsigned && from != TAC_BOOL && !tac_is_unsigned(from))
        tac_nnef_refuse_node(node, "it has no %s", tac_dtype_name(to));
    if (strcmp(tac_nnef_element_name(from), tac_nnef_element_name(to)) == 0)
        return note_of(w, node, 0)->written;
    return tac_nnef_emit(w, "cast<%s>(%s)", tac_nnef_element_name(to), operand(w, node, 0));
}

/* NULL unless NNEF has the operator for scalars. */
static const char *scalar_operation(const nnef_node *node)
{
#define PLAIN(function, name) {#function, name},
    static const char *const names[][2] = {
        {"add", "add"}, {"sub", "sub"},       {"mul", "mul"}, {"div", "div"},
        {"pow", "pow"}, {"min", "min"},       {"max", "max"}, {"equal", "eq"},
        {"less", "lt"}, {"less_equal", "le"}, {"xor", "ne"},  TAC_NNEF_FUNCTIONS(PLAIN)};
    for (size_t i = 0; i < TAC_COUNT(names); i++)
        if (nnef_node_is(node, names[i][0]))
            return names[i][1];
    return NULL;
}

static nnef_text write_arithmetic(nnef_writer *w, const nnef_node *node, const char *operation)
{
    nnef_text a = as_scalar(w, node, 0);
    if (node->info.input_count == 1)
        return from_scalar(w, node, tac_nnef_emit(w, "%s(%s)", operation, a.text));
    nnef_text y = tac_nnef_emit(w, "%s(%s, %s)", operation, a.text, as_scalar(w, node, 1).text);
    if (node->info.dtype != TAC_BOOL || nnef_node_is(node, "min") || nnef_node_is(node, "max"))
        return from_scalar(w, node, y);

    /* Rounding keeps the order of any integer against a small one. */
    if (tac_is_integer(tac_dtype_of(nnef_input(node, 0))) &&
        fmin(note_of(w, node, 0)->magnitude, note_of(w, node, 1)->magnitude) >= NNEF_EXACT_INTEGER)
        tac_nnef_refuse_node(node, "it compares only scalars, which may not hold these integers");
    return y;
}

static nnef_text write_logic(nnef_writer *w, const nnef_node *node)
{
    if (node->info.dtype != TAC_BOOL)
        tac_nnef_refuse_node(node, "it has no operations on the bits of integers");
    if (nnef_node_is(node, "not"))
        return tac_nnef_emit(w, "not(%s)", operand(w, node, 0));
    return tac_nnef_emit(w, "%s(%s, %s)", node->info.op, operand(w, node, 0), operand(w, node, 1));
}

static nnef_text write_select(nnef_writer *w, const nnef_node *node)
{
    return tac_nnef_emit(w, "select(%s, %s, %s)", operand(w, node, 0), operand(w, node, 1),
                         operand(w, node, 2));
}

static nnef_text write_reshape(nnef_writer *w, const nnef_node *node)
{
    return tac_nnef_emit(w, "reshape(%s, shape = %s)", operand(w, node, 0),
                         tac_nnef_format_list(node->info.shape).text);
}

static nnef_text write_transpose(nnef_writer *w, const nnef_node *node)
{
    return tac_nnef_emit(w, "transpose(%s, axes = %s)", operand(w, node, 0),
                         tac_nnef_format_list(nnef_list_attribute(node, "order")).text);
}

static nnef_text write_broadcast(nnef_writer *w, const nnef_node *node)
{
    tac_shape repeats = node->info.shape;
    for (int axis = 0; axis < repeats.rank; axis++)
        repeats.dims[axis] /= tac_dim_of(nnef_input(node, 0), axis);
    return tac_nnef_emit(w, "tile(%s, repeats = %s)", operand(w, node, 0),
                         tac_nnef_format_list(repeats).text);
}

static nnef_text write_slice(nnef_writer *w, const nnef_node *node)
{
    tac_shape begin = nnef_list_attribute(node, "start"),
              stride = nnef_list_attribute(node, "step");
    tac_shape axes = begin, end = begin;
    for (int axis = 0; axis < axes.rank; axis++) {
        int64_t size = tac_dim_of(nnef_input(node, 0), axis), count = node->info.shape.dims[axis];
        if (count == 1)
            stride.dims[axis] = 1;
        int64_t past = begin.dims[axis] + count * stride.dims[axis];
        axes.dims[axis] = axis;
        end.dims[axis] = past < 0 ? -size - 1 : tac_min64(past, size);
    }
    return tac_nnef_emit(w, "slice(%s, axes = %s, begin = %s, end = %s, stride = %s)",
                         operand(w, node, 0), tac_nnef_format_list(axes).text,
                         tac_nnef_format_list(begin).text, tac_nnef_format_list(end).text,
                         tac_nnef_format_list(stride).text);
}

static nnef_text write_concat(nnef_writer *w, const nnef_node *node)
{
    nnef_text name = begin_statement(w);
    for (size_t i = 0; i < node->info.input_count; i++)
        tac_buffer_printf(&w->body, "%s%s", i ? ", " : "concat([", operand(w, node, i));
    tac_buffer_printf(&w->body, "], axis = %d);\n", nnef_int_attribute(node, "axis"));
    return name;
}

static nnef_text write_pad(nnef_writer *w, const nnef_node *node)
{
    static const char *const borders[] = {"constant", "replicate", "reflect", "reflect-even"};
    tac_shape after = nnef_list_attribute(node, "after");
    int mode = nnef_int_attribute(node, "mode");
    return tac_nnef_emit(w, "pad(%s, padding = %s, border = '%s', value = %s)", operand(w, node, 0),
                         format_items(nnef_list_attribute(node, "before"), &after).text,
                         borders[mode], mode == TAC_PAD_CONSTANT ? operand(w, node, 1) : "0.0");
}

static nnef_text write_gather(nnef_writer *w, const nnef_node *node)
{
    int axis = nnef_int_attribute(node, "axis");
    int64_t size = tac_dim_of(nnef_input(node, 0), axis);
    nnef_text indices = note_of(w, node, 1)->written;
    tac_tensor known;
    if (!tac_known_data(nnef_input(node, 1), &known)) { /* NNEF neither wraps nor clamps them. */
        if (size > NNEF_EXACT_INTEGER)
            tac_nnef_refuse_node(node, "indices into so long an axis cannot be clamped exactly");
        nnef_text index = as_scalar(w, node, 1);
        nnef_text negative = tac_nnef_emit(w, "lt(%s, 0.0)", index.text);
        nnef_text wrapped = tac_nnef_emit(w, "add(%s, %d.0)", index.text, (int)size);
        index = tac_nnef_emit(w, "select(%s, %s, %s)", negative.text, wrapped.text, index.text);
        indices =
            tac_nnef_emit(w, "cast<integer>(%s)", clamped(w, index, 0, (double)size - 1).text);
    }
    return tac_nnef_emit(w, "gather(%s, %s, axis = %d)", operand(w, node, 0), indices.text, axis);
}

static nnef_text write_reduce(nnef_writer *w, const nnef_node *node)
{
    int combine = nnef_int_attribute(node, "combine");
    const char *kind = nnef_int_attribute(node, "mean") ? "mean" : "sum";
    if (combine != TAC_SCATTER_ADD)
        kind = combine == TAC_SCATTER_MIN ? "min" : "max";
    return from_scalar(w, node,
                       tac_nnef_emit(w, "%s_reduce(%s, axes = %s)", kind,
                                     as_scalar(w, node, 0).text,
                                     tac_nnef_format_list(nnef_list_attribute(node, "axes")).text));
}

static nnef_text write_rank(nnef_writer *w, const nnef_node *node)
{
    int axis = nnef_int_attribute(node, "axis");
    if (node->info.shape.dims[axis] != 1)
        tac_nnef_refuse_node(node, "it can find the greatest or the least element, but not sort");
    if (note_of(w, node, 0)->magnitude > NNEF_EXACT_INTEGER)
        tac_nnef_refuse_node(node, "it compares only scalars, which may not hold these integers");
    return tac_nnef_emit(w, "arg%s_reduce(%s, axes = [%d])",
                         nnef_int_attribute(node, "order") == TAC_DESCENDING ? "max" : "min",
                         as_scalar(w, node, 0).text, axis);
}

static nnef_text write_softmax(nnef_writer *w, const nnef_node *node)
{
    return tac_nnef_emit(w, "softmax(%s, axes = [%d])", operand(w, node, 0),
                         nnef_int_attribute(node, "axis"));
}

static nnef_text write_matmul(nnef_writer *w, const nnef_node *node)
{
    nnef_text a = as_scalar(w, node, 0);
    return from_scalar(w, node,
                       tac_nnef_emit(w, "matmul(%s, %s)", a.text, as_scalar(w, node, 1).text));
}

/* A pool's lists cover the batch and the channels too. */
static tac_shape window_list(const nnef_node *node, const char *attribute, int64_t otherwise)
{
    tac_shape spatial = nnef_list_attribute(node, attribute),
              all = {spatial.rank + 2, {otherwise, otherwise}};
    for (int i = 0; i < spatial.rank; i++)
        all.dims[i + 2] = spatial.dims[i];
    return nnef_node_is(node, "pool") ? all : spatial;
}

static nnef_text write_window(nnef_writer *w, const nnef_node *node)
{
    char window[4 * sizeof(nnef_list_text)];
    tac_shape after = window_list(node, "after", 0);
    snprintf(window, sizeof window, "padding = %s, stride = %s, dilation = %s",
             format_items(window_list(node, "before", 0), &after).text,
             tac_nnef_format_list(window_list(node, "stride", 1)).text,
             tac_nnef_format_list(window_list(node, "dilation", 1)).text);
    if (nnef_node_is(node, "conv"))
        return tac_nnef_emit(w, "conv(%s, %s, %s, groups = %d)", operand(w, node, 0),
                             operand(w, node, 1), window, nnef_int_attribute(node, "groups"));
    bool sum = nnef_int_attribute(node, "combine") == TAC_SCATTER_ADD;
    return tac_nnef_emit(w, "%s(%s, size = %s, border = '%s', %s)", sum ? "box" : "max_pool",
                         operand(w, node, 0),
                         tac_nnef_format_list(window_list(node, "size", 1)).text,
                         sum ? "constant" : "ignore", window);
}

nnef_text tac_nnef_write_node(nnef_writer *w, const nnef_node *node)
{
    static const struct {
        const char *op;
        nnef_text (*write)(nnef_writer *w, const nnef_node *node);
    } writers[] = {{"cast", write_cast},
                   {"not", write_logic},
                   {"and", write_logic},
                   {"or", write_logic},
                   {"select", write_select},
                   {"reshape", write_reshape},
                   {"transpose", write_transpose},
                   {"broadcast", write_broadcast},
                   {"slice", write_slice},
                   {"concat", write_concat},
                   {"pad", write_pad},
                   {"gather", write_gather},
                   {"reduce", write_reduce},
                   {"rank", write_rank},
                   {"softmax", write_softmax},
                   {"matmul", write_matmul},
                   {"conv", write_window},
                   {"pool", write_window}};
    for (size_t i = 0; i < TAC_COUNT(writers); i++)
        if (nnef_node_is(node, writers[i].op))
            return writers[i].write(w, node);
    const char *operation = scalar_operation(node);
    if (operation)
        return write_arithmetic(w, node, operation);
    tac_nnef_refuse_node(node, "it has no such operation");
    return (nnef_text){""};
}
