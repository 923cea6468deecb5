#include "opt/rewrite/stream/stream.h"

#include <inttypes.h>

void tac_set_current_node(tac_streamer *s, tac_id id)
{
    s->id = id;
    s->node = s->g->nodes[id];
    s->g->label = s->node.name;
}

static const char *name_of(const tac_node *node)
{
    if (node->op == TAC_OP_REDUCE && node->attrs.reduce.combine == TAC_OP_ADD)
        return node->attrs.reduce.mean ? "mean" : "sum";
    return tac_op_name(node->op);
}

tac_signal tac_cannot_stream(tac_streamer *s, const char *format, ...)
{
    tac_error reason;
    va_list values;
    va_start(values, format);
    tac_error_vset(&reason, TAC_ERR_UNSUPPORTED, format, values);
    va_end(values);

    const char *name = s->node.name;
    tac_value failed = tac_fail(
        s->g, reason.status, "cannot stream %s%s%.100s%s (node %" PRIu32 "): %s", name_of(&s->node),
        name ? " \"" : "", name ? name : "", name ? "\"" : "", s->id, reason.message);
    return (tac_signal){.block = failed, .clock = s->input_clock, .sequences = 1};
}

tac_signal tac_refuse_last_frames(tac_streamer *s)
{
    return tac_cannot_stream(s, "it needs the signal's last frames before its end. Use only "
                                "earlier ones, or run offline.");
}

bool tac_spend(tac_streamer *s, int64_t steps)
{
    if (steps > s->work_left)
        tac_cannot_stream(s, "its sizes and rates are too intricate to work out.");
    else
        s->work_left -= steps;
    return tac_ok(s->g);
}
