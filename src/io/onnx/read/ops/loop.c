/* Loop. It is first read as a plain one, whose body neither ends it nor changes a shape, and where
 * the counter indexes as counter.h says. If it turns out otherwise, the model is read again. */
#include "io/common/bounds.h"
#include "io/onnx/read/ops/control.h"
#include "io/onnx/read/ops/counter.h"
#include "io/onnx/read/ops/sequences.h"

enum { COUNT, CONDITION, FIRST_CARRIED };

/* What one reading of the model leaves for the next. */
enum { NOT_PLAIN = 1, FIRST_CHANGE };

/* A loop looks back this far without carrying the whole tensor. */
enum { FARTHEST_LOOK_BACK = 64 };

static bool is_always(tac_value condition, bool truth)
{
    tac_bounds bounds = tac_element_bounds(tac_cast(condition, TAC_BOOL), 0);
    return condition.graph && tac_bounds_meet(bounds) && bounds.least == truth;
}

static tac_value constant_true(tac_graph *g)
{
    return tac_constant(g, tac_tensor_wrap(&(bool){true}, TAC_BOOL, TAC_SCALAR));
}

static tac_dim count_turns(onnx_call *c)
{
    tac_value count = c->operands[COUNT], starts = c->operands[CONDITION];
    if (starts.graph && !is_always(starts, true))
        count = tac_mul(tac_element_of(count, 0), tac_element_of(starts, 0));
    return tac_onnx_size(c, tac_max(count, tac_scalar(count, 0)), TAC_ANY, "number of turns");
}

static size_t count_name(const onnx_strings *names, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < names->count; i++)
        count += strcmp(names->items[i], name) == 0;
    return count;
}

static size_t count_readers(onnx_call *c, const onnx_graph *body, const char *name)
{
    size_t count = count_name(&body->outputs, name);
    c->document->work += body->order_count;
    for (size_t i = 0; i < body->order_count; i++) {
        const onnx_node *node = body->order[i];
        count += count_name(&node->inputs, name);
        for (size_t k = 0; k < node->attributes.count; k++)
            if (node->attributes.items[k].graph)
                count += count_name(&node->attributes.items[k].graph->captures, name);
    }
    return count;
}

/* The axis along which the body concatenates to a carried tensor, if it does nothing else with it;
 * or -1. */
static int growing_axis(onnx_call *c, const onnx_graph *body, size_t carried)
{
    const char *now = body->inputs.items[FIRST_CARRIED + carried],
               *next = body->outputs.items[1 + carried];
    const onnx_definition *meaning = tac_names_get(&body->definitions, next);
    const onnx_node *node = meaning ? meaning->producer : NULL;
    if (!node || strcmp(node->op, "Concat") != 0 || node->attributes.count != 1 ||
        node->attributes.items->reference[0] || node->inputs.count < 2 ||
        strcmp(node->inputs.items[0], now) != 0 || count_readers(c, body, now) != 1 ||
        count_readers(c, body, next) != 1)
        return -1;
    return tac_onnx_axis(c, node->attributes.items->integer,
                         tac_onnx_rank(c->operands[FIRST_CARRIED + carried]));
}

/* What grows starts each turn empty, so that the body gives only the new part. */
static onnx_carried begin_carrying(onnx_call *c, const onnx_graph *body, size_t index)
{
    onnx_carried carried = {.initial = c->operands[FIRST_CARRIED + index], .grows_along = -1};
    if (tac_onnx_is_sequence(carried.initial)) {
        carried.now = tac_onnx_open_sequence(c);
        return carried;
    }
    carried.grows_along = growing_axis(c, body, index);
    carried.now = carried.grows_along < 0 ? tac_loop_carry(c->document->loop->loop, carried.initial)
                                          : tac_narrow(carried.initial, carried.grows_along, 0, 0);
    return carried;
}

/* What becomes of a carried value. */
typedef struct ending {
    tac_value next; /* Or only the part that the turn adds or assigns. */
    bool assigns;
    onnx_sweep at;
} ending;

/* By node: whether the values that the body gives need it. A new node shows how many there are. */
static const bool *find_needed(onnx_call *c, const ending *endings, size_t count)
{
    uint32_t first = c->document->loop->loop.id, end = tac_iota(c->g, 0).id;
    bool *needed = tac_onnx_ok(c) ? tac_onnx_allocate(c, end, sizeof *needed) : NULL;
    for (size_t i = 0; needed && i < count; i++)
        needed[endings[i].next.graph ? endings[i].next.id : 0] = true;
    for (uint32_t id = end - 1; needed && id > first; id--) {
        tac_node_info node = tac_onnx_info((tac_value){c->g, id});
        for (size_t i = 0; needed[id] && i < node.input_count; i++)
            needed[node.inputs[i]] = true;
    }
    c->document->work += end / 64;
    return needed;
}

