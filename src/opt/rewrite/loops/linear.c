/* Replaces the results of a loop whose feedback is linear by filters, and by work on whole signals.
 *
 * Carried values that feed each other form a system. If the next of each is linear in them all,
 *     next = A carried + u
 * where A and u may be anything else, such as signals or the output of an earlier system. No
 * pattern of nodes is looked for. A column of A is what the body gives for a unit state and no
 * input, and u is what it gives for no state. If all of u comes from one signal x, it is B x.
 *
 * Left alone: a loop that holds another, or a delay line, or has no feedback; a system of over four
 * states, or whose channels mix; and a body so large that the loop costs little beside it. */
#include "graph/dsp/iir.h"
#include "graph/ops/nesting.h"
#include "opt/rewrite/loops/lift.h"
#include "opt/rewrite/passes.h"

enum { MOST_MEMBERS = 256, MOST_CARRIED = 64, MOST_STATES = 4, MOST_ELEMENTS = 4096 };

/* Which operand of a linear node scales or picks from the others. */
enum { NO_FACTOR = -1, NOT_LINEAR = -2 };

typedef uint64_t carried_set;

/* A node that varies from turn to turn. */
typedef struct member {
    tac_value value, lifted;
    carried_set reads; /* Within one turn. */
} member;

typedef struct carried {
    tac_value value, next;
    carried_set follows; /* Over any number of turns. */
} carried;

typedef struct body {
    tac_graph *g;
    tac_dim turns;
    member *members; /* In order. */
    carried *carried;
    int member_count, carried_count;
    bool left_alone;
} body;

/* -1 for a value from outside. */
static int place_of(const body *b, tac_value value)
{
    int at = b->member_count - 1;
    while (at >= 0 && b->members[at].value.id > value.id)
        at--;
    return at >= 0 && b->members[at].value.id == value.id ? at : -1;
}

static carried_set reads_of(const body *b, tac_value value)
{
    int at = place_of(b, value);
    return at < 0 ? 0 : b->members[at].reads;
}

static const carried *carried_of(const body *b, tac_value value)
{
    return &b->carried[__builtin_ctzll(reads_of(b, value))];
}

static tac_dim count_of(tac_value value)
{
    return tac_element_count(value.graph, &tac_node_of(value)->shape);
}

static tac_value give_up(body *b)
{
    b->left_alone = true;
    return TAC_NONE;
}

static tac_value lift(body *b, tac_value value);

/* Linear algebra on nodes. */

typedef enum role {
    UNUSED,
    INPUT, /* It is added to the system, and does not read it. */
    LINEAR
} role;

typedef struct term {
    role role;
    int factor;
    tac_value value; /* Lifted, or none for zero. */
} term;

/* A system, and one value that is linear in it. */
typedef struct state_space {
    body *b;
    carried_set set;
    tac_value output;
    term *terms; /* By member. */
    /* Each state is a whole carried value, whose elements are channels that never mix; or else it
     * is one element. */
    bool has_channels, has_offset, varies;
    tac_shape frame;
    int order;
    struct {
        const carried *carried;
        int64_t element;
    } states[MOST_STATES];
} state_space;

/* With an empty set, it asks about all that varies. */
static bool depends(const body *b, tac_value value, carried_set set)
{
    return set ? (reads_of(b, value) & set) != 0 : place_of(b, value) >= 0;
}

static int factor_of(const body *b, tac_value value, carried_set set)
{
    const tac_node *node = tac_node_of(value);
    int factor = NO_FACTOR;
    switch (node->op) {
    case TAC_OP_MUL:
    case TAC_OP_MATMUL:
        factor = depends(b, tac_operand(value, 0), set);
        break;
    case TAC_OP_DIV:
    case TAC_OP_GATHER:
        factor = 1;
        break;
    case TAC_OP_SELECT:
        factor = 0;
        break;
    case TAC_OP_CAST:
        return tac_is_float(node->dtype) && tac_is_float(tac_dtype_of(tac_operand(value, 0)))
                   ? NO_FACTOR
                   : NOT_LINEAR;
    case TAC_OP_REDUCE:
        return node->attrs.reduce.combine == TAC_OP_ADD ? NO_FACTOR : NOT_LINEAR;
    case TAC_OP_ADD:
    case TAC_OP_SUB:
    case TAC_OP_NEG:
    case TAC_OP_CONCAT:
        return NO_FACTOR;
    default:
        return tac_op_is_view(node->op) ? NO_FACTOR : NOT_LINEAR;
    }
    return depends(b, tac_operand(value, (size_t)factor), set) ? NOT_LINEAR : factor;
}

