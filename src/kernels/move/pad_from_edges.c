/* Padding that is made of x's own elements. A task is a row of the result, which is a few evenly
 * spaced stretches of one row of x. The sizes are the counts before each axis. */
#include "kernels/loops.h"
#include "kernels/table.h"

typedef struct stretch {
    int64_t start, step, count;
} stretch;

/* What lies from position `at` onwards, along an axis that x fills from 0 up to `size`. */
static stretch stretch_from(tac_pad_mode rule, int64_t at, int64_t size)
{
    if (size == 1)
        return (stretch){0, 0, INT64_MAX};
    if (at >= 0 && at < size)
        return (stretch){at, 1, size - at};
    if (rule == TAC_PAD_EDGE)
        return at < 0 ? (stretch){0, 0, -at} : (stretch){size - 1, 0, INT64_MAX};

    int64_t period = rule == TAC_PAD_WRAP ? size : 2 * (size - (rule == TAC_PAD_REFLECT));
    int64_t phase = at - tac_floor_div(at, period) * period;
    if (phase < size)
        return (stretch){phase, 1, size - phase};
    return (stretch){period - phase - (rule == TAC_PAD_SYMMETRIC), -1, period - phase};
}

/* The plan is the axis that rows lie along. */
static void bind_pad(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_view *result = step->operands;
    int inner = 0;
    for (int axis = 1; axis < result->rank; axis++)
        if (result->dims[inner] == 1 ||
            (result->dims[axis] > 1 &&
             tac_abs64(result->strides[axis]) <= tac_abs64(result->strides[inner])))
            inner = axis;
    *(int *)tac_plan_of(step) = inner;
    int64_t elements = tac_count_axes(result, 0, result->rank);
    call->tasks = elements / result->dims[inner];
    call->cost = elements / 4 + 30 * call->tasks;
}

static void pad_row(const tac_step *step, const tac_worker *worker, int64_t row)
{
    const tac_view *result = &step->operands[0], *x = &step->operands[1];
    tac_pad_mode rule = *(const tac_pad_mode *)step->params;
    int inner = *(const int *)tac_plan_of(step);
    char *to = tac_data(worker, result);
    const char *from = tac_data(worker, x);
    for (int axis = result->rank - 1; axis >= 0; axis--) {
        if (axis == inner)
            continue;
        int64_t at = tac_take_digit(&row, result->dims[axis]);
        stretch s = stretch_from(rule, at - step->sizes[axis], x->dims[axis]);
        to += at * result->strides[axis] * x->item;
        from += s.start * x->strides[axis] * x->item;
    }

    int64_t to_stride = result->strides[inner], from_stride = x->strides[inner];
    for (int64_t at = 0, count; at < result->dims[inner]; at += count) {
        stretch s = stretch_from(rule, at - step->sizes[inner], x->dims[inner]);
        count = tac_min64(s.count, result->dims[inner] - at);
        tac_copy_row(to + at * to_stride * x->item, to_stride,
                     from + s.start * from_stride * x->item, s.step * from_stride, count, x->item);
    }
}

static void run_pad(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    /* Inference has checked that an axis with padding is not empty, so neither is x. */
    for (int64_t row = begin; row < end; row++)
        pad_row(step, worker, row);
}

TAC_SCALAR_KERNEL(pad_from_edges, .plan_bytes = sizeof(int), .bind = bind_pad,
                  .variants = TAC_ONE_VARIANT(run_pad));