/* How many turns ago the element was assigned: at most 0 if it has yet to be, and more than
 * FARTHEST_LOOK_BACK if that is not known. */
static int64_t age_of(onnx_call *c, const onnx_look_back *look, onnx_sweep assigned)
{
    tac_dim age = tac_dim_sub(c->g, assigned.first, look->at.first);
    bool alike = look->at.axis == assigned.axis && assigned.step == 1;
    return alike && age >= -INT32_MAX && tac_dim_is_fixed(age) ? age : INT32_MAX;
}

/* An assignment stands for the whole tensor only if the body needs no more of it than that. */
static bool needs_whole(onnx_call *c, const onnx_carried *carried, const ending *end,
                        const bool *needed)
{
    bool whole = needed[carried->now.id];
    for (const onnx_look_back *look = carried->look_backs; look; look = look->next)
        whole |= needed[look->element.id] && age_of(c, look, end->at) > FARTHEST_LOOK_BACK;
    return whole;
}

/* The element after this one, as the turn leaves it. The last turn's may be past the end. */
static tac_value following(onnx_call *c, onnx_carried *carried, const onnx_look_back *look,
                           const ending *end)
{
    const onnx_loop *loop = c->document->loop;
    onnx_sweep at = look->at;
    at.first = tac_dim_add(c->g, at.first, 1);
    int64_t age = end->assigns ? age_of(c, look, end->at) : 0;
    if (age > 0)
        return age == 1 ? end->next : tac_onnx_look_back(c, carried, at);

    tac_shape before = {.rank = tac_onnx_rank(carried->initial)}, after = before;
    after.dims[at.axis] = 1;
    if (end->assigns)
        return tac_onnx_sweep(loop, tac_pad(carried->initial, before, after, NULL), at);
    tac_value place = tac_add(loop->counter, tac_from_dims(c->g, &at.first, 1));
    return tac_gather(tac_pad(end->next, before, after, NULL), place, at.axis);
}

static void update_look_backs(onnx_call *c, onnx_carried *carried, const ending *end,
                              const bool *needed)
{
    tac_dim oldest = 0; /* Every later element that was assigned passes on to it. */
    for (const onnx_look_back *look = carried->look_backs; look && end->assigns; look = look->next)
        if (needed[look->element.id])
            oldest = tac_max64(oldest, age_of(c, look, end->at));
    for (int64_t age = 1; age < oldest; age++) {
        onnx_sweep at = end->at;
        at.first = tac_dim_sub(c->g, at.first, age);
        tac_onnx_look_back(c, carried, at);
    }
    for (const onnx_look_back *look = carried->look_backs; look && tac_onnx_ok(c);
         look = look->next) {
        int64_t age = end->assigns ? age_of(c, look, end->at) : 0;
        if ((age > 0 && age <= oldest) || needed[look->element.id])
            tac_loop_update(look->element, following(c, carried, look, end));
    }
}

/* Every turn's part, end to end. */
static tac_value join_parts(const onnx_loop *loop, tac_value part, int axis, bool backwards)
{
    bool single = tac_dim_of(part, axis) == 1;
    tac_value parts =
        tac_loop_join(loop->loop, single ? part : tac_unsqueeze(part, TAC_AXES(axis)), axis);
    parts = backwards ? tac_reverse(parts, TAC_AXES(axis)) : parts;
    return single ? parts : tac_onnx_merge_axes(parts, axis);
}

static tac_value surround(tac_value whole, tac_value middle, int axis, tac_dim start)
{
    tac_graph *g = whole.graph;
    tac_dim end = tac_dim_add(g, start, tac_dim_of(middle, axis));
    tac_value parts[] = {
        tac_narrow(whole, axis, 0, start), middle,
        tac_narrow(whole, axis, end, tac_dim_sub(g, tac_dim_of(whole, axis), end))};
    return tac_concat(parts, TAC_COUNT(parts), axis);
}

static bool body_measures(onnx_call *c, tac_value last)
{
    for (uint32_t id = c->document->loop->loop.id; id < last.id; id++)
        if (strcmp(tac_onnx_info((tac_value){c->g, id}).op, "measure") == 0)
            return true;
    return false;
}