static void use(state_space *s, tac_value value)
{
    int at = place_of(s->b, value);
    double number;
    if (at < 0)
        s->has_offset |= !tac_is_uniform(value, &number) || number != 0;
    else
        s->terms[at].role = depends(s->b, value, s->set) ? LINEAR : INPUT;
}

static bool keeps_channels(const state_space *s, tac_value value)
{
    tac_op op = tac_op_of(value);
    return (tac_op_is_elementwise(op) || op == TAC_OP_RESHAPE || op == TAC_OP_LOOP_CARRY) &&
           count_of(value) == tac_element_count(value.graph, &s->frame);
}

static bool take_in(state_space *s, int at, carried_set set)
{
    tac_value value = s->b->members[at].value;
    int factor = factor_of(s->b, value, set);
    if (factor == NOT_LINEAR)
        return false;
    s->terms[at] = (term){.role = LINEAR, .factor = factor};
    for (int i = 0; i < (int)tac_node_of(value)->input_count; i++) {
        if (i != factor)
            use(s, tac_operand(value, (size_t)i));
        else
            s->varies |= place_of(s->b, tac_operand(value, (size_t)i)) >= 0;
    }
    return true;
}

/* Finds the terms and states. False if the system or the output is not of a kind that it takes. */
static bool survey(state_space *s)
{
    const body *b = s->b;
    s->frame = tac_shape_of(b->carried[__builtin_ctzll(s->set)].value);
    s->has_channels = true;
    use(s, s->output);
    for (carried_set left = s->set; left; left &= left - 1) {
        use(s, b->carried[__builtin_ctzll(left)].value);
        use(s, b->carried[__builtin_ctzll(left)].next);
    }
    for (int at = b->member_count - 1; at >= 0; at--) {
        tac_value value = b->members[at].value;
        if (s->terms[at].role != LINEAR)
            continue;
        s->has_channels &= keeps_channels(s, value);
        if (!tac_is_float(tac_dtype_of(value)) ||
            (tac_op_of(value) != TAC_OP_LOOP_CARRY && !take_in(s, at, s->set)))
            return false;
    }
    for (carried_set left = s->set; left; left &= left - 1) {
        const carried *c = &b->carried[__builtin_ctzll(left)];
        int64_t count = s->has_channels ? 1 : tac_fixed_count(c->value);
        if (count < 1 || s->order + count > MOST_STATES)
            return false;
        for (int64_t element = 0; element < count; element++) {
            s->states[s->order].carried = c;
            s->states[s->order++].element = element;
        }
    }
    s->frame = s->has_channels ? s->frame : TAC_SHAPE(1);
    int64_t outputs = s->has_channels ? 1 : tac_fixed_count(s->output);
    return outputs >= 1 && outputs <= s->order;
}

/* Takes in the linear nodes before the inputs until one input is left, which it returns; or -1. */
static int find_source(state_space *s)
{
    for (int at = s->b->member_count - 1; at >= 0 && !s->has_offset; at--) {
        if (s->terms[at].role != INPUT)
            continue;
        tac_value value = s->b->members[at].value;
        int others = 0;
        for (int earlier = 0; earlier < at; earlier++)
            others += s->terms[earlier].role == INPUT;
        if (others == 0 && count_of(value) == tac_element_count(value.graph, &s->frame))
            return at;
        if ((s->has_channels && !keeps_channels(s, value)) || !take_in(s, at, 0))
            break;
    }
    return -1;
}

