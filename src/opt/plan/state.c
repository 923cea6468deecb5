/* Lays out the state memory: two blocks for each state that is updated, and a ring for each value
 * that has a history. */
#include "opt/compiler.h"
#include "opt/plan/views.h"

/* A ring of small frames has room for this many, so that short blocks seldom begin a lap. */
enum { FRAMES_A_LAP = 64, SMALL_FRAME_BYTES = 1024, FRAMES_ALIGNED = 16 };

static size_t take_state(tac_compiler *c, double bytes)
{
    size_t offset = c->program->state_bytes;
    if ((double)offset + bytes > (double)c->options.memory_limit)
        tac_give_up(c, TAC_ERR_LIMIT,
                    "the graph's state needs more than the limit of %zu bytes. Raise memory_limit.",
                    c->options.memory_limit);
    c->program->state_bytes += tac_align((size_t)bytes);
    return offset;
}

static uint32_t add_state_base(tac_compiler *c, tac_dim slack_after)
{
    return tac_add_base(c, (tac_base){.kind = TAC_BASE_STATE, .slack_after = slack_after});
}

void tac_declare_carried_state(tac_compiler *c, tac_id id, tac_id initial,
                               tac_planned_loop *swapper)
{
    tac_program *program = c->program;
    tac_facts *facts = &c->facts[id];
    const tac_node *node = tac_node_at(c, id);
    tac_tensor first;
    if (!tac_known_data(tac_value_at(c->g, initial), &first)) {
        tac_check_graph(c);
        tac_give_up(c, TAC_ERR_LIMIT, "the initial value of state \"%s\" is too large",
                    node->name ? node->name : tac_op_name(node->op));
    }

    size_t bytes = (size_t)tac_element_count(c->g, &first.shape) * tac_dtype_size(node->dtype);
    tac_swapped_state state = {.bytes = bytes, .pitch = swapper ? tac_align(bytes) : 0};
    state.offset = take_state(c, (double)(state.pitch + bytes));
    state.initial = tac_keep_copy(c, first.data, 1, bytes);
    state.current = add_state_base(c, 0);
    state.next = swapper ? add_state_base(c, 0) : state.current;
    if (swapper)
        *TAC_APPEND(c, &program->pool, swapper->kept.swaps, swapper->kept.swap_count) =
            (tac_swap){state.current, state.next, (uint32_t)program->state_count};
    *TAC_APPEND(c, &program->pool, program->states, program->state_count) = state;

    facts->next = facts->view;
    facts->view.base = state.current;
    facts->next.base = state.next;
    facts->placed = true;
}

void *tac_repack_state(tac_compiler *c, uint32_t base, size_t bytes, const void **initial)
{
    tac_swapped_state *state = c->program->states;
    while (state->current != base)
        state++;
    void *repacked = tac_keep_memory(c, 1, bytes);
    *initial = state->initial;
    *state = (tac_swapped_state){base, base, take_state(c, (double)bytes), 0, bytes, repacked};
    return repacked;
}

tac_view tac_add_kernel_state(tac_compiler *c, tac_dtype dtype, tac_shape shape)
{
    tac_program *program = c->program;
    size_t offset = take_state(c, tac_typical_elements(c, &shape) * tac_item_size(dtype));
    uint32_t base = add_state_base(c, 0);
    *TAC_APPEND(c, &program->pool, program->states, program->state_count) =
        (tac_swapped_state){base, base, offset, .initial = ""};
    return tac_packed_view(c->g, base, dtype, &shape, NULL);
}

/* Sizes the ring for the history nodes listed. A block, and its slack, never reach the last lap's
 * frames that are still needed. */
static void measure_ring(tac_compiler *c, const tac_ids *windows, int axis, tac_ring *ring)
{
    int64_t reach = 0, longest = 0, block = tac_greatest(c, ring->count);
    for (size_t i = 0; i < windows->count; i++) {
        const tac_node *node = tac_node_at(c, windows->items[i]);
        reach = tac_max64(reach, node->attrs.history.reach);
        longest = tac_max64(longest, tac_greatest(c, node->shape.dims[axis]));
    }
    ring->prefix = tac_min64(reach, longest);
    ring->capacity = reach > ring->prefix ? reach + 2 * block + TAC_MOST_LANES : block;
    if (ring->lanes * ring->frame_bytes <= SMALL_FRAME_BYTES)
        ring->capacity = tac_max64(ring->capacity, FRAMES_A_LAP);
}

