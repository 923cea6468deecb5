#include "random/generator.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <tactus/inspect.h>

/* A few graphs are large enough for steps to be cut into tiles and shared among workers. */
enum { MOST_ELEMENTS = 6000, LARGE_GRAPH = 120000 };

int64_t pick(random_graph *r, int64_t least, int64_t greatest)
{
    return random_between(&r->random, least, greatest);
}

bool one_in(random_graph *r, int odds)
{
    return pick(r, 1, odds) == 1;
}

int pick_axis(random_graph *r, sample x)
{
    return (int)pick(r, 0, rank_of(x) - 1);
}

tac_dtype pick_dtype(random_graph *r)
{
    if (one_in(r, 4))
        return (tac_dtype)pick(r, TAC_BOOL, TAC_U64);
    return one_in(r, 5) ? TAC_F16 : TAC_F32;
}

bool is_float(sample x)
{
    return tac_dtype_of(x.value) == TAC_F32 || tac_dtype_of(x.value) == TAC_F16;
}

int rank_of(sample x)
{
    return tac_shape_of(x.value).rank;
}

int64_t size_given(const random_graph *r, tac_dim dim, const int64_t *symbols)
{
    tac_dim_info info = TAC_INIT(tac_dim_info);
    for (size_t i = 0; i < r->symbol_count; i++)
        if (dim == r->symbols[i])
            return symbols[i];
    if (!tac_graph_dim(r->g, dim, &info))
        return dim;
    tac_dim (*const operations[])(tac_graph *, tac_dim, tac_dim) = {
        [TAC_DIM_ADD] = tac_dim_add, [TAC_DIM_MUL] = tac_dim_mul, [TAC_DIM_DIV] = tac_dim_div,
        [TAC_DIM_MIN] = tac_dim_min, [TAC_DIM_MAX] = tac_dim_max,
    };
    return operations[info.kind](r->g, size_given(r, info.a, symbols),
                                 size_given(r, info.b, symbols));
}

int64_t largest(const random_graph *r, tac_dim dim)
{
    int64_t size = size_given(r, dim, r->limits);
    return size > 1 ? size : 1;
}

void fill_with_samples(test_random *random, const tac_tensor *t, int grain)
{
    for (int64_t i = 0, count = tensor_count(t); i < count; i++) {
        double number = (double)random_between(random, -8, 8);
        if (t->dtype == TAC_F32 || t->dtype == TAC_F16)
            number = grain == INEXACT ? 2 * random_float(random) : number / 4;
        else if (t->dtype == TAC_BOOL)
            number = number > 0;
        else if (random_between(random, 0, 15) == 0)
            number = (double)random_between(random, INT32_MIN, INT32_MAX);
        tensor_set(t, i, number);
    }
}

sample moved(tac_value value, sample a)
{
    return (sample){value, a.bound, a.error, a.grain};
}

sample mixed(tac_value value, sample a, sample b)
{
    return (sample){value, fmax(a.bound, b.bound), fmax(a.error, b.error),
                    a.grain > b.grain ? a.grain : b.grain};
}

sample computed(tac_value value, double bound, double error, int grain, double roundings)
{
    sample result = {value, bound, error, grain};
    if (!is_float(result))
        return (sample){.value = value};
    bool half = tac_dtype_of(value) == TAC_F16;
    if (error == 0 && grain <= 14 && ldexp(bound, grain) <= (half ? 0x1p11 : 0x1p24))
        return result;
    /* f16 rounds at most a few times in an operator, whose inner steps are in f32. */
    result.error += fmax(bound, 0x1p-10) * (roundings * 0x1p-23 + (half ? 0x1p-9 : 0));
    result.grain = INEXACT;
    return result;
}

static int pick_grain(random_graph *r)
{
    return r->uses_every_bit && !one_in(r, 4) ? INEXACT : 2;
}

static sample fresh(tac_value value, int grain)
{
    sample x = {value, 2, 0, grain};
    return is_float(x) ? x : (sample){.value = value};
}

sample new_constant(random_graph *r, tac_dtype dtype, tac_shape shape)
{
    tac_shape fixed = shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (!tac_dim_is_fixed(shape.dims[axis]))
            fixed.dims[axis] = 1;
    guarded_tensor data = guarded_new(dtype, fixed, NULL);
    int grain = pick_grain(r);
    fill_with_samples(&r->random, &data.tensor, grain);
    tac_value constant = tac_constant(r->g, data.tensor);
    guarded_free(&data);
    return fresh(tac_broadcast(constant, shape), grain);
}