static tac_value filled(tac_graph *g, tac_dtype dtype, double number, tac_shape frame)
{
    return tac_broadcast(tac_number(g, dtype, number), tac_lifted_shape(1, frame));
}

static tac_value as_lifted(tac_value x, tac_value original)
{
    return tac_rank_of(x) > tac_rank_of(original) ? x : tac_unsqueeze(x, TAC_AXES(0));
}

/* A linear node's term from its operands'. Those from outside count only `with_offsets`. */
static tac_value combine(state_space *s, int at, tac_dtype dtype, bool with_offsets)
{
    tac_graph *g = s->b->g;
    tac_value value = s->b->members[at].value;
    tac_op op = tac_op_of(value);
    int count = (int)tac_node_of(value)->input_count, factor = s->terms[at].factor;
    tac_value *operands = tac_graph_take(g, count, sizeof *operands);
    bool is_zero = true;
    for (int i = 0; operands && i < count; i++) {
        tac_value given = tac_operand(value, (size_t)i);
        int place = place_of(s->b, given);
        tac_value x = i == factor    ? lift(s->b, given)
                      : place >= 0   ? s->terms[place].value
                      : with_offsets ? as_lifted(given, given)
                                     : TAC_NONE;
        is_zero &= i == factor || !tac_is_given(x);
        /* Adding -0, or taking away 0, changes nothing, and is simplified away. */
        if (!tac_is_given(x))
            x = filled(g, dtype, op == TAC_OP_ADD || (op == TAC_OP_SUB && i == 0) ? -0.0 : 0.0,
                       tac_shape_of(given));
        operands[i] = tac_is_float(tac_dtype_of(x)) ? tac_cast(x, dtype) : x;
    }
    if (is_zero || s->b->left_alone)
        return TAC_NONE;
    tac_value result = op == TAC_OP_CAST ? operands[0] : tac_lift(value, operands);
    return tac_is_given(result) ? result : give_up(s->b);
}

/* Works out every term, where the member `seeded` is `seed` and the other sources are zero. With
 * none, the inputs are what they really are. */
static void propagate(state_space *s, int seeded, tac_value seed, tac_dtype dtype)
{
    for (int at = 0; at < s->b->member_count; at++) {
        term *t = &s->terms[at];
        tac_value value = s->b->members[at].value;
        if (t->role == LINEAR && tac_op_of(value) != TAC_OP_LOOP_CARRY)
            t->value = combine(s, at, dtype, seeded < 0);
        else if (t->role == INPUT && seeded < 0)
            t->value = lift(s->b, value);
        else
            t->value = at == seeded ? seed : TAC_NONE;
    }
}

/* Of a lifted value: its channels in the system's frame, or its elements as a list. */
static tac_value in_frame(const state_space *s, tac_value x, tac_value original)
{
    tac_shape frame = s->has_channels ? s->frame : TAC_SHAPE(count_of(original));
    return tac_is_given(x) ? tac_reshape(x, tac_lifted_shape(tac_dim_of(x, 0), frame)) : x;
}

static tac_value state_in(const state_space *s, int state, tac_value lifted)
{
    tac_value all = in_frame(s, lifted, s->states[state].carried->value);
    return s->has_channels || !tac_is_given(all) ? all
                                                 : tac_narrow(all, 1, s->states[state].element, 1);
}

/* Copies the terms of each next state, and then of the output, `pitch` apart. */
static void read_column(const state_space *s, tac_value *column, int pitch)
{
    for (int i = 0; i < s->order; i++, column += pitch)
        *column = state_in(s, i, s->terms[place_of(s->b, s->states[i].carried->next)].value);
    *column = in_frame(s, s->terms[place_of(s->b, s->output)].value, s->output);
}

