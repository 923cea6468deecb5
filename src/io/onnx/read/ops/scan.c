/* Scan, and the filters and delay lines that tactus writes as one. */
#include "io/onnx/read/ops/control.h"
#include "io/onnx/read/ops/counter.h"
#include "io/onnx/read/ops/sequences.h"

#include "base/iir.h"

#include <stdlib.h>

/* A list with an item for each scanned input or output, all 0 if it is left out. */
static int64_t listed(onnx_call *c, const char *name, size_t index, size_t count)
{
    const onnx_attribute *a = tac_onnx_attribute(c, name, KIND_INTS);
    if (a && a->int_count != count)
        tac_onnx_fail(c, TAC_ERR_FORMAT, "its %s must have %zu items", name, count);
    return a && index < a->int_count ? a->ints[index] : 0;
}

static tac_value in_direction(onnx_call *c, tac_value x, int axis, int64_t direction)
{
    if (direction != 0 && direction != 1)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "a direction must be 0 or 1");
    return direction ? tac_reverse(x, TAC_AXES(axis)) : x;
}

typedef struct scanner {
    onnx_call *c;
    const onnx_graph *body;
    size_t states, inputs, outputs; /* The last two are those that are scanned. */
    tac_value *in, *out;            /* The body's. */
    tac_value *scanned;             /* Each input, in its direction. */
} scanner;

/* Opset 8 has only the inputs' directions. */
static int input_axis(const scanner *s, size_t i)
{
    int64_t axis = s->c->opset < 9 ? 0 : listed(s->c, "scan_input_axes", i, s->inputs);
    return tac_onnx_axis(s->c, axis, tac_onnx_rank(s->scanned[i]));
}

static int output_axis(const scanner *s, size_t i)
{
    int64_t axis = s->c->opset < 9 ? 0 : listed(s->c, "scan_output_axes", i, s->outputs);
    return tac_onnx_axis(s->c, axis, tac_onnx_rank(s->out[s->states + i]) + 1);
}

static void unroll(const scanner *s, int64_t turns)
{
    onnx_call *c = s->c;
    for (int64_t turn = 0; turn < turns && tac_onnx_ok(c); turn++, c->document->unrolled++) {
        for (size_t i = 0; i < s->inputs; i++) {
            int axis = input_axis(s, i);
            tac_dim length = tac_dim_of(s->scanned[i], axis);
            tac_dim_require(c->g, length, turns, "the inputs of a Scan must be equally long");
            s->in[s->states + i] =
                tac_squeeze(tac_narrow(s->scanned[i], axis, turn, 1), TAC_AXES(axis));
        }
        c->build_body(c, s->body, NULL, s->in, s->out);
        memcpy(s->in, s->out, s->states * sizeof *s->in);
        for (size_t i = 0; i < c->out_count && tac_onnx_check_tensor(c, s->out[i]); i++)
            c->out[i] = i < s->states ? s->out[i]
                                      : tac_onnx_stack(c, c->out[i], s->out[i],
                                                       output_axis(s, i - s->states));
    }
}

static void build_loop(const scanner *s, tac_dim turns)
{
    onnx_call *c = s->c;
    onnx_loop loop = {tac_loop_begin(c->g, turns), turns, .outer = c->document->loop};
    for (size_t i = 0; i < s->states; i++)
        s->in[i] = tac_loop_carry(loop.loop, s->in[i]);
    for (size_t i = 0; i < s->inputs; i++) {
        int axis = input_axis(s, i);
        s->in[s->states + i] =
            tac_squeeze(tac_loop_each(loop.loop, s->scanned[i], axis), TAC_AXES(axis));
    }
    c->document->loop = &loop;
    c->build_body(c, s->body, NULL, s->in, s->out);
    c->document->loop = loop.outer;

    for (size_t i = 0; i < s->states && tac_onnx_check_tensor(c, s->out[i]); i++)
        if (s->out[i].id != s->in[i].id)
            tac_loop_update(s->in[i], s->out[i]);
    for (size_t i = 0; i < c->out_count && tac_onnx_check_tensor(c, s->out[i]); i++) {
        int axis = i < s->states ? 0 : output_axis(s, i - s->states);
        c->out[i] = i < s->states
                        ? tac_loop_last(loop.loop, s->in[i])
                        : tac_loop_join(loop.loop, tac_unsqueeze(s->out[i], TAC_AXES(axis)), axis);
    }
}

static void scan(const scanner *s)
{
    onnx_call *c = s->c;
    const char *directions = c->opset < 9 ? "directions" : "scan_input_directions";
    for (size_t i = 0; i < s->inputs; i++) {
        s->scanned[i] = s->in[s->states + i];
        s->scanned[i] =
            in_direction(c, s->scanned[i], input_axis(s, i), listed(c, directions, i, s->inputs));
    }
    /* In tactus's own file the body may have a delay line, which needs a loop. */
    tac_dim turns = tac_dim_of(s->scanned[0], input_axis(s, 0));
    (tac_onnx_unrolls(turns) && !c->document->is_own ? unroll : build_loop)(s, turns);

    if (c->opset < 9)
        return;
    tac_onnx_dismiss(c, "scan_output_axes"); /* They concern no output if there is none. */
    tac_onnx_dismiss(c, "scan_output_directions");
    for (size_t i = 0; s->states + i < c->out_count && tac_onnx_ok(c); i++)
        c->out[s->states + i] = in_direction(c, c->out[s->states + i], output_axis(s, i),
                                             listed(c, "scan_output_directions", i, s->outputs));
}