/* A sequence with what each turn appends. One element whose size the turn measures is padded. */
static tac_value join_elements(onnx_call *c, tac_value sequence, tac_value added)
{
    const onnx_loop *loop = c->document->loop;
    tac_shape shape = tac_shape_of(added), before = {.rank = shape.rank}, after = before;
    for (int axis = 1; axis < shape.rank && shape.dims[0] == 1; axis++) {
        int64_t room;
        tac_dim_range(c->g, shape.dims[axis], NULL, &room);
        if (room > INT32_MAX || !tac_size_is_from_data(c->g, shape.dims[axis]) ||
            !body_measures(c, added))
            continue;
        after.dims[axis] = tac_dim_sub(c->g, room, shape.dims[axis]);
        tac_value sizes = tac_loop_join(loop->loop, tac_from_dims(c->g, &shape.dims[axis], 1), 0);
        tac_value padded = tac_narrow(tac_pad(added, before, after, NULL), axis, 0, room);
        tac_value stack = tac_loop_join(loop->loop, padded, 0);
        return tac_onnx_ragged(c, sequence, stack, sizes, axis - 1);
    }
    return tac_onnx_extend(c, sequence, join_parts(loop, added, 0, false));
}

static tac_value result_of(onnx_call *c, const onnx_carried *carried, const ending *end)
{
    const onnx_loop *loop = c->document->loop;
    tac_value initial = carried->initial;
    if (tac_onnx_is_sequence(initial))
        return end->next.graph ? join_elements(c, initial, end->next) : initial;
    int axis = carried->grows_along;
    if (axis >= 0)
        return tac_concat((tac_value[]){initial, join_parts(loop, end->next, axis, false)}, 2,
                          axis);
    if (end->assigns)
        return surround(initial, join_parts(loop, end->next, end->at.axis, end->at.step < 0),
                        end->at.axis, tac_onnx_lowest(loop, end->at));
    return tac_loop_last(loop->loop, carried->now);
}

/* `given` has the next carried values, and then those that are stacked. */
static void end_loop(onnx_call *c, onnx_loop *loop, const tac_value *given, size_t count)
{
    ending *endings = tac_onnx_allocate(c, count, sizeof *endings);
    bool looks_back = false;
    for (size_t i = 0; i < count && tac_onnx_ok(c); i++) {
        const onnx_carried *carried = i < loop->carried_count ? &loop->carried[i] : NULL;
        ending *end = &endings[i];
        end->next = given[i];
        if (carried && tac_onnx_is_sequence(carried->now))
            end->next = tac_onnx_appended(c, carried->now, given[i]);
        else if (tac_onnx_check_tensor(c, given[i]) && carried && carried->grows_along < 0)
            end->assigns = tac_onnx_assignment(c, carried, given[i], &end->at, &end->next);
        looks_back |= end->assigns || (carried && carried->look_backs);
    }
    const bool *needed = looks_back ? find_needed(c, endings, count) : NULL;
    for (size_t i = 0; i < loop->carried_count && tac_onnx_ok(c); i++) {
        onnx_carried *carried = &loop->carried[i];
        if (needed && endings[i].assigns && needs_whole(c, carried, &endings[i], needed))
            endings[i] = (ending){.next = given[i]};
        if (carried->now.graph && carried->grows_along < 0 && !endings[i].assigns)
            tac_loop_update(carried->now, given[i]);
        if (needed)
            update_look_backs(c, carried, &endings[i], needed);
    }
    for (size_t i = 0; i < c->out_count && tac_onnx_ok(c); i++)
        c->out[i] = i < loop->carried_count
                        ? result_of(c, &loop->carried[i], &endings[i])
                        : tac_loop_join(loop->loop, tac_unsqueeze(given[i], TAC_AXES(0)), 0);
}

static bool goes_on(onnx_call *c, tac_value condition)
{
    if (!tac_onnx_check_tensor(c, condition) || is_always(condition, true))
        return tac_onnx_ok(c);
    if (!is_always(condition, false))
        tac_loader_freeze(c->document->loader, condition);
    return false;
}