/* What the body makes of one unit, in an element of a member or in each of its channels. */
static void respond(state_space *s, tac_value unit, int64_t element, tac_value *column)
{
    tac_graph *g = s->b->g;
    tac_dtype own = tac_dtype_of(unit), dtype = s->varies && own != TAC_F64 ? TAC_F32 : TAC_F64;
    tac_value seed = filled(g, dtype, 1, tac_shape_of(unit));
    if (!s->has_channels) {
        tac_value places = tac_iota(g, count_of(unit));
        seed = tac_reshape(tac_cast(tac_equal(places, tac_scalar(places, (double)element)), dtype),
                           tac_shape_of(seed));
    }
    propagate(s, place_of(s->b, unit), seed, dtype);
    read_column(s, column, s->order + 1);
}

/* Filters. */

/* `matrix` is [A B; C D], with none for a zero. Only the first of a sum of filters has the state.
 */
static tac_value add_filter(const state_space *s, tac_value sum, tac_value x,
                            const tac_value *matrix)
{
    tac_graph *g = s->b->g;
    int order = s->order, rank = s->frame.rank + 1;
    bool decays = order == 1 && s->has_channels;
    tac_value items[(MOST_STATES + 1) * (MOST_STATES + 1)], initial[MOST_STATES];
    size_t count = decays ? 1 : (size_t)(order + 1) * (size_t)(order + 1);
    for (size_t i = 0; i < count; i++)
        items[i] = tac_is_given(matrix[i]) ? matrix[i] : tac_number(g, TAC_F32, 0);
    for (int i = 0; i < order; i++) {
        tac_value given = tac_operand(s->states[i].carried->value, 1);
        initial[i] = state_in(s, i, as_lifted(given, given));
    }
    tac_iir_attrs iir = {.form = decays ? TAC_IIR_DECAY : TAC_IIR_STATE_SPACE, .order = order};
    tac_value y = tac_filter_by(
        tac_broadcast(x, tac_lifted_shape(s->b->turns, s->frame)), iir,
        tac_fold(tac_list_of(items, count, rank)),
        tac_is_given(sum) ? TAC_NONE : tac_fold(tac_list_of(initial, (size_t)order, rank)));
    return tac_is_given(sum) ? tac_add(sum, y) : y;
}

/* A filter for each state that has an input. */
static tac_value superpose(state_space *s, tac_value *matrix)
{
    tac_graph *g = s->b->g;
    int order = s->order, pitch = order + 1;
    tac_dtype dtype = tac_dtype_of(s->output) == TAC_F64 ? TAC_F64 : TAC_F32;
    tac_value inputs[MOST_STATES + 1], sum = TAC_NONE, one = tac_number(g, TAC_F32, 1);
    propagate(s, -1, TAC_NONE, dtype);
    read_column(s, inputs, 1);
    tac_value direct = inputs[order];
    for (int i = 0; i < order; i++) {
        if (!tac_is_given(inputs[i]) && (tac_is_given(sum) || i + 1 < order))
            continue;
        bool is_output = s->has_channels && s->states[i].carried->next.id == s->output.id;
        for (int row = 0; row <= order; row++)
            matrix[row * pitch + order] = row == i || (row == order && is_output) ? one : TAC_NONE;
        direct = is_output && inputs[i].id ? TAC_NONE : direct;
        sum = add_filter(s, sum, inputs[i].id ? inputs[i] : tac_number(g, dtype, 0), matrix);
    }
    return tac_is_given(direct) ? tac_add(sum, direct) : sum;
}

static bool is_state(const state_space *s, tac_value value)
{
    bool found = false;
    for (int i = 0; i < s->order; i++)
        found |=
            s->states[i].carried->value.id == value.id || s->states[i].carried->next.id == value.id;
    return found;
}

static bool survey_afresh(state_space *s)
{
    *s = (state_space){.b = s->b, .set = s->set, .output = s->output, .terms = s->terms};
    memset(s->terms, 0, (size_t)s->b->member_count * sizeof *s->terms);
    return survey(s);
}

