#include "realtime/calls.h"
#include "support/parts.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Around each vector width, and some that are far from any. */
static const int64_t sizes[] = {INT64_MAX, 1, 17, 0, 7, 64, 33, 3, 16, 63, 8, 100, 15};
enum { SIZE_COUNT = sizeof sizes / sizeof *sizes, PLACEMENTS = 3, STREAM_LAPS = 4 };
enum { PART_CYCLES = 500 };

static tac_shape with_size(tac_shape shape, int64_t size)
{
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t bound = TAC_UPTO(0) - shape.dims[axis];
        if (shape.dims[axis] < 0)
            shape.dims[axis] = size < bound ? size : bound;
    }
    return shape;
}

/* SLEEF's sine reads a table only for a large argument. */
static float test_value(test_random *random)
{
    static const float extremes[] = {1e30F, -1e9F, FLT_MAX, 1e-40F, 0, INFINITY, NAN, 200};
    uint64_t choice = random_bits(random) % 128;
    return choice < sizeof extremes / sizeof *extremes ? extremes[choice] : random_float(random);
}

static void fill(guarded_pages r, tac_dtype dtype)
{
    test_random random = {1};
    for (char *at = r.begin; at < r.end; at += tac_dtype_size(dtype)) {
        if (dtype == TAC_F32) {
            *(float *)at = test_value(&random);
        } else if (dtype == TAC_F16) {
            *(uint16_t *)at = tac_f16_from_f32(test_value(&random));
        } else {
            uint64_t bits = random_bits(&random);
            bits = bits % 4 ? bits >> 61 : bits; /* Most are valid as indices. */
            memcpy(at, &bits, tac_dtype_size(dtype));
        }
    }
}

static guarded_pages new_region(tac_dtype dtype, tac_shape shape, bool is_output)
{
    size_t bytes = 2 * tac_dtype_size(dtype);
    for (int axis = 0; axis < shape.rank; axis++)
        bytes *= (size_t)shape.dims[axis];
    guarded_pages r = pages_new(bytes);
    fill(r, dtype);
    if (!is_output)
        pages_make_read_only(r);
    return r;
}

bool prepare_calls(calls *c, const tac_context *ctx)
{
    tac_stream_info stream = TAC_INIT(tac_stream_info);
    *c = (calls){
        .count = tac_argument_count(ctx),
        .output_count = tac_output_count(ctx),
        .rounds = PLACEMENTS,
        .streams = tac_stream_query(ctx, 0, &stream) == TAC_OK,
    };
    for (size_t i = 0; i < c->count; i++) {
        if (i == MOST_ARGUMENTS)
            return false;
        c->declared[i] = tac_argument_shape(ctx, i);
        c->args[i].dtype = tac_argument_dtype(ctx, i);
        for (int axis = 0; axis < c->declared[i].rank; axis++) {
            if (c->declared[i].dims[axis] == TAC_ANY)
                return false;
            if (c->declared[i].dims[axis] < 0)
                c->rounds = (size_t)SIZE_COUNT * PLACEMENTS * (c->streams ? STREAM_LAPS : 1);
        }
        c->regions[i] =
            new_region(c->args[i].dtype, with_size(c->declared[i], INT64_MAX), i < c->output_count);
    }
    return true;
}

/* Packed against the end, packed against the beginning, or at every other element up to the end. */
static void place(tac_tensor *arg, guarded_pages r, tac_shape shape, size_t placement)
{
    int64_t gap = placement == 2 ? 2 : 1, span = gap;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        arg->strides[axis] = span;
        span *= shape.dims[axis];
    }
    span -= span ? gap - 1 : 0;
    arg->shape = shape;
    arg->has_strides = gap > 1;
    arg->data = placement == 1 ? r.begin : r.end - span * (int64_t)tac_dtype_size(arg->dtype);
}

tac_status make_call(calls *c, tac_context *ctx, size_t round) TAC_RT
{
    tac_shape shapes[MOST_ARGUMENTS];
    for (size_t i = c->output_count; i < c->count; i++)
        shapes[i] = with_size(c->declared[i], sizes[round % SIZE_COUNT]);
    tac_status status = tac_output_shapes(ctx, shapes + c->output_count, c->count - c->output_count,
                                          shapes, c->output_count);
    if (status != TAC_OK)
        return round > 0 && status == TAC_ERR_SHAPE ? TAC_OK : status;
    for (size_t i = 0; i < c->count; i++)
        place(&c->args[i], c->regions[i], shapes[i], round % PLACEMENTS);
    return round % 2 ? execute_in_parts(ctx, c->args, c->count, PART_CYCLES)
                     : tac_execute(ctx, c->args, c->count);
}