sample new_input(random_graph *r, tac_dtype dtype, tac_shape shape)
{
    if (r->input_count == MAX_PORTS)
        return new_constant(r, dtype, shape);
    char name[32];
    snprintf(name, sizeof name, "in%zu", r->input_count);
    return r->inputs[r->input_count++] = fresh(tac_input(r->g, name, dtype, shape), pick_grain(r));
}

sample any_of_shape(random_graph *r, tac_dtype dtype, tac_shape shape)
{
    for (size_t i = r->sample_count; i-- > 0;) {
        tac_shape own = tac_shape_of(r->samples[i].value);
        if (tac_dtype_of(r->samples[i].value) == dtype && own.rank == shape.rank &&
            memcmp(own.dims, shape.dims, (size_t)shape.rank * sizeof(tac_dim)) == 0 && one_in(r, 2))
            return r->samples[i];
    }
    return one_in(r, 2) ? new_constant(r, dtype, shape) : new_input(r, dtype, shape);
}

sample partner_of(random_graph *r, sample x, tac_dtype dtype)
{
    tac_shape whole = tac_shape_of(x.value), shape = {0};
    if (one_in(r, 2))
        return any_of_shape(r, dtype, whole);
    for (int axis = (int)pick(r, 0, whole.rank); axis < whole.rank; axis++)
        shape.dims[shape.rank++] = one_in(r, 2) ? 1 : whole.dims[axis];
    return any_of_shape(r, dtype, shape);
}

static tac_dim new_symbol(random_graph *r, int64_t limit)
{
    tac_dim symbol =
        tac_dim_new(r->g, r->symbol_count ? "m" : "n", one_in(r, 3) ? TAC_ANY : TAC_UPTO(limit));
    r->limits[r->symbol_count] = limit;
    return r->symbols[r->symbol_count++] = symbol;
}

static tac_shape first_shape(random_graph *r)
{
    tac_shape shape = {.rank = (int32_t)(one_in(r, 8) ? pick(r, 0, TAC_MAX_RANK) : pick(r, 1, 4))};
    int64_t room = r->most_elements / 2, longest = r->most_elements == LARGE_GRAPH ? 90 : 9;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        int64_t size = pick(r, 1, shape.rank > 4 ? 3 : one_in(r, 3) ? 8 * longest : longest);
        size = size > room ? room : size;
        room /= size;
        shape.dims[axis] = one_in(r, 60) ? 0 : size;
        if (r->symbol_count < MAX_SYMBOLS && one_in(r, 6))
            shape.dims[axis] = new_symbol(r, size);
    }
    return shape;
}

/* With channels and positions enough for the kernels that image networks use. */
static tac_shape feature_map_shape(random_graph *r)
{
    tac_shape shape = TAC_SHAPE(1, 0, 0, 0);
    shape.dims[1] = r->is_quantized ? pick(r, 2, 40) : pick(r, 16, 24);
    shape.dims[2] = pick(r, 4, 8);
    shape.dims[3] = pick(r, 12, 18);
    for (int axis = 2; axis < shape.rank; axis++)
        if (one_in(r, 3))
            shape.dims[axis] = new_symbol(r, shape.dims[axis]);
    return shape;
}

/* Whether more can be built on it, and still be quick to evaluate and worth comparing. */
static bool is_usable(const random_graph *r, sample x)
{
    int64_t count = 1;
    for (int axis = 0; axis < rank_of(x); axis++)
        count *= largest(r, tac_dim_of(x.value, axis));
    return count <= r->most_elements && x.error < 0.02;
}

void add_output(random_graph *r, sample x)
{
    char name[32];
    snprintf(name, sizeof name, "out%zu", r->output_count);
    tac_output(name, x.value);
    r->outputs[r->output_count++] = x;
}

static sample tamed(sample x)
{
    if (x.bound <= 16)
        return x;
    tac_value within = tac_clip(x.value, tac_scalar(x.value, -8), tac_scalar(x.value, 8));
    return (sample){within, 8, x.error, x.grain};
}

/* x as it was a call ago, or the extreme of it so far. An update must not disturb what this call
 * reads of the state, even where it reads other elements than it writes. */