/* False if data decides whether it goes on, or if that takes too many turns. */
static bool unroll(onnx_call *c, const onnx_graph *body, int64_t turns, tac_value *in,
                   tac_value *out)
{
    size_t carried = body->inputs.count - FIRST_CARRIED;
    memcpy(in + FIRST_CARRIED, c->operands + FIRST_CARRIED, carried * sizeof *in);
    for (int64_t turn = 1; tac_onnx_unrolls(turn) && tac_onnx_ok(c); turn++) {
        in[COUNT] = tac_element_of(tac_from_dims(c->g, &(tac_dim){turn - 1}, 1), 0);
        c->build_body(c, body, NULL, in, out);
        c->document->unrolled++;
        memcpy(in + FIRST_CARRIED, out + 1, carried * sizeof *in);
        for (size_t i = 0; i < c->out_count; i++)
            c->out[i] = i < carried ? out[1 + i] : tac_onnx_stack(c, c->out[i], out[1 + i], 0);
        if (turn == turns || !goes_on(c, out[0]))
            return turn == turns || is_always(out[0], false);
    }
    return false;
}

static size_t fact_of_change(size_t carried, int axis)
{
    return FIRST_CHANGE + carried * TAC_MAX_RANK + (size_t)axis;
}

/* The axes on which earlier tries found a carried tensor to change, a bit for each. */
static uint32_t changing_axes(onnx_call *c, size_t carried)
{
    uint32_t axes = 0;
    for (int axis = 0; axis < TAC_MAX_RANK; axis++)
        if (tac_loader_recalls(c->document->loader, c->node->place, fact_of_change(carried, axis)))
            axes |= 1U << axis;
    return axes;
}

/* False if it finds more such axes. One that only grows by equal parts needs no carrying. */
static bool keeps_shapes(onnx_call *c, const onnx_loop *loop, const tac_value *in,
                         const tac_value *next)
{
    bool keeps = true;
    for (size_t i = 0; i < loop->carried_count; i++) {
        tac_shape from = tac_shape_of(in[FIRST_CARRIED + i]), to = tac_shape_of(next[i]);
        for (int axis = 0; axis < from.rank && from.rank == to.rank; axis++) {
            bool grows =
                axis == loop->carried[i].grows_along && !tac_size_is_from_data(c->g, to.dims[axis]);
            if (grows || !tac_size_changes(c->g, from.dims[axis], to.dims[axis]) ||
                changing_axes(c, i) >> axis & 1)
                continue;
            tac_loader_remember(c->document->loader, c->node->place, fact_of_change(i, axis));
            keeps = false;
        }
    }
    return keeps;
}

/* False if its body may end it, or changes a shape. */
static bool build_counted(onnx_call *c, const onnx_graph *body, onnx_loop *loop, tac_value *in,
                          tac_value *out)
{
    c->document->loop = loop;
    loop->loop = tac_loop_begin(c->g, loop->turns);
    in[COUNT] = loop->counter =
        tac_squeeze(tac_loop_each(loop->loop, tac_iota(c->g, loop->turns), 0), TAC_AXES(0));
    for (size_t i = 0; i < loop->carried_count; i++) {
        loop->carried[i] = begin_carrying(c, body, i);
        in[FIRST_CARRIED + i] = loop->carried[i].now;
    }
    c->build_body(c, body, NULL, in, out);
    if (!keeps_shapes(c, loop, in, out + 1) || !goes_on(c, out[0]))
        return false;
    end_loop(c, loop, out + 1, body->outputs.count - 1);
    return true;
}

/* The parts of the turns that ran, end to end. */
static tac_value join_first_parts(const onnx_loop *loop, tac_value part, int axis, tac_dim turns)
{
    return tac_narrow(join_parts(loop, part, axis, false), axis, 0,
                      tac_dim_mul(part.graph, turns, tac_dim_of(part, axis)));
}

