/* Padding in front of the signal stands in for its past. So a model of fixed size that has some is
 * a filter cut short, even where listening cannot tell: an echo that is longer than the window is
 * never heard, and a filter that spans it sounds like a transform of the whole frame. */
#include "audio/effect.h"

#include <tactus/inspect.h>

/* By node. */
enum { ALONG_TIME = 1, PADDED = 2 };

typedef struct search {
    const tac_graph *g;
    int64_t window;
    int64_t harmless; /* So much padding may be cropped again. */
    uint8_t *marks;
} search;

static tac_node_info node_at(const search *s, uint32_t id)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    tac_graph_node(s->g, id, &node);
    return node;
}

/* A delay that is longer than the window may crop it to nothing. */
static bool has_window(const search *s, tac_shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] >= s->window || shape.dims[axis] == 0)
            return true;
    return false;
}

/* Whether its result still runs along time, if its first operand does. */
static bool keeps_time(const search *s, const tac_node_info *node)
{
    if (strcmp(node->op, "matmul") == 0) {
        tac_shape left = node_at(s, node->inputs[0]).shape;
        if (left.dims[left.rank - 1] >= s->window)
            return false;
    }
    return strcmp(node->op, "dft") != 0 && has_window(s, node->shape);
}

static bool concat_pads(const search *s, uint32_t id, const tac_node_info *node)
{
    int axis = (int)tac_node_number(s->g, id, "axis");
    tac_dim before = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        tac_dim size = node_at(s, node->inputs[i]).shape.dims[axis];
        if (s->marks[node->inputs[i]] & ALONG_TIME)
            return size + before >= s->window && before > s->harmless;
        before += tac_is_number(size) ? size : 0;
    }
    return false;
}

/* A pad, a convolution or a pool has a count for each of its last axes. */
static bool pads_time(const search *s, uint32_t id, const tac_node_info *node)
{
    if (strcmp(node->op, "concat") == 0)
        return concat_pads(s, id, node);
    tac_shape before = tac_node_dims(s->g, id, "before"), x = node_at(s, node->inputs[0]).shape;
    for (int i = 0; s->marks[node->inputs[0]] & ALONG_TIME && i < before.rank; i++) {
        tac_dim size = x.dims[x.rank - before.rank + i];
        if (size == 0 || (size >= s->window && before.dims[i] > s->harmless))
            return true;
    }
    return false;
}

static uint32_t node_of_port(const tac_model_ports *ports, size_t position)
{
    tac_port_info port = TAC_INIT(tac_port_info);
    bool is_output = position < ports->outputs;
    tac_graph_port(ports->g, is_output ? TAC_PORT_OUTPUT : TAC_PORT_INPUT,
                   is_output ? position : position - ports->outputs, &port);
    return port.node;
}

tac_status tac_check_padding(const tac_model_ports *ports, const tac_allocator *allocator,
                             tac_error *error)
{
    int64_t window = tac_port_frames(&ports->at[ports->main]);
    search s = {ports->g, window, window - tac_port_frames(tac_first_sound(ports)), NULL};
    uint32_t end = 1;
    while (node_at(&s, end).op)
        end++;
    if (!(s.marks = tac_allocate(allocator, end, sizeof *s.marks)))
        return tac_refuse_memory(error);

    for (size_t i = ports->outputs; i < ports->count; i++)
        s.marks[node_of_port(ports, i)] = ports->at[i].role == TAC_AUDIO_SIGNAL ? ALONG_TIME : 0;
    for (uint32_t id = 1; id < end; id++) {
        tac_node_info node = node_at(&s, id);
        for (size_t i = 0; i < node.input_count; i++)
            s.marks[id] |= s.marks[node.inputs[i]];
        if (node.input_count == 0 || !(s.marks[id] & ALONG_TIME))
            continue;
        s.marks[id] |= pads_time(&s, id, &node) ? PADDED : 0;
        s.marks[id] &= keeps_time(&s, &node) ? ALONG_TIME | PADDED : PADDED;
    }
    bool padded = false;
    for (size_t i = 0; i < ports->outputs; i++)
        padded |= ports->at[i].role == TAC_AUDIO_SOUND && s.marks[node_of_port(ports, i)] & PADDED;
    tac_release(allocator, s.marks);
    return padded ? tac_refuse_cut_filter(window, error) : TAC_OK;
}
