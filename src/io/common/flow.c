/* A mistake sticks to a graph, so a side cannot be tried and then dropped. Instead the loader keeps
 * a stack of choices from one reading of the file to the next, and backtracks. */
#include "io/common/flow.h"

#include "base/numbers.h"
#include "io/common/bounds.h"

#include <tactus/inspect.h>

enum { MOST_KNOWN_DIMS = 64, MOST_BACKTRACKS = 48, MOST_SIZE_VISITS = 1000 };
/* Exporters write "no end" as a huge number of turns. */
enum { MOST_STATED_TURNS = 1 << 16 };

typedef struct tac_choice {
    const void *place;
    bool is_true;
    bool is_final; /* The other side has failed. */
    size_t fact;   /* 0 for the side of a branch. */
} tac_choice;

tac_value tac_element_of(tac_value value, int64_t index)
{
    tac_value list = tac_reshape(tac_cast(value, TAC_I64), TAC_SHAPE(-1));
    return tac_reshape(tac_narrow(list, 0, index, 1), TAC_SCALAR);
}

static tac_value as_value(tac_graph *g, tac_dim size)
{
    return tac_reshape(tac_from_dims(g, &size, 1), TAC_SCALAR);
}

static bool is_known(tac_value x)
{
    tac_dim dims[MOST_KNOWN_DIMS];
    return tac_known_data(x, NULL) || tac_known_dims(tac_cast(x, TAC_I64), dims, MOST_KNOWN_DIMS);
}

/* A saved graph keeps its bounds of 0, though not its requirements or its size limit. So this
 * repeats a check as such a bound, after the size whose own check gives the better message. */
static void keep_in_files(tac_value truth, tac_dim after)
{
    tac_graph *g = truth.graph;
    tac_dim_from(tac_select(truth, as_value(g, 0), as_value(g, after)), 0);
}

/* Requires it only of the calls that come to the place that is being built. */
static void require(tac_loader *loader, tac_value truth, const char *rule)
{
    tac_graph *g = truth.graph;
    tac_dim is_reached = 1;
    for (const tac_side *side = loader->side; side; side = side->outer) {
        tac_value turns = {g, side->branch.sides[!side->is_true].id};
        is_reached = tac_dim_min(g, is_reached, tac_dim_of(turns, 0));
    }
    tac_dim holds = tac_dim_from(truth, 1);
    tac_dim_require(g, is_reached, holds, rule);
    if (!is_known(truth))
        keep_in_files(truth, tac_dim_sub(g, is_reached, holds));
}

tac_dim tac_loader_size(tac_loader *loader, tac_value value, int64_t index, tac_dim bound)
{
    tac_graph *g = value.graph;
    tac_value count = tac_element_of(value, index);
    tac_bounds own = tac_element_bounds(count, 0);
    if (tac_bounds_meet(own))
        return own.least;
    if (tac_loader_freeze(loader, count))
        return 0;
    if (own.least == TAC_NO_BOUND || tac_dim_min(g, own.least, 0) != 0)
        require(loader, tac_less_equal(tac_scalar(count, 0), count),
                "a size that data decides must not be negative");
    if (own.greatest != TAC_NO_BOUND && own.greatest <= INT32_MAX) {
        tac_dim most = tac_dim_max(g, own.greatest, 0);
        bound = bound == TAC_ANY ? most : tac_dim_min(g, bound, most);
    }
    tac_dim size = tac_dim_from(count, bound);
    return bound == 1 ? tac_dim_min(g, size, 1) : size; /* So that it broadcasts. */
}

tac_value tac_side_input(const tac_side *side, tac_value x)
{
    if (!side || !x.graph || is_known(x))
        return x;
    return (side->is_true ? tac_then : tac_else)(side->branch, x);
}

static const tac_choice *find_choice(tac_loader *loader, const void *place, size_t fact)
{
    for (size_t i = 0; i < loader->choice_count; i++) {
        if (loader->choices[i].place != place || loader->choices[i].fact != fact)
            continue;
        loader->choices_met = i < loader->choices_met ? loader->choices_met : i + 1;
        return &loader->choices[i];
    }
    return NULL;
}

