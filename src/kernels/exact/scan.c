/* Running totals along one axis. Floats are carried in double. A task is a few neighbouring lines,
 * which advance one after another if each lies together in memory, and otherwise side by side. */
#include "kernels/exact/wide.h"
#include "kernels/loops.h"

enum { RESULT, X };
enum { SHORT_LINE = 8 };

typedef union total {
    int64_t integer;
    double real;
} total;

/* Replaces values by the totals after them. With a `spread` of 0 all go into one total, and with 1
 * each has its own. */
TAC_INLINE void accumulate(int64_t *restrict values, int64_t count, total *restrict totals,
                           int spread, tac_op combine, tac_dtype dtype)
{
    for (int64_t i = 0; i < count; i++) {
        total *t = &totals[i * spread];
        if (tac_is_float(dtype)) {
            t->real = tac_combine_reals(combine, t->real, tac_wide_to_real(values[i], dtype));
            values[i] = tac_wide_from_real(t->real, dtype);
        } else {
            values[i] = t->integer = tac_combine_integers(combine, t->integer, values[i], dtype);
        }
    }
}

/* A strip of elements: where it starts in each operand, and how it steps. */
typedef struct strip {
    int64_t at[2], strides[2], count;
} strip;

/* `fresh` says how many of the strip's first elements begin a line. */
TAC_INLINE void scan_strip(const tac_step *step, const tac_worker *worker, strip t, total *totals,
                           int spread, int64_t fresh)
{
    const tac_view *result = &step->operands[RESULT], *x = &step->operands[X];
    tac_op combine = ((const tac_reduce_attrs *)step->params)->combine;
    int64_t values[TAC_WIDE_STRIP];
    tac_read_wide(values, tac_data(worker, x) + t.at[X] * x->item, t.strides[X], t.count, x->dtype);
    for (int64_t i = 0; i < fresh; i++)
        totals[i] = tac_is_float(x->dtype) ? (total){.real = tac_wide_to_real(values[i], x->dtype)}
                                           : (total){.integer = values[i]};
    if (combine == TAC_OP_ADD && x->dtype == TAC_F32)
        accumulate(values + fresh, t.count - fresh, totals, spread, TAC_OP_ADD, TAC_F32);
    else if (combine == TAC_OP_ADD && x->dtype == TAC_F64)
        accumulate(values + fresh, t.count - fresh, totals, spread, TAC_OP_ADD, TAC_F64);
    else
        accumulate(values + fresh, t.count - fresh, totals, spread, combine, x->dtype);
    tac_write_wide(tac_data(worker, result) + t.at[RESULT] * x->item, t.strides[RESULT], values,
                   t.count, x->dtype);
}

static void bind_scan(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_reduce_attrs *params = step->params;
    tac_stretches *lines = tac_plan_of(step);
    tac_plan_loops(&lines->loops, step->operands, 2, ~params->axes);
    call->tasks = tac_cut_stretches(lines, TAC_WIDE_STRIP);
    call->cost = 3 * tac_count_axes(step->operands, 0, step->operands->rank);
}

static void run_scan(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_stretches *lines = tac_plan_of(step);
    int axis = __builtin_ctz(((const tac_reduce_attrs *)step->params)->axes);
    int64_t length = step->operands[X].dims[axis];
    const int64_t along[] = {step->operands[RESULT].strides[axis], step->operands[X].strides[axis]};
    const int64_t across[] = {tac_stretch_stride(lines, RESULT), tac_stretch_stride(lines, X)};
    for (int64_t task = begin; task < end; task++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0},
                width = tac_locate_stretch(lines, task, offsets);
        total totals[TAC_WIDE_STRIP] = {{0}};
        bool side_by_side = width >= SHORT_LINE && (tac_abs64(along[X]) > 1 || length < SHORT_LINE);
        for (int64_t i = 0; side_by_side && i < length; i++) {
            strip t = {{offsets[RESULT] + i * along[RESULT], offsets[X] + i * along[X]},
                       {across[RESULT], across[X]},
                       width};
            scan_strip(step, worker, t, totals, 1, i == 0 ? width : 0);
        }
        for (int64_t line = 0; !side_by_side && line < width; line++) {
            for (int64_t i = 0; i < length; i += TAC_WIDE_STRIP) {
                strip t = {{offsets[RESULT] + line * across[RESULT] + i * along[RESULT],
                            offsets[X] + line * across[X] + i * along[X]},
                           {along[RESULT], along[X]},
                           tac_min64(TAC_WIDE_STRIP, length - i)};
                scan_strip(step, worker, t, totals, 0, i == 0);
            }
        }
    }
}

TAC_SCALAR_KERNEL(scan, .plan_bytes = sizeof(tac_stretches), .bind = bind_scan,
                  .variants = TAC_ONE_VARIANT(run_scan));