/* The output on all turns, or none if that is better made from its operands. */
static tac_value solve(state_space *s)
{
    if (!survey_afresh(s))
        return TAC_NONE;
    bool decays = s->order == 1 && s->has_channels;
    if (decays && s->output.id != s->states->carried->next.id)
        return TAC_NONE;
    int source = decays ? -1 : find_source(s);
    if (source < 0 && (!survey_afresh(s) || !is_state(s, s->output)))
        return TAC_NONE;

    tac_value matrix[(MOST_STATES + 1) * (MOST_STATES + 1)], y;
    for (int j = 0; j < s->order; j++)
        respond(s, s->states[j].carried->value, s->states[j].element, matrix + j);
    if (source < 0) {
        y = superpose(s, matrix);
    } else {
        tac_value x = s->b->members[source].value, all = lift(s->b, x);
        respond(s, x, 0, matrix + s->order);
        if (s->b->left_alone)
            return TAC_NONE;
        all = tac_dtype_of(s->output) == TAC_F64 ? tac_cast(all, TAC_F64) : tac_widen(all);
        y = add_filter(s, TAC_NONE, in_frame(s, all, x), matrix);
    }
    return tac_cast(tac_reshape(y, tac_lifted_shape(s->b->turns, tac_shape_of(s->output))),
                    tac_dtype_of(s->output));
}

/* Lifting. */

/* Of the systems that a value reads, one that none of the others follows. */
static carried_set latest_system(const body *b, carried_set reads)
{
    carried_set latest = 0;
    for (int k = 0; k < b->carried_count; k++) {
        carried_set follows = b->carried[k].follows;
        if ((reads & follows) >> k & 1 && follows > latest) /* A superset is the greater number. */
            latest = follows;
    }
    carried_set set = 0;
    for (int k = 0; k < b->carried_count; k++)
        if (b->carried[k].follows == latest)
            set |= latest & (carried_set)1 << k;
    return set;
}

/* The carried value before each turn, and after the last. */
static tac_value history_of(body *b, const carried *c)
{
    tac_value initial = tac_operand(c->value, 1), next = lift(b, c->next);
    if (b->left_alone)
        return TAC_NONE;
    next = tac_broadcast(next, tac_lifted_shape(b->turns, tac_shape_of(initial)));
    return tac_concat(TAC_VALUES(as_lifted(initial, initial), next), 0);
}

static tac_value lift_member(body *b, const member *m)
{
    tac_value value = m->value;
    state_space s = {.b = b, .set = latest_system(b, m->reads), .output = value};
    if (s.set && (s.terms = tac_graph_scratch(b->g, b->member_count, sizeof *s.terms))) {
        tac_value solved = solve(&s);
        tac_release(&b->g->pool.allocator, s.terms);
        if (tac_is_given(solved))
            return solved;
    }
    if (tac_op_of(value) == TAC_OP_LOOP_EACH)
        return tac_operand(value, 1);
    if (tac_op_of(value) == TAC_OP_LOOP_CARRY) {
        tac_value all = history_of(b, carried_of(b, value));
        return tac_is_given(all) ? tac_narrow(all, 0, 0, b->turns) : all;
    }
    uint32_t count = tac_node_of(value)->input_count;
    tac_value *operands = tac_graph_take(b->g, count, sizeof *operands);
    for (uint32_t i = 0; operands && i < count; i++)
        operands[i] = lift(b, tac_operand(value, i));
    return operands && !b->left_alone ? tac_lift(value, operands) : TAC_NONE;
}

/* A value from outside stays as it is. Feedback that no filter has cut leads back to a member that
 * is still being lifted, which gives up. */
static tac_value lift(body *b, tac_value value)
{
    int at = place_of(b, value);
    if (at < 0)
        return value;
    member *m = &b->members[at];
    if (!tac_is_given(m->lifted) && !b->left_alone && tac_ok(b->g)) {
        m->lifted.graph = b->g;
        m->lifted = lift_member(b, m);
    }
    return m->lifted.id && !b->left_alone ? m->lifted : give_up(b);
}

/* The walk. */