/* In opset 8, everything has a batch axis in front. */
static void scan_batch(const scanner *s)
{
    onnx_call *c = s->c;
    tac_dim batch = tac_dim_of(s->in[0], 0);
    onnx_loop rows = {tac_loop_begin(c->g, batch), batch, .outer = c->document->loop};
    for (size_t i = 0; i < s->states + s->inputs; i++)
        s->in[i] =
            tac_squeeze(batch == 1 ? s->in[i] : tac_loop_each(rows.loop, s->in[i], 0), TAC_AXES(0));
    c->document->loop = batch == 1 ? rows.outer : &rows;
    scan(s);
    c->document->loop = rows.outer;
    for (size_t i = 0; i < c->out_count; i++) {
        tac_value row = tac_unsqueeze(c->out[i], TAC_AXES(0));
        c->out[i] = batch == 1 ? row : tac_loop_join(rows.loop, row, 0);
    }
}

/* The rest of the name of a node that tactus wrote, if it begins so; or NULL. */
static const char *own_name(const onnx_call *c, const char *beginning)
{
    size_t length = strlen(beginning);
    bool marked =
        c->document->is_own && c->in_count == 3 && strncmp(c->node->name, beginning, length) == 0;
    return marked ? c->node->name + length : NULL;
}

/* Its inputs are the line, and one frame each of the value and of the delay. */
static void read_own_delay(onnx_call *c, const tac_value *in)
{
    tac_value x = tac_squeeze(in[1], TAC_AXES(0)), turns = tac_squeeze(in[2], TAC_AXES(0));
    tac_value y = tac_loop_delay(c->document->loop->loop, x, turns, tac_dim_of(in[0], 0) - 1);
    c->out[0] = in[0];
    c->out[1] = tac_unsqueeze(y, TAC_AXES(0));
}

/* Its inputs are the states, the coefficients and x. The name goes on with the form and order. */
static void read_own_filter(onnx_call *c, const tac_value *in, const char *name, size_t scanned)
{
    char *rest;
    long form = strtol(name, &rest, 10), order = *rest ? strtol(rest + 1, NULL, 10) : 0;
    tac_value x = in[2];
    int axis =
        tac_onnx_axis(c, listed(c, "scan_input_axes", scanned - 1, scanned), tac_onnx_rank(x));
    tac_onnx_dismiss(c, "scan_output_axes"); /* The same. */
    tac_value list = scanned == 2 ? in[1] : tac_unsqueeze(in[1], TAC_AXES(axis + 1));
    int rank = tac_onnx_rank(x);
    if (form < TAC_IIR_DECAY || form > TAC_IIR_STATE_SPACE || order < 1 ||
        order > TAC_IIR_HIGHEST_ORDER || tac_onnx_rank(list) != rank + 1 ||
        rank + 2 > TAC_MAX_RANK) {
        tac_onnx_fail(c, TAC_ERR_FORMAT, "it is not the filter that its name says");
        return;
    }
    if (form == TAC_IIR_DECAY) {
        tac_value initial = tac_unsqueeze(tac_squeeze(in[0], TAC_AXES(0)), TAC_AXES(axis));
        x = tac_linear_recurrence(x, tac_squeeze(list, TAC_AXES(0)), initial, axis);
    } else {
        list = tac_onnx_move_first_axis(list, rank);
        tac_shape rows = tac_shape_of(list);
        rows.dims[rank + 1] = form == TAC_IIR_DIRECT && order == 2 ? 6 : order + 1;
        rows.dims[rank] /= rows.dims[rank + 1];
        rows.rank++;
        if (form == TAC_IIR_STATE_SPACE)
            x = tac_state_space(x, tac_reshape(list, rows), axis);
        else if (order == 2)
            x = tac_iir_cascade(x, tac_reshape(list, rows), axis);
        else
            x = tac_iir(x, tac_narrow(list, -1, 0, order + 1),
                        tac_narrow(list, -1, order + 1, order + 1), axis);
    }
    for (size_t i = 0; i < c->out_count; i++)
        c->out[i] = i + 1 == c->out_count ? x : in[i];
}

tac_value tac_onnx_scan(onnx_call *c)
{
    const onnx_graph *body = tac_onnx_subgraph(c, "body");
    size_t first = c->opset < 9, scanned = (size_t)tac_onnx_count(c, "num_scan_inputs", 0, 1);
    if (!body || first + body->inputs.count != c->in_count || scanned > body->inputs.count ||
        body->inputs.count - scanned > body->outputs.count || c->out_count > body->outputs.count)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "its inputs and outputs do not match its body's");
    size_t states = body->inputs.count - scanned;
    tac_value *in =
        tac_onnx_allocate(c, body->inputs.count + body->outputs.count + scanned, sizeof *in);
    for (size_t i = 0; in && i < body->inputs.count; i++)
        in[i] = tac_onnx_required(c, (int)(first + i));
    if (!in || !tac_onnx_ok(c))
        return (tac_value){c->g, 0};

    tac_value *out = in + body->inputs.count;
    scanner s = {
        c, body, states, scanned, body->outputs.count - states, in, out, out + body->outputs.count};
    const char *filter = own_name(c, ONNX_OWN_FILTER);
    if (filter)
        read_own_filter(c, in, filter, scanned);
    else if (own_name(c, ONNX_OWN_DELAY) && c->document->loop)
        read_own_delay(c, in);
    else
        (first ? scan_batch : scan)(&s);
    return c->out[0];
}
