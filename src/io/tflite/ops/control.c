/* Subgraphs that are called, chosen or repeated. */
#include "io/tflite/ops/call.h"

/* A loop that comes to no more operators is unrolled, so that slices by its counter are views. */
enum { MOST_UNROLLED_OPERATORS = 16384 };

static tfl_subgraph *callee(const tfl_call *c, int field)
{
    return tac_tfl_subgraph(c->reader, fb_int(c->options, field));
}

/* The inputs from `first` on, with room for as many values as there are outputs. */
static tfl_value *operands(tfl_call *c, size_t first)
{
    tfl_value *values = tac_tfl_take(c->reader, c->inputs.count + c->outputs.count, sizeof *values);
    for (size_t i = first; values && i < c->inputs.count; i++)
        values[i - first] = tac_tfl_value(c, i);
    return values;
}

static tac_value give(const tfl_call *c, const tfl_value *values)
{
    for (size_t i = 0; i < c->outputs.count && tfl_ok(c->reader); i++)
        tac_tfl_set_value(c, i, values[i]);
    return (tac_value){0};
}

enum { DECOMPOSITION = 1 };

/* Its name and attributes are for runtimes that have a kernel for the whole. */
static tac_value composite(tfl_call *c)
{
    tfl_value *values = operands(c, 0);
    tac_tfl_run(c->reader, callee(c, DECOMPOSITION), values, c->inputs.count, values,
                c->outputs.count);
    return give(c, values);
}

static tac_value elements_of(const tfl_call *c, tfl_value value)
{
    return value.data.graph ? tac_tfl_to_elements(value)
                            : tac_tfl_refuse(c, TAC_ERR_UNSUPPORTED, "it gives a variable");
}

static void give_to_side(const tac_side *side, tfl_value *value)
{
    value->data = tac_side_input(side, value->data);
    value->imaginary = tac_side_input(side, value->imaginary);
}

enum { THEN, ELSE };

static void build_side(void *call, bool is_true, const tac_side *side, tac_value *results)
{
    tfl_call *c = call;
    tfl_reader *r = c->reader;
    tfl_value *values = operands(c, 1);
    for (size_t i = 1; i < c->inputs.count && tfl_ok(r); i++)
        give_to_side(side, &values[i - 1]);
    r->open_regions += side != NULL;
    tac_tfl_run(r, callee(c, is_true ? THEN : ELSE), values, c->inputs.count - 1, values,
                c->outputs.count);
    r->open_regions -= side != NULL;
    for (size_t i = 0; i < c->outputs.count && tfl_ok(r); i++)
        results[i] = elements_of(c, values[i]);
}

static tac_value choose(tfl_call *c)
{
    tfl_reader *r = c->reader;
    tac_value condition = tac_tfl_stored(c, 0);
    tac_value *results = tac_tfl_take(r, c->outputs.count, sizeof *results);
    if (results)
        tac_loader_if(r->loader, r->file.bytes.data + c->table.at, condition, build_side, c,
                      results, c->outputs.count);
    for (size_t i = 0; results && i < c->outputs.count && tfl_ok(r); i++)
        tac_tfl_set_value(c, i, tac_tfl_from_elements(tac_tfl_output_tensor(c, i), results[i]));
    return (tac_value){0};
}

enum { CONDITION, BODY };

typedef struct repetition {
    tfl_call *c;
    tfl_subgraph *condition, *body;
    tfl_value *values;
    size_t count;
    bool only_counts; /* The condition asks nothing but whether counters are under their limits. */
} repetition;

static tac_value goes_on(const repetition *w)
{
    tfl_value truth = {.data.graph = w->c->g};
    tac_tfl_run(w->c->reader, w->condition, w->values, w->count, &truth, 1);
    return elements_of(w->c, truth);
}

static void take_turn(const repetition *w)
{
    tac_tfl_run(w->c->reader, w->body, w->values, w->count, w->values, w->count);
}

static bool is_invariant(const repetition *w, size_t i)
{
    return tac_fb_item(w->body->inputs, i) == tac_fb_item(w->body->outputs, i);
}

/* Which of the loop's values a tensor of the condition is; w->count if none. */
static size_t position_of(const repetition *w, int64_t tensor)
{
    size_t i = 0;
    while (i < w->count && tac_fb_item(w->condition->inputs, i) != tensor)
        i++;
    return i;
}

/* False unless an operator of two inputs gives the tensor. */
static bool find_producer(tfl_reader *r, tfl_subgraph *subgraph, int64_t tensor, tfl_call *found)
{
    for (size_t i = subgraph->operators.count; i-- > 0 && tfl_ok(r);) {
        *found = tac_tfl_open_call(r, subgraph, i);
        if (found->outputs.count == 1 && tac_fb_item(found->outputs, 0) == tensor)
            return tfl_ok(r) && found->inputs.count == 2;
    }
    return false;
}

static bool is_counter(const repetition *w, size_t i)
{
    tfl_reader *r = w->c->reader;
    tfl_call add;
    tac_dim step = 0;
    if (i == w->count || !find_producer(r, w->body, tac_fb_item(w->body->outputs, i), &add) ||
        !tfl_is(&add, "ADD") || fb_byte(add.options, 0) != FUSED_NONE ||
        tac_fb_item(add.inputs, 0) != tac_fb_item(w->body->inputs, i))
        return false;
    return tac_tfl_has_data(r, tac_tfl_input_tensor(&add, 1)) &&
           tac_known_dims(tac_tfl_numbers(&add, 1), &step, 1) && step == 1;
}

