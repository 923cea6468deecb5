/* Running totals along one axis. Floats are carried in double. A task is a few neighbouring lines,
 * which advance a tile at a time, so that strided ones share their cache lines. */
#include "kernels/axes.h"
#include "kernels/runs.h"
#include "kernels/table.h"
#include "kernels/wide.h"

enum { LINES = 16 };

typedef union total {
    int64_t integer;
    double real;
} total;

static void scan_tile(int64_t *values, int64_t count, total *carried, bool is_first, tac_op combine,
                      tac_dtype dtype)
{
    if (tac_is_float(dtype)) {
        double sum = is_first ? tac_wide_to_float(values[0], dtype) : carried->real;
        for (int64_t i = is_first; i < count; i++) {
            sum = tac_combine_reals(combine, sum, tac_wide_to_float(values[i], dtype));
            values[i] = tac_wide_from_float((float)sum, dtype);
        }
        carried->real = sum;
    } else {
        int64_t sum = is_first ? values[0] : carried->integer;
        for (int64_t i = is_first; i < count; i++)
            values[i] = sum = tac_combine_integers(combine, sum, values[i], dtype);
        carried->integer = sum;
    }
}

static void prepare_scan(tac_step *step) TAC_RT
{
    const tac_reduce_params *params = step->params;
    tac_runs *lines = step->plan;
    tac_plan_loops(&lines->loops, step->operands, 2, ~params->axes);
    step->tasks = tac_cut_runs(lines, LINES);
    step->cost = 6 * tac_count_axes(step->operands, 0, step->operands->rank);
}

static void run_scan(const tac_step *step, tac_frame *frame, int64_t begin, int64_t end) TAC_RT
{
    const tac_reduce_params *params = step->params;
    const tac_runs *lines = step->plan;
    const tac_view *result = &step->operands[0], *x = &step->operands[1];
    int axis = __builtin_ctz(params->axes);
    for (int64_t task = begin; task < end; task++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0}, width = tac_locate_run(lines, task, offsets);
        total totals[LINES] = {{0}};
        for (int64_t start = 0; start < x->dims[axis]; start += TAC_WIDE_TILE) {
            int64_t count = tac_min64(TAC_WIDE_TILE, x->dims[axis] - start);
            for (int64_t line = 0; line < width; line++) {
                int64_t values[TAC_WIDE_TILE];
                int64_t to =
                    offsets[0] + line * tac_run_stride(lines, 0) + start * result->strides[axis];
                int64_t from =
                    offsets[1] + line * tac_run_stride(lines, 1) + start * x->strides[axis];
                tac_read_wide(values, tac_data(frame, x) + from * x->item, x->strides[axis], count,
                              x->dtype);
                scan_tile(values, count, &totals[line], start == 0, params->combine, x->dtype);
                tac_write_wide(tac_data(frame, result) + to * x->item, result->strides[axis],
                               values, count, x->dtype);
            }
        }
    }
}

const tac_kernel tac_kernel_scan = {"scan", prepare_scan, run_scan, sizeof(tac_runs)};