static void find_feedback(body *b, tac_value updates)
{
    for (; tac_op_of(updates) == TAC_OP_LOOP_UPDATE; updates = tac_operand(updates, 0)) {
        carried *c = (carried *)carried_of(b, tac_operand(updates, 1));
        c->next = tac_operand(updates, 2);
        c->follows = reads_of(b, c->next);
    }
    for (int via = 0; via < b->carried_count; via++)
        for (int k = 0; k < b->carried_count; k++)
            if (b->carried[k].follows >> via & 1)
                b->carried[k].follows |= b->carried[via].follows;
    b->turns = tac_dim_of(updates, 0);
    b->left_alone = latest_system(b, ~(carried_set)0) == 0;
}

static tac_value lift_result(body *b, tac_value result)
{
    tac_value value = tac_operand(result, 1);
    find_feedback(b, tac_operand(result, 0));
    if (tac_op_of(result) == TAC_OP_LOOP_JOIN) {
        tac_value all = lift(b, value);
        return b->left_alone ? result : tac_broadcast(all, tac_shape_of(result));
    }
    tac_value all = history_of(b, carried_of(b, value));
    return b->left_alone ? result : tac_squeeze(tac_narrow(all, 0, b->turns, 1), TAC_AXES(0));
}

static void add_member(body *b, tac_value value)
{
    member m = {.value = value};
    for (uint32_t i = 0; i < tac_node_of(value)->input_count; i++)
        m.reads |= reads_of(b, tac_operand(value, i));
    bool carries = tac_op_of(value) == TAC_OP_LOOP_CARRY;
    b->left_alone = b->member_count == MOST_MEMBERS || tac_op_of(value) == TAC_OP_LOOP ||
                    (carries && b->carried_count == MOST_CARRIED) ||
                    tac_fixed_count(value) > MOST_ELEMENTS || tac_rank_of(value) > TAC_MAX_RANK - 2;
    if (b->left_alone)
        return;
    if (carries && (b->carried = tac_graph_grow(b->g, b->carried, (size_t)b->carried_count,
                                                sizeof(carried)))) {
        m.reads = (carried_set)1 << b->carried_count;
        b->carried[b->carried_count++] = (carried){.value = value, .next = tac_operand(value, 1)};
    }
    if ((b->members = tac_graph_grow(b->g, b->members, (size_t)b->member_count, sizeof m)))
        b->members[b->member_count++] = m;
}

typedef struct walk {
    tac_nesting nesting;
    body **bodies; /* By a loop's own node. */
} walk;

static tac_value solve_loops(tac_rewriter *rewriter, tac_value value, void *user)
{
    const walk *w = user;
    body *b = w->bodies[w->nesting.loops[tac_original_id(rewriter)]];
    if (!b || b->left_alone || tac_op_of(value) == TAC_OP_LOOP_UPDATE)
        return value;
    if (tac_op_is(tac_op_of(value), TAC_LEAVES_LOOP))
        return lift_result(b, value);
    add_member(b, value);
    return value;
}

size_t tac_solve_linear_loops(tac_graph *g)
{
    tac_pool pool = {.allocator = g->pool.allocator};
    walk w = {0};
    size_t solved = 0;
    for (tac_id id = 1; id < g->node_count && tac_ok(g); id++) {
        const tac_node *node = &g->nodes[id];
        if (node->op != TAC_OP_LOOP || node->attrs.loop.resumes || node->attrs.loop.begin ||
            g->sizes.measured_count > 0)
            continue;
        w.bodies = w.bodies ? w.bodies : (body **)tac_graph_take(g, g->node_count, sizeof(body *));
        if (w.bodies && (w.bodies[id] = tac_graph_take(g, 1, sizeof(body))))
            w.bodies[id]->g = g;
    }
    if (w.bodies && tac_ok(g) && tac_find_nesting(g, &pool, &w.nesting, &g->error) == TAC_OK)
        solved = tac_rewrite(g, solve_loops, &w);
    tac_pool_free(&pool);
    return solved;
}