static bool push_choice(tac_loader *loader, tac_choice choice)
{
    tac_choice *choices =
        tac_pool_grow(&loader->scratch, loader->choices, loader->choice_count, sizeof choice);
    if (!choices) {
        tac_loader_fail(loader, TAC_ERR_MEMORY, "out of memory.");
        return false;
    }
    loader->choices = choices;
    choices[loader->choice_count++] = choice;
    return true;
}

bool tac_loader_recalls(tac_loader *loader, const void *place, size_t fact)
{
    return find_choice(loader, place, fact) != NULL;
}

void tac_loader_remember(tac_loader *loader, const void *place, size_t fact)
{
    if (!tac_loader_failed(loader))
        loader->try_again =
            push_choice(loader, (tac_choice){place, .is_final = true, .fact = fact});
}

bool tac_loader_can_backtrack(const tac_loader *loader)
{
    for (size_t i = 0; i < loader->choices_met; i++)
        if (!loader->choices[i].is_final)
            return true;
    return false;
}

bool tac_loader_backtrack(tac_loader *loader)
{
    if (loader->backtracks++ >= MOST_BACKTRACKS)
        return false;
    const tac_choice *failed = loader->failed_side;
    size_t floor = failed ? loader->choices_before_failure : 0;
    for (size_t i = loader->choices_met; i-- > floor;) {
        tac_choice *choice = &loader->choices[i];
        if (!choice->is_final) {
            *choice = (tac_choice){choice->place, !choice->is_true, true, 0};
            loader->choice_count = i + 1;
            return true;
        }
    }
    if (!failed)
        return false;
    loader->choice_count = floor;
    return push_choice(loader, (tac_choice){failed->place, !failed->is_true, true, 0});
}

static void build_side(tac_loader *loader, const void *place, tac_side side,
                       tac_side_builder *build, void *user, tac_value *results)
{
    tac_choice *own = tac_loader_take(loader, 1, sizeof *own);
    if (tac_loader_failed(loader))
        return;
    size_t choices_before = loader->choices_met;
    loader->side = &side;
    build(user, side.is_true, &side, results);
    loader->side = side.outer;
    if (tac_loader_failed(loader) && !loader->failed_side) {
        *own = (tac_choice){place, side.is_true, false, 0};
        loader->failed_side = own;
        loader->choices_before_failure = choices_before;
    }
}

/* False if their ranks differ. */
static bool build_both(tac_loader *loader, const void *place, tac_value condition,
                       tac_side_builder *build, void *user, tac_value *results, size_t count)
{
    tac_value *others = tac_loader_take(loader, count + 1, sizeof *others);
    tac_branch branch = tac_if(condition);
    build_side(loader, place, (tac_side){branch, true, loader->side}, build, user, results);
    build_side(loader, place, (tac_side){branch, false, loader->side}, build, user, others);
    for (size_t i = 0; i < count && !tac_loader_failed(loader); i++) {
        if (tac_shape_of(results[i]).rank != tac_shape_of(others[i]).rank)
            return false;
        results[i] = tac_either(branch, results[i], others[i]);
    }
    return true;
}

void tac_loader_if(tac_loader *loader, const void *place, tac_value condition,
                   tac_side_builder *build, void *user, tac_value *results, size_t count)
{
    condition = tac_reshape(tac_cast(condition, TAC_BOOL), TAC_SCALAR);
    tac_bounds known = tac_element_bounds(condition, 0);
    if (known.least == 1 || known.greatest == 0) {
        build(user, known.least == 1, NULL, results);
        return;
    }
    if (tac_loader_freeze(loader, condition))
        return;
    const tac_choice *choice = find_choice(loader, place, 0);
    if (!choice && !build_both(loader, place, condition, build, user, results, count)) {
        /* This graph is spoilt, but can still show what else there is to choose. */
        loader->try_again = push_choice(loader, (tac_choice){place, true, false, 0});
        choice = find_choice(loader, place, 0);
    }
    if (!choice)
        return;
    bool is_true = choice->is_true;
    require(loader, is_true ? condition : tac_not(condition),
            is_true ? "the rest of the model needs a branch's condition to be true"
                    : "the rest of the model needs a branch's condition to be false");
    build(user, is_true, NULL, results);
}