/* False if it finds that shapes change. */
static bool build_conditional(onnx_call *c, const onnx_graph *body, onnx_loop *loop, tac_value *in,
                              tac_value *out)
{
    tac_loader *loader = c->document->loader;
    tac_value starts = c->operands[CONDITION], *next = out + 1;
    tac_elastic *elastic = tac_onnx_allocate(c, loop->carried_count, sizeof *elastic);
    if (!tac_onnx_ok(c))
        return true;
    tac_while w;
    tac_while_begin(loader, &w, starts.graph ? starts : in[CONDITION], c->operands[COUNT]);
    c->document->loop = loop;
    loop->loop = w.loop;
    loop->turns = w.turns;
    in[COUNT] = tac_side_input(&w.body, w.done);
    for (size_t i = 0; i < loop->carried_count; i++) {
        uint32_t axes = changing_axes(c, i);
        if (axes) {
            elastic[i] = tac_elastic_carry(loader, &w, c->operands[FIRST_CARRIED + i], axes);
            loop->carried[i] = (onnx_carried){.now = elastic[i].padded, .grows_along = -1};
        } else {
            loop->carried[i] = begin_carrying(c, body, i);
        }
        in[FIRST_CARRIED + i] =
            axes ? elastic[i].seen : tac_side_input(&w.body, loop->carried[i].now);
    }
    c->build_body(c, body, &w.body, in, out);
    if (!keeps_shapes(c, loop, in, next)) {
        loader->side = w.body.outer;
        return false;
    }

    for (size_t i = 0; i + 1 < body->outputs.count && tac_onnx_ok(c); i++) {
        const onnx_carried *carried = i < loop->carried_count ? &loop->carried[i] : NULL;
        if (carried && tac_onnx_is_sequence(carried->now)) {
            next[i] = tac_onnx_appended(c, carried->now, next[i]);
        } else if (tac_onnx_check_tensor(c, next[i]) && carried && carried->grows_along < 0) {
            if (elastic[i].padded.graph)
                tac_elastic_update(loader, &w, &elastic[i], next[i]);
            else
                tac_while_update(loader, &w, carried->now, next[i]);
            next[i] = (tac_value){0};
        } else if (!carried) {
            next[i] = tac_unsqueeze(next[i], TAC_AXES(0));
        }
        next[i] = next[i].graph ? tac_while_part(&w, next[i]) : next[i];
    }
    tac_dim turns = tac_while_end(loader, &w, out[0]);
    for (size_t i = 0; i < c->out_count && tac_onnx_ok(c); i++) {
        const onnx_carried *carried = i < loop->carried_count ? &loop->carried[i] : NULL;
        int axis = carried && carried->grows_along > 0 ? carried->grows_along : 0;
        tac_value parts = next[i].graph ? join_first_parts(loop, next[i], axis, turns) : next[i];
        if (!carried)
            c->out[i] = parts;
        else if (tac_onnx_is_sequence(carried->now))
            c->out[i] =
                parts.graph ? tac_onnx_extend(c, carried->initial, parts) : carried->initial;
        else if (parts.graph)
            c->out[i] = tac_concat((tac_value[]){carried->initial, parts}, 2, axis);
        else
            c->out[i] = elastic[i].padded.graph ? tac_elastic_last(&w, &elastic[i])
                                                : tac_loop_last(w.loop, carried->now);
    }
    return true;
}

/* One with no count, or a huge one, may yet end after a few turns that constants decide. */
static bool build_plain(onnx_call *c, const onnx_graph *body, onnx_loop *loop, tac_value *in,
                        tac_value *out)
{
    tac_value starts = c->operands[CONDITION];
    loop->turns = c->operands[COUNT].graph ? count_turns(c) : INT64_MAX;
    if (loop->turns < INT32_MAX && !tac_onnx_unrolls(loop->turns))
        return build_counted(c, body, loop, in, out);
    return (!starts.graph || is_always(starts, true)) && unroll(c, body, loop->turns, in, out);
}

tac_value tac_onnx_loop(onnx_call *c)
{
    const onnx_graph *body = tac_onnx_subgraph(c, "body");
    size_t inputs = (size_t)tac_max64((int64_t)c->in_count, FIRST_CARRIED);
    onnx_loop loop = {.carried_count = inputs - FIRST_CARRIED, .outer = c->document->loop};
    if (!body || body->inputs.count != inputs || body->outputs.count <= loop.carried_count ||
        body->outputs.count <= c->out_count)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "its inputs and outputs do not match its body's");
    tac_value *in = tac_onnx_allocate(c, inputs, sizeof *in),
              *out = tac_onnx_allocate(c, body->outputs.count, sizeof *out);
    loop.carried = tac_onnx_allocate(c, loop.carried_count, sizeof *loop.carried);
    if (!tac_onnx_ok(c))
        return (tac_value){c->g, 0};

    tac_onnx_inputs(c);
    in[CONDITION] = constant_true(c->g);
    bool is_plain = !tac_loader_recalls(c->document->loader, c->node->place, NOT_PLAIN);
    if (!(is_plain ? build_plain : build_conditional)(c, body, &loop, in, out)) {
        if (is_plain)
            tac_loader_remember(c->document->loader, c->node->place, NOT_PLAIN);
        tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "it must be read again");
    }
    c->document->loop = loop.outer;
    return c->out[0];
}
