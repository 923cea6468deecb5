/* A stream's states start as constants. So a loop or a filter that starts from anything else, such
 * as a knob or the signal's first frame, starts from zero and is given that value with its first
 * frame. */
#include "graph/compose/compose.h"
#include "graph/dsp/iir.h"
#include "opt/rewrite/stream/stream.h"

/* A state of the author's gives its initial value; see retire_caches. */
static bool comes_at_run_time(tac_value initial)
{
    tac_value source = initial;
    while (tac_node_of(source)->input_count > 0 && tac_op_of(source) != TAC_OP_STATE)
        source = tac_operand(source, 0);
    return tac_op_of(source) != TAC_OP_STATE && tac_fixed_count(initial) >= 0 &&
           !tac_known_data(initial, NULL);
}

static tac_value is_first_of(tac_graph *g, tac_dim frames)
{
    tac_value places = tac_count_from(g, 0, frames);
    return tac_equal(places, tac_scalar(places, 0));
}

static bool carries_from_run_time(tac_streamer *s, tac_value value)
{
    if (tac_op_of(value) != TAC_OP_LOOP_CARRY)
        return false;
    tac_shape turns = tac_shape_of(tac_operand(value, 0));
    return tac_time_axis_of(s, &turns, 0) >= 0 && comes_at_run_time(tac_operand(value, 1));
}

static tac_value initial_on_first_turn(tac_value carried)
{
    tac_graph *g = carried.graph;
    tac_value loop = tac_operand(carried, 0);
    tac_value is_first = tac_emit(g, (tac_node){.op = TAC_OP_LOOP_EACH},
                                  TAC_VALUES(loop, is_first_of(g, tac_dim_of(loop, 0))));
    return tac_select(is_first, tac_operand(carried, 1), carried);
}

static tac_value rewrite_reader(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter;
    const tac_node node = *tac_node_of(value);
    bool names_carried = node.op == TAC_OP_LOOP_UPDATE || node.op == TAC_OP_LOOP_LAST;
    for (uint32_t i = names_carried ? 2 : 0; i < node.input_count && tac_ok(value.graph); i++) {
        if (!carries_from_run_time(user, tac_operand(value, i)))
            continue;
        tac_value *operands = tac_graph_take(value.graph, node.input_count, sizeof *operands);
        for (uint32_t j = 0; operands && j < node.input_count; j++)
            operands[j] =
                j == i ? initial_on_first_turn(tac_operand(value, j)) : tac_operand(value, j);
        value = operands ? tac_redo(value, operands, node.input_count) : value;
    }
    return value;
}

/* [A, A s; C, C s]: its response to an impulse is that of [A B; C D] to its state s alone. */
static tac_value ringing_of(tac_value system, tac_value state, int order)
{
    size_t count = 2 * (size_t)(order + 1);
    tac_value *parts = tac_graph_take(system.graph, count, sizeof *parts);
    for (int64_t i = 0; parts && i <= order; i++) {
        parts[2 * i] = tac_cast(tac_narrow(system, 0, i * (order + 1), order), TAC_F64);
        parts[2 * i + 1] = tac_reduce_sum(tac_mul(parts[2 * i], state), TAC_AXES(0), TAC_KEEP_AXES);
    }
    return parts ? tac_join_lists(parts, count) : system;
}

static tac_value start_section(tac_value x, tac_iir_attrs iir, tac_value coefficients,
                               tac_value state, tac_value is_first)
{
    if (iir.form == TAC_IIR_DECAY) {
        tac_value kept = tac_squeeze(tac_mul(tac_cast(coefficients, TAC_F64), state), TAC_AXES(0));
        x = tac_select(is_first, tac_add(x, tac_cast(kept, tac_dtype_of(x))), x);
        return tac_filter_by(x, iir, coefficients, TAC_NONE);
    }
    tac_value impulse = tac_broadcast(tac_cast(is_first, tac_dtype_of(x)), tac_shape_of(x));
    tac_value ringing = ringing_of(coefficients, state, iir.order);
    tac_value from_rest = tac_filter_by(x, iir, coefficients, TAC_NONE);
    return tac_add(from_rest, tac_filter_by(impulse, iir, ringing, TAC_NONE));
}

/* Nothing makes a direct form that does not start at rest. */
static tac_value start_filter(tac_streamer *s, tac_value filter)
{
    tac_iir_attrs iir = tac_node_of(filter)->attrs.iir;
    tac_shape shape = tac_shape_of(filter);
    tac_value x = tac_operand(filter, TAC_IIR_X), initial = tac_operand(filter, TAC_IIR_INITIAL);
    if (iir.form == TAC_IIR_DIRECT || tac_time_axis_of(s, &shape, 0) != iir.axis ||
        !comes_at_run_time(initial))
        return filter;
    tac_value is_first =
        tac_along_axis(is_first_of(s->g, shape.dims[iir.axis]), iir.axis, shape.rank);
    tac_value coefficients = tac_operand(filter, TAC_IIR_COEFFICIENTS);
    int64_t width = tac_iir_width(iir.form, iir.order);
    for (int64_t i = 0; i < tac_dim_of(initial, 0) / iir.order; i++) {
        tac_value own = tac_narrow(coefficients, 0, i * width, width);
        x = start_section(x, iir, own, tac_narrow(initial, 0, i * iir.order, iir.order), is_first);
    }
    return x;
}

static tac_value rewrite_start(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter;
    if (tac_op_of(value) == TAC_OP_IIR)
        return start_filter(user, value);
    if (!carries_from_run_time(user, value))
        return value;
    tac_value zeros = tac_broadcast(tac_scalar(value, 0), tac_shape_of(value));
    return tac_redo(value, TAC_VALUES(tac_operand(value, 0), zeros));
}

void tac_start_from_zero(tac_streamer *s)
{
    tac_rewrite(s->g, rewrite_reader, s);
    tac_rewrite(s->g, rewrite_start, s);
}