static int64_t size_limit(const tac_loader *loader)
{
    return loader->options.size_limit ? loader->options.size_limit : TAC_DEFAULT_SIZE_LIMIT;
}

static tac_dim most_turns(tac_loader *loader, tac_value most)
{
    tac_graph *g = loader->model->graph;
    int64_t limit = loader->options.size_limit;
    tac_dim stated = most.graph ? tac_element_bounds(most, 0).greatest : TAC_NO_BOUND;
    if (stated > MOST_STATED_TURNS)
        return size_limit(loader);
    stated = tac_dim_max(g, stated, 0);
    return limit ? tac_dim_min(g, stated, limit) : stated;
}

static tac_value wants_turn(const tac_while *w, tac_value condition, tac_value done)
{
    condition = tac_reshape(tac_cast(condition, TAC_BOOL), TAC_SCALAR);
    return w->most.graph ? tac_and(condition, tac_less(done, w->most)) : condition;
}

void tac_while_begin(tac_loader *loader, tac_while *w, tac_value condition, tac_value most)
{
    tac_graph *g = loader->model->graph;
    *w = (tac_while){.most = most.graph ? tac_element_of(most, 0) : most};
    tac_value zero = as_value(g, 0), starts = wants_turn(w, condition, zero);
    w->turns = most_turns(loader, w->most);
    w->loop = tac_loop_begin(g, w->turns);
    w->goes_on = tac_loop_carry(w->loop, starts);
    w->done = tac_loop_carry(w->loop, zero);
    w->body = (tac_side){tac_if(w->goes_on), true, loader->side};
    loader->side = &w->body;
}

/* With the outside's sizes for the body's symbols that stand for them. */
static tac_dim size_outside(tac_graph *g, tac_dim size, int *visits)
{
    tac_dim (*const operations[])(tac_graph *, tac_dim, tac_dim) = {[TAC_DIM_ADD] = tac_dim_add,
                                                                    [TAC_DIM_MUL] = tac_dim_mul,
                                                                    [TAC_DIM_DIV] = tac_dim_div,
                                                                    [TAC_DIM_MIN] = tac_dim_min,
                                                                    [TAC_DIM_MAX] = tac_dim_max};
    tac_dim_info info = TAC_INIT(tac_dim_info);
    if (++*visits > MOST_SIZE_VISITS || !tac_graph_dim(g, size, &info))
        return size;
    if (info.kind == TAC_DIM_SYMBOL)
        return info.a == info.b && !tac_dim_is_fixed(info.a) ? size_outside(g, info.a, visits)
                                                             : size;
    tac_dim a = size_outside(g, info.a, visits);
    return operations[info.kind](g, a, size_outside(g, info.b, visits));
}

void tac_while_update(tac_loader *loader, const tac_while *w, tac_value carried, tac_value next)
{
    tac_shape shape = tac_shape_of(carried);
    for (int axis = 0; axis < shape.rank && axis < tac_shape_of(next).rank; axis++) {
        tac_dim size = tac_dim_of(next, axis);
        if (tac_dim_is_fixed(size) && tac_dim_is_fixed(shape.dims[axis]) &&
            size != shape.dims[axis])
            tac_loader_fail(loader, TAC_ERR_UNSUPPORTED,
                            "a loop with a condition changes the shape of a value that it "
                            "carries, which is not supported.");
    }
    tac_loop_update(carried, tac_reshape(tac_either(w->body.branch, next, carried), shape));
}

tac_value tac_while_part(const tac_while *w, tac_value value)
{
    tac_shape shape = tac_shape_of(value);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = size_outside(value.graph, shape.dims[axis], &(int){0});
    tac_value zeros = tac_broadcast(tac_scalar(value, 0), shape);
    return tac_reshape(tac_either(w->body.branch, value, zeros), shape);
}

