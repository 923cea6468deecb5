#include "cli/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

cli_difference cli_difference_of(const tac_tensor *got, const tac_tensor *want)
{
    cli_difference d = {0};
    if (got->shape.rank != want->shape.rank ||
        memcmp(got->shape.dims, want->shape.dims, want->shape.rank * sizeof(tac_dim)) != 0)
        return (cli_difference){.shapes_differ = true};
    for (size_t i = 0, count = app_element_count(want->shape); i < count; i++) {
        double x = cli_element(got, i), y = cli_element(want, i);
        if (isfinite(x) && isfinite(y)) {
            d.error += (x - y) * (x - y);
            d.signal += y * y;
            d.worst = fmax(d.worst, fabs(x - y));
        } else if (x != y && !(isnan(x) && isnan(y))) {
            d.not_finite++;
        }
    }
    return d;
}

tac_tensor *cli_whole_arguments(const cli_session *s)
{
    tac_tensor *args = app_allocate(s->arg_count, sizeof *args);
    tac_shape *shapes = app_allocate(s->arg_count, sizeof *shapes);
    for (size_t i = 0; i < s->input_count; i++) {
        args[s->output_count + i] = s->inputs[i];
        shapes[s->output_count + i] = s->inputs[i].shape;
    }
    tac_error error;
    if (tac_evaluate_shapes(s->model.graph, shapes + s->output_count, s->input_count, shapes,
                            s->output_count, &error) != TAC_OK)
        cli_fail(&error);
    for (size_t i = 0; i < s->output_count; i++)
        args[i] = cli_tensor_new(tac_argument_dtype(s->ctx, i), shapes[i]);
    free(shapes);
    return args;
}

static tac_node_info node_at(const tac_graph *g, uint32_t id)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    if (!tac_graph_node(g, id, &node))
        node.op = "";
    return node;
}

static bool is(const tac_node_info *node, const char *op)
{
    return strcmp(node->op, op) == 0;
}

static double largest_of(const tac_tensor *tensor)
{
    double largest = 0;
    for (size_t i = 0, count = app_element_count(tensor->shape); i < count; i++)
        largest = fmax(largest, fabs(cli_element(tensor, i)));
    return largest;
}

typedef struct doubter {
    const tac_graph *g;
    double doubt;
    bool rounds;
    bool *varies;      /* By node: it depends on an input. */
    tac_shape *shapes; /* By node: the true one. */
} doubter;

/* The element of an operand that broadcasts to element `index` of this shape. */
static double broadcast_element(const tac_tensor *operand, tac_shape shape, size_t index)
{
    size_t at = 0, stride = 1;
    for (int back = 1; back <= operand->shape.rank; back++) {
        size_t size = (size_t)shape.dims[shape.rank - back];
        size_t own = (size_t)operand->shape.dims[operand->shape.rank - back];
        at += index % size % own * stride;
        index /= size;
        stride *= own;
    }
    return cli_element(operand, at);
}

static bool rounds(const tac_node_info *node)
{
    return (is(node, "round") && cli_is_float(node->dtype)) || is(node, "quantize");
}

/* What element `index` of such a node is the nearest whole number to. */
static double before_rounding(const tac_node_info *node, const tac_tensor *values, tac_shape shape,
                              size_t index)
{
    double in[] = {0, 1, 0};
    for (size_t i = 0; i < node->input_count; i++)
        in[i] = broadcast_element(&values[node->inputs[i]], shape, index);
    return in[0] / in[1] + in[2];
}

static bool is_running_total(const tac_node_info *node)
{
    return is(node, "scan") && node->dtype == TAC_F32;
}

static void move_last_bits(const tac_tensor *totals)
{
    for (size_t i = 0, count = app_element_count(totals->shape); i < count; i++)
        cli_set_element(totals, i, nextafterf((float)cli_element(totals, i), 0));
}