/* The most turns for which a tensor of the condition stays true, from the values that the
 * condition has just had; or none. */
static tac_value turns_left(repetition *w, int64_t tensor, int depth)
{
    tfl_reader *r = w->c->reader;
    tfl_call test;
    bool is_test = depth < 4 && find_producer(r, w->condition, tensor, &test);
    if (is_test && tfl_is(&test, "LOGICAL_AND")) {
        tac_value a = turns_left(w, tac_fb_item(test.inputs, 0), depth + 1);
        tac_value b = turns_left(w, tac_fb_item(test.inputs, 1), depth + 1);
        return a.graph && b.graph ? tac_min(a, b) : a.graph ? a : b;
    }
    if (is_test && tfl_is(&test, "LESS") &&
        is_counter(w, position_of(w, tac_fb_item(test.inputs, 0)))) {
        size_t limit = position_of(w, tac_fb_item(test.inputs, 1));
        if (limit < w->count ? is_invariant(w, limit)
                             : tac_tfl_has_data(r, tac_tfl_input_tensor(&test, 1))) {
            tac_value left = tac_element_of(tac_tfl_numbers(&test, 1), 0);
            left = tac_sub(left, tac_element_of(tac_tfl_numbers(&test, 0), 0));
            return tac_max(left, tac_scalar(left, 0));
        }
    }
    w->only_counts = false;
    return (tac_value){0};
}

/* Takes the turns that constants decide. False if the loop may go on after them. */
static bool unroll(const repetition *w)
{
    for (tac_dim truth; tac_known_dims(goes_on(w), &truth, 1) && tac_dim_is_fixed(truth);) {
        if (!truth)
            return true;
        take_turn(w);
    }
    return false;
}

/* A loop of so many turns, or with none, one that tests its condition on each. */
static void build_loop(const repetition *w, const tac_dim *turns, tac_value most)
{
    tfl_call *c = w->c;
    tfl_reader *r = c->reader;
    tac_value *carried = tac_tfl_take(r, w->count, sizeof *carried);
    if (!carried)
        return;
    tac_while guard = {0};
    if (turns)
        guard.loop = tac_loop_begin(c->g, *turns);
    else
        tac_while_begin(r->loader, &guard, goes_on(w), most);
    for (size_t i = 0; i < w->count; i++) {
        if (is_invariant(w, i))
            continue;
        carried[i] = tac_loop_carry(guard.loop, elements_of(c, w->values[i]));
        w->values[i] = tac_tfl_from_elements(tac_tfl_output_tensor(c, i), carried[i]);
        give_to_side(turns ? NULL : &guard.body, &w->values[i]);
    }

    r->open_regions++;
    take_turn(w);
    tac_value again = turns ? (tac_value){0} : goes_on(w);
    r->open_regions--;
    for (size_t i = 0; i < w->count; i++) {
        if (!carried[i].graph)
            continue;
        tac_value next = elements_of(c, w->values[i]);
        if (turns)
            tac_loop_update(carried[i], next);
        else
            tac_while_update(r->loader, &guard, carried[i], next);
    }
    if (!turns)
        tac_while_end(r->loader, &guard, again);
    for (size_t i = 0; i < w->count; i++)
        if (carried[i].graph)
            w->values[i] = tac_tfl_from_elements(tac_tfl_output_tensor(c, i),
                                                 tac_loop_last(guard.loop, carried[i]));
}

static tac_value repeat(tfl_call *c)
{
    repetition w = {c,   callee(c, CONDITION), callee(c, BODY), operands(c, 0), c->inputs.count,
                    true};
    goes_on(&w);
    if (!w.condition || !w.body || !w.values || w.count != c->outputs.count ||
        w.count != w.body->inputs.count || w.count != w.body->outputs.count || !tfl_ok(c->reader))
        return tac_tfl_refuse(c, TAC_ERR_FORMAT, "its inputs and outputs do not match its body's");

    tac_value most = turns_left(&w, tac_fb_item(w.condition->outputs, 0), 0);
    tac_dim turns = 0;
    bool is_counted = most.graph && tac_known_dims(most, &turns, 1);
    bool is_long = (double)turns * (double)w.body->operators.count > MOST_UNROLLED_OPERATORS;
    if (is_counted && (is_long || !tac_dim_is_fixed(turns))) {
        build_loop(&w, w.only_counts ? &turns : NULL, most);
    } else if (!unroll(&w)) {
        build_loop(&w, NULL, turns_left(&w, tac_fb_item(w.condition->outputs, 0), 0));
    }
    return give(c, w.values);
}

const tfl_operator tac_tfl_control[] = {
    {"IF", choose, .subgraph_fields = 1 << THEN | 1 << ELSE},
    {"STABLEHLO_COMPOSITE", composite, .subgraph_fields = 1 << DECOMPOSITION},
    {"WHILE", repeat, .subgraph_fields = 1 << CONDITION | 1 << BODY},
    {.name = NULL},
};