static sample random_memory(random_graph *r, sample x)
{
    tac_shape shape = tac_shape_of(x.value);
    for (int axis = 0; axis < shape.rank; axis++)
        if (!tac_dim_is_fixed(shape.dims[axis]))
            return x;
    if (r->state_count == MAX_STATES)
        return x;
    char name[32];
    snprintf(name, sizeof name, "state%zu", r->state_count);
    tac_dtype dtype = tac_dtype_of(x.value);
    sample initial = new_constant(r, dtype, shape);
    random_state *made = &r->states[r->state_count++];
    *made = (random_state){initial.value, x.value, tac_graph_port_count(r->g, TAC_PORT_INPUT)};
    tac_value state =
        r->states_are_ports ? tac_input(r->g, name, dtype, shape) : tac_state(name, initial.value);
    if (one_in(r, 2)) {
        tac_value past = one_in(r, 2) ? state : tac_reverse(state, TAC_ALL_AXES);
        made->next = (dtype == TAC_BOOL ? tac_xor : tac_max)(past, x.value);
    }
    if (!r->states_are_ports)
        tac_state_update(state, made->next);
    return mixed(one_in(r, 4) ? made->next : state, initial, x);
}

static random_operator *pick_operator(random_graph *r, bool is_network)
{
    static random_operator *const operators[] = {
        random_smooth,      random_smooth,      random_jump,       random_arithmetic,
        random_arithmetic,  random_arithmetic,  random_integer_op, random_choice,
        random_cast,        random_quantized,   random_reshape,    random_reshape,
        random_transpose,   random_transpose,   random_slice,      random_slice,
        random_slice,       random_spread,      random_concat,     random_concat,
        random_pad,         random_assign,      random_gather,     random_scatter,
        random_reduce,      random_scan,        random_rank,       random_normalize,
        random_dft,         random_matmul,      random_matmul,     random_conv,
        random_conv,        random_conv,        random_pool,       random_recurrent,
        random_resize,      random_memory,      random_memory,     random_against_edge,
        random_top_softmax, random_top_softmax, random_depthwise,  random_attention,
        random_attention,
    };
    static random_operator *const layers[] = {
        random_3x3_conv, random_3x3_conv, random_3x3_conv, random_depthwise,  random_depthwise,
        random_smooth,   random_smooth,   random_jump,     random_arithmetic, random_top_softmax,
    };
    static random_operator *const on_codes[] = {
        random_conv, random_conv,       random_3x3_conv, random_depthwise, random_matmul,
        random_pool, random_arithmetic, random_concat,   random_smooth,    random_resize,
    };
    if (r->is_quantized && !one_in(r, 3))
        return on_codes[pick(r, 0, sizeof on_codes / sizeof *on_codes - 1)];
    if (is_network && !r->is_quantized && !one_in(r, 5))
        return layers[pick(r, 0, sizeof layers / sizeof *layers - 1)];
    return operators[pick(r, 0, sizeof operators / sizeof *operators - 1)];
}

static void build(random_graph *r)
{
    r->is_quantized = one_in(r, 5);
    bool is_network = one_in(r, r->is_quantized ? 2 : 6);
    r->most_elements = one_in(r, 40) && !is_network ? LARGE_GRAPH : MOST_ELEMENTS;
    r->uses_every_bit = one_in(r, 3);
    tac_shape shape = is_network ? feature_map_shape(r) : first_shape(r);
    r->samples[0] = new_input(r, is_network || r->is_quantized ? TAC_F32 : pick_dtype(r), shape);
    if (r->is_quantized)
        r->samples[0] = random_quantized(r, r->samples[0]);
    r->sample_count = 1;

    for (int64_t left = pick(r, 1, is_network ? 8 : 24); left > 0; left--) {
        size_t last = r->sample_count - 1;
        size_t from = one_in(r, 5) ? (size_t)pick(r, 0, (int64_t)last) : last;
        if (from != last && one_in(r, 2))
            add_output(r, r->samples[last]);
        sample x = tamed(r->samples[from]);
        sample y = pick_operator(r, is_network)(r, x);
        if (r->is_quantized && y.value.id != x.value.id && !one_in(r, 8))
            y = random_quantized(r, y);
        if (tac_graph_error(r->g, NULL) != TAC_OK)
            return;
        if (!is_usable(r, y))
            add_output(r, y);
        else if (y.value.id != x.value.id)
            r->samples[r->sample_count++] = y;
    }
    add_output(r, r->samples[r->sample_count - 1]);
    if (one_in(r, 3))
        add_output(r, r->samples[pick(r, 0, (int64_t)r->sample_count - 1)]);
}

void random_graph_build(random_graph *r, uint64_t seed)
{
    *r = (random_graph){.g = tac_graph_new(), .random = {seed}};
    build(r);
}

void random_graph_build_stateless(random_graph *r, uint64_t seed)
{
    *r = (random_graph){.g = tac_graph_new(), .random = {seed}, .states_are_ports = true};
    build(r);
    for (size_t i = 0; i < r->state_count; i++) {
        char name[32];
        snprintf(name, sizeof name, "next%zu", i);
        tac_output(name, r->states[i].next);
    }
}