/* The ring holds the frames in the order that its readers would like. Returns a view of a block. */
static tac_view lay_out_ring(tac_compiler *c, const tac_ids *windows, tac_ring *ring)
{
    const tac_node *first = tac_node_at(c, windows->items[0]),
                   *x = tac_node_at(c, first->inputs[0]);
    const uint8_t *order = c->facts[windows->items[0]].order;
    int time = first->attrs.history.axis;
    tac_view view = tac_packed_view(c->g, 0, x->dtype, &x->shape, order);
    *ring = (tac_ring){.count = x->shape.dims[time],
                       .frame_bytes = view.item,
                       .lanes = 1,
                       .fill = (uint8_t)first->attrs.history.fill};

    bool outside = true;
    for (int level = 0; level < view.rank; level++) {
        int axis = order[level];
        outside &= axis != time;
        if (axis != time && !tac_dim_is_fixed(view.dims[axis]))
            tac_give_up(c, TAC_ERR_UNSUPPORTED,
                        "cannot stream \"%s\": axis %d has a flexible size besides time. Fix it.",
                        first->name ? first->name : tac_op_name(x->op), axis);
        if (axis != time)
            *(outside ? &ring->lanes : &ring->frame_bytes) *= view.dims[axis];
    }
    measure_ring(c, windows, time, ring);

    /* An odd number of cache lines from lane to lane spreads them over the cache's sets. */
    double before = (double)tac_round_up(ring->prefix, FRAMES_ALIGNED) * (double)ring->frame_bytes;
    double lane =
        before + (double)ring->capacity * (double)ring->frame_bytes + TAC_MOST_LANES * view.item;
    ring->offset = take_state(c, (lane + 2 * TAC_ALIGNMENT) * (double)ring->lanes) + (size_t)before;
    ring->lane_bytes = (int64_t)(tac_align((size_t)lane) | TAC_ALIGNMENT);

    int64_t stride = 1;
    for (int level = view.rank - 1; level >= 0; level--) {
        int axis = order[level];
        view.strides[axis] = axis != time && view.dims[axis] == 1 ? 0 : stride;
        stride = axis == time ? ring->lane_bytes / view.item : stride * view.dims[axis];
    }
    return view;
}

static void declare_ring(tac_compiler *c, const tac_ids *windows)
{
    tac_program *program = c->program;
    tac_ring ring;
    tac_view block = lay_out_ring(c, windows, &ring);
    bool has_slack = ring.frame_bytes == block.item;
    ring.first_base = block.base = add_state_base(c, has_slack ? ring.count : 0);
    c->facts[windows->items[0]].next = block;

    tac_dim *backs = tac_keep_memory(c, windows->count + 1, sizeof *backs);
    for (size_t i = 0; i < windows->count; i++) {
        const tac_node *node = tac_node_at(c, windows->items[i]);
        tac_facts *facts = &c->facts[windows->items[i]];
        facts->view = block;
        facts->view.base =
            add_state_base(c, has_slack ? node->shape.dims[node->attrs.history.axis] : 0);
        memcpy(facts->view.dims, node->shape.dims, sizeof facts->view.dims);
        facts->placed = true;
        backs[i + 1] = node->attrs.history.back;
    }
    ring.backs = backs;
    ring.window_count = windows->count + 1;
    *TAC_APPEND(c, &program->pool, program->rings, program->ring_count) = ring;
}

/* Windows on one value share a ring, if they agree on what came before the stream. */
static void declare_rings(tac_compiler *c, tac_ids windows)
{
    while (windows.count > 0) {
        tac_ids alike = {0}, others = {0};
        int fill = tac_node_at(c, windows.items[0])->attrs.history.fill;
        tac_push_id(c, &alike, windows.items[0]);
        for (const tac_id *id = windows.items + 1; id < windows.items + windows.count; id++)
            tac_push_id(c, tac_node_at(c, *id)->attrs.history.fill == fill ? &alike : &others, *id);
        declare_ring(c, &alike);
        windows = others;
    }
}

void tac_declare_state(tac_compiler *c)
{
    tac_graph *g = c->g;
    for (const tac_port *state = g->states.items; state < g->states.items + g->states.count;
         state++)
        tac_declare_carried_state(c, state->node, state->initial, state->next ? c->loops : NULL);
    if (!c->options.streaming)
        return;

    tac_bound_by_piece(c, true);
    tac_ids *windows = tac_scratch(c, g->node_count, sizeof *windows);
    for (tac_id id = 1; id < g->node_count; id++)
        if (tac_node_at(c, id)->op == TAC_OP_HISTORY)
            tac_push_id(c, &windows[tac_node_at(c, id)->inputs[0]], id);
    for (tac_id id = 1; id < g->node_count; id++)
        declare_rings(c, windows[id]);
    tac_bound_by_piece(c, false);
}