static void flip_near_ties(const doubter *d, uint32_t id, const tac_tensor *values)
{
    tac_node_info node = node_at(d->g, id);
    d->varies[id] = is(&node, "input");
    for (size_t i = 0; i < node.input_count; i++)
        d->varies[id] |= d->varies[node.inputs[i]];
    /* Constants are folded by the reference itself, so they are never in doubt. */
    if (!d->rounds && d->varies[id] && is_running_total(&node))
        move_last_bits(&values[id]);
    if (!rounds(&node) || !d->varies[id])
        return;
    /* `doubt` is for 8 bits. With more, a last bit is a larger share of a step. */
    double doubt = d->doubt * fmax(1, largest_of(&values[id]) / 256);
    double lowest = node.dtype == TAC_I8 ? INT8_MIN : 0;
    for (size_t i = 0, count = app_element_count(values[id].shape); i < count; i++) {
        double x = before_rounding(&node, values, values[id].shape, i);
        double nearest = cli_element(&values[id], i), other = nearest + copysign(1, x - nearest);
        bool saturates = is(&node, "quantize") && (other < lowest || other > lowest + UINT8_MAX);
        if (fabs(x - nearest) > 0.5 - fmin(doubt, 0.25) && !saturates)
            cli_set_element(&values[id], i, other);
    }
}

static void watch(void *user, uint32_t id, const tac_tensor *values)
{
    const doubter *d = user;
    d->shapes[id] = values[id].shape;
    if (d->doubt > 0)
        flip_near_ties(d, id, values);
}

tac_tensor *cli_reference(const cli_session *s, double doubt)
{
    uint32_t count = 1;
    while (*node_at(s->model.graph, count).op)
        count++;
    doubter d = {s->model.graph, doubt, cli_has_rounding(s->model.graph),
                 app_allocate(count, sizeof *d.varies), app_allocate(count, sizeof *d.shapes)};
    tac_tensor *args = cli_whole_arguments(s);
    tac_error error;
    if (tac_evaluate_watched(d.g, args, s->arg_count, watch, &d, &error) != TAC_OK)
        cli_fail(&error);
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; tac_graph_port(d.g, TAC_PORT_OUTPUT, i, &port); i++)
        args[i].shape = d.shapes[port.node];
    free(d.varies);
    free(d.shapes);
    return args;
}

bool cli_has_rounding(const tac_graph *g)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    for (uint32_t id = 1; tac_graph_node(g, id, &node); id++)
        if (rounds(&node))
            return true;
    return false;
}

bool cli_has_running_total(const tac_graph *g)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    for (uint32_t id = 1; tac_graph_node(g, id, &node); id++)
        if (is_running_total(&node))
            return true;
    return false;
}

bool cli_has_f16(const tac_graph *g)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    for (uint32_t id = 1; tac_graph_node(g, id, &node); id++)
        if (node.dtype == TAC_F16 && !node.data)
            return true;
    return false;
}

static bool keeps_values(const tac_node_info *node)
{
    return is(node, "reshape") || is(node, "transpose") || is(node, "broadcast") ||
           is(node, "slice") || is(node, "cast");
}

/* NaN unless the node is a constant, or a view of one. */
static double largest_element(const tac_graph *g, uint32_t id)
{
    tac_node_info node = node_at(g, id);
    while (keeps_values(&node))
        node = node_at(g, node.inputs[0]);
    if (!node.data)
        return NAN;
    tac_tensor constant = tac_tensor_wrap(node.data, node.dtype, node.shape);
    return largest_of(&constant);
}

/* Goes back to a rounding, through views and through scales and shifts that are constant. */
double cli_output_step(const tac_graph *g, size_t output)
{
    tac_port_info port = TAC_INIT(tac_port_info);
    tac_graph_port(g, TAC_PORT_OUTPUT, output, &port);
    double step = 1;
    for (tac_node_info node = node_at(g, port.node); !rounds(&node);
         node = node_at(g, node.inputs[0])) {
        double constant = node.input_count >= 2 ? largest_element(g, node.inputs[1]) : NAN;
        bool shifts = is(&node, "add") || is(&node, "sub");
        bool scales = is(&node, "mul") || is(&node, "dequantize");
        if (!keeps_values(&node) && (isnan(constant) || !(shifts || scales)))
            return 0;
        step *= scales ? constant : 1;
    }
    return step;
}