tac_dim tac_while_end(tac_loader *loader, tac_while *w, tac_value condition)
{
    loader->side = w->body.outer;
    tac_value done = tac_add(w->done, tac_cast(w->goes_on, TAC_I64));
    condition = tac_reshape(tac_cast(condition, TAC_BOOL), TAC_SCALAR);
    tac_loop_update(w->done, done);
    tac_loop_update(w->goes_on,
                    wants_turn(w, tac_either(w->body.branch, condition, w->goes_on), done));
    tac_value cut_short = tac_loop_last(w->loop, w->goes_on);
    tac_dim turns = tac_dim_from(
        tac_add(tac_loop_last(w->loop, w->done), tac_cast(cut_short, TAC_I64)), w->turns);
    keep_in_files(tac_not(cut_short), turns);
    return turns;
}

static bool is_from_data(const tac_graph *g, tac_dim size, int *visits)
{
    tac_dim_info info = TAC_INIT(tac_dim_info);
    if (++*visits > MOST_SIZE_VISITS || !tac_graph_dim(g, size, &info))
        return false;
    if (info.kind == TAC_DIM_SYMBOL)
        return info.a != info.b;
    return is_from_data(g, info.a, visits) || is_from_data(g, info.b, visits);
}

bool tac_size_is_from_data(const tac_graph *g, tac_dim size)
{
    return is_from_data(g, size, &(int){0});
}

bool tac_size_changes(tac_graph *g, tac_dim size, tac_dim next)
{
    tac_dim growth =
        tac_dim_sub(g, size_outside(g, next, &(int){0}), size_outside(g, size, &(int){0}));
    int64_t least;
    tac_dim_range(g, growth, &least, NULL);
    return growth != 0 &&
           (tac_dim_is_fixed(growth) || least >= 0 || tac_size_is_from_data(g, growth));
}

static tac_value pad_end(tac_value x, int axis, tac_dim room)
{
    tac_shape before = {.rank = tac_shape_of(x).rank}, after = before;
    after.dims[axis] = tac_dim_sub(x.graph, room, tac_dim_of(x, axis));
    return tac_pad(x, before, after, NULL);
}

tac_elastic tac_elastic_carry(tac_loader *loader, const tac_while *w, tac_value initial,
                              uint32_t axes)
{
    tac_graph *g = loader->model->graph;
    tac_shape shape = tac_shape_of(initial);
    tac_elastic e = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!(axes >> axis & 1))
            continue;
        e.sizes[axis] = tac_loop_carry(w->loop, as_value(g, shape.dims[axis]));
        tac_dim room = tac_dim_add(g, tac_dim_max(g, shape.dims[axis], 1), size_limit(loader));
        initial = pad_end(initial, axis, room);
    }
    e.padded = tac_loop_carry(w->loop, initial);
    e.seen = tac_side_input(&w->body, e.padded);
    for (int axis = 0; axis < shape.rank; axis++)
        if (e.sizes[axis].graph)
            e.seen = tac_narrow(
                e.seen, axis, 0,
                tac_dim_from(tac_side_input(&w->body, e.sizes[axis]), tac_dim_of(e.padded, axis)));
    return e;
}

void tac_elastic_update(tac_loader *loader, const tac_while *w, const tac_elastic *e,
                        tac_value next)
{
    tac_graph *g = loader->model->graph;
    for (int axis = 0; axis < tac_shape_of(next).rank; axis++) {
        if (!e->sizes[axis].graph)
            continue;
        /* As data, so that it is measured, and passing the room is TAC_ERR_LIMIT. */
        tac_dim growth = tac_dim_sub(g, tac_dim_of(next, axis), tac_dim_of(e->seen, axis));
        tac_value size = tac_add(tac_side_input(&w->body, e->sizes[axis]), as_value(g, growth));
        tac_dim room = tac_dim_of(e->padded, axis);
        next = pad_end(tac_narrow(next, axis, 0, tac_dim_from(size, room)), axis, room);
        tac_while_update(loader, w, e->sizes[axis], size);
    }
    tac_while_update(loader, w, e->padded, next);
}

tac_value tac_elastic_last(const tac_while *w, const tac_elastic *e)
{
    tac_value x = tac_loop_last(w->loop, e->padded);
    for (int axis = 0; axis < tac_shape_of(x).rank; axis++)
        if (e->sizes[axis].graph)
            x = tac_narrow(
                x, axis, 0,
                tac_dim_from(tac_loop_last(w->loop, e->sizes[axis]), tac_dim_of(x, axis)));
    return x;
}
