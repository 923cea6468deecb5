/* Finds the centre and spread of a bundle of lines, then scales it into the epilogue by parts. */
#include "kernels/reduce/vector/fold.h"

#include <math.h>

typedef struct normalize_plan {
    tac_fold_plan fold;
    tac_loops within; /* A line's axes, over x and then the epilogue's operands. */
    int gain, offset; /* By rows: those operands' places in the loops, or 0 for none. */
} normalize_plan;

enum { BY_BUNDLES, BY_ROWS };
enum { LONGEST_ROW = 8192 }; /* That f32 sums well enough. */

/* A line's mean is its centre plus its correction. */
typedef struct statistics {
    float centres[TAC_FOLD_WIDTH], corrections[TAC_FOLD_WIDTH], scales[TAC_FOLD_WIDTH];
} statistics;

/* Which way the lines of a bundle lie in a plane. */
typedef enum arrangement { LINE_PER_ROW, LINE_PER_COLUMN, ONE_LINE } arrangement;

/* A plane of each operand, x first. */
typedef struct plane_set {
    arrangement arrangement;
    int64_t rows, columns, first_line;
    tac_plane planes[TAC_MAP_MAX_OPERANDS + 1];
} plane_set;

static const tac_view *operand_at(const tac_step *step, int i)
{
    return &step->operands[i == 0 ? step->operand_count - 1 : i - 1];
}

/* Whether all lines are contiguous f32, and the epilogue is at most a gain and an offset. */
static bool goes_by_rows(const tac_step *step, normalize_plan *plan)
{
    const tac_map_program *program = ((const tac_normalize_params *)step->params)->epilogue;
    const tac_map_instruction *in = program->code;
    bool plain = plan->within.levels == 1 && plan->fold.length <= LONGEST_ROW &&
                 program->result_count == 1 && program->constant_count == 0 &&
                 in->opcode == TAC_MAP_LOAD && in->slot == program->operand_count;
    for (int i = 0; i < step->operand_count; i++)
        plain &= operand_at(step, i)->dtype == TAC_F32 && plan->within.strides[i][0] == 1;
    in++;
    plan->offset = in->opcode == TAC_MAP_MULTIPLY_ADD ? in->other + 1 : 0;
    plan->gain = in->opcode == TAC_OP_MUL || plan->offset ? (in++)->slot + 1 : 0;
    return plain && plan->gain < step->operand_count && plan->offset < step->operand_count &&
           in->opcode == TAC_MAP_STORE && in->slot == 0;
}

static void bind_normalize(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_normalize_params *params = step->params;
    normalize_plan *plan = tac_plan_of(step);
    tac_view views[TAC_MAP_MAX_OPERANDS + 1];
    for (int i = 0; i < step->operand_count; i++)
        views[i] = *operand_at(step, i);
    call->tasks = TAC_ISA(tac_plan_fold)(&plan->fold, views, step->operand_count, params->axes);
    tac_plan_loops(&plan->within, views, step->operand_count, params->axes);
    call->cost = tac_count_axes(step->operands, 0, step->operands->rank);
    call->variant = goes_by_rows(step, plan) ? BY_ROWS : BY_BUNDLES;
}

/* Whether a line lies so far from zero, for its spread, that the rounding of its mean would show.
 */
static bool is_nearly_flat(double centre, double variance)
{
    return centre * centre > 64 * variance;
}

/* Deviations from a close centre are exact, so their mean is what the centre missed. */
static void correct_centres(const tac_fold_plan *fold, tac_fold_job job, double *variances,
                            statistics *s)
{
    double totals[TAC_FOLD_WIDTH];
    job.kind = TAC_FOLD_DEVIATIONS;
    TAC_ISA(tac_fold)(fold, &job, totals);
    for (int64_t line = 0; line < job.width; line++) {
        if (!is_nearly_flat(s->centres[line], variances[line]))
            continue;
        double missed = totals[line] / (double)fold->length,
               rest = variances[line] - missed * missed;
        s->corrections[line] = (float)missed;
        variances[line] = rest > 0 ? rest : 0;
    }
}

static void measure(const tac_step *step, const char *x, int64_t width, statistics *s)
{
    const tac_normalize_params *params = step->params;
    const tac_fold_plan *fold = &((const normalize_plan *)tac_plan_of(step))->fold;
    tac_fold_job job = {TAC_FOLD_SUM, x, width, 0, fold->length, s->centres};
    double totals[TAC_FOLD_WIDTH], share = 1 / (double)fold->length;
    for (int64_t line = 0; line < width; line += VEC_LANES) {
        vec_store(s->centres + line, vec_zero());
        vec_store(s->corrections + line, vec_zero());
        vec_store(s->scales + line, vec_zero());
    }
    if (params->center) {
        TAC_ISA(tac_fold)(fold, &job, totals);
        for (int64_t line = 0; line < width; line++)
            s->centres[line] = (float)(totals[line] * share);
    }
    job.kind = TAC_FOLD_SQUARES;
    TAC_ISA(tac_fold)(fold, &job, totals);
    bool any_flat = false;
    for (int64_t line = 0; line < width; line++) {
        totals[line] *= share;
        any_flat |= is_nearly_flat(s->centres[line], totals[line]);
    }
    if (any_flat)
        correct_centres(fold, job, totals, s);
    for (int64_t line = 0; line < width; line++)
        s->scales[line] = (float)(totals[line] + params->epsilon);
    for (int64_t line = 0; line < width; line += VEC_LANES)
        vec_store(s->scales + line, 1 / vec_sqrt(vec_load(s->scales + line)));
}

/* Fills `workspace`, whose rows are packed, from a plane of x whose first line is `line`. */
static void scale(float *workspace, const tac_plane *x, int64_t rows, int64_t columns,
                  arrangement a, const statistics *s, int64_t line)
{
    tac_float_rows from = tac_floats_of(x, rows, columns, workspace);
    for (int64_t row = 0; row < rows; row++, line += a == LINE_PER_ROW) {
        vec centre = vec_splat(s->centres[line]), factor = vec_splat(s->scales[line]);
        vec correction = vec_splat(s->corrections[line]);
        for (int64_t i = 0; i < columns; i += VEC_LANES) {
            if (a == LINE_PER_COLUMN) {
                centre = vec_load(s->centres + i);
                correction = vec_load(s->corrections + i);
                factor = vec_load(s->scales + i);
            }
            vec value = vec_load_up_to(from.first + row * from.pitch + i, columns - i) - centre;
            vec_store_up_to(workspace + row * columns + i, (value - correction) * factor,
                            columns - i);
        }
    }
}

static void finish_planes(const tac_step *step, tac_worker *worker, const plane_set *r,
                          const statistics *s)
{
    const tac_normalize_params *params = step->params;
    float *workspace = (float *)worker->scratch + tac_map_scratch_floats(params->epilogue);
    int hosted = step->operand_count - 1;
    int64_t most_rows = r->rows == 1 ? 1 : tac_max64(TAC_WORKSPACE_FLOATS / r->columns, 1);
    for (int64_t row = 0; row < r->rows; row += most_rows) {
        for (int64_t column = 0; column < r->columns; column += TAC_WORKSPACE_FLOATS) {
            int64_t rows = tac_min64(most_rows, r->rows - row);
            int64_t columns = tac_min64(TAC_WORKSPACE_FLOATS, r->columns - column);
            tac_plane x = tac_plane_from(r->planes[0], row, column),
                      planes[TAC_MAP_MAX_OPERANDS + 1];
            scale(workspace, &x, rows, columns, r->arrangement, s,
                  r->arrangement == LINE_PER_ROW ? row : r->first_line);
            for (int i = 0; i < hosted; i++)
                planes[i] = tac_plane_from(r->planes[i + 1], row, column);
            planes[hosted] = (tac_plane){(char *)workspace, columns, 1, TAC_F32};
            tac_map_plane(params->epilogue, planes, rows, columns, worker);
        }
    }
}

/* Goes through a bundle by planes, of its lines and their innermost level, or else of one line's
 * two innermost levels. */
static void finish_bundle(const tac_step *step, tac_worker *worker, const int64_t *offsets,
                          int64_t width, const statistics *s)
{
    const normalize_plan *plan = tac_plan_of(step);
    const tac_loops *within = &plan->within;
    plane_set r;
    r.arrangement = plan->fold.across    ? LINE_PER_COLUMN
                    : within->levels > 1 ? ONE_LINE
                                         : LINE_PER_ROW;
    bool across = r.arrangement == LINE_PER_COLUMN, alone = r.arrangement == ONE_LINE;
    r.rows = across ? within->sizes[0] : alone ? within->sizes[1] : width;
    r.columns = across ? width : within->sizes[0];

    int64_t plane_count = tac_loop_count(within, 1 + alone);
    for (r.first_line = 0; r.first_line < (alone ? width : 1); r.first_line++) {
        for (int64_t n = 0; n < plane_count; n++) {
            int64_t outer[TAC_MAX_LOOP_OPERANDS] = {0};
            tac_loop_offsets(within, 1 + alone, n, outer);
            for (int i = 0; i < within->operand_count; i++) {
                const tac_view *view = operand_at(step, i);
                const int64_t *strides = within->strides[i];
                int64_t apart = tac_stretch_stride(&plan->fold.lines, i);
                int64_t at = offsets[i] + outer[i] + r.first_line * apart;
                r.planes[i] = (tac_plane){tac_data_at(worker, view, at),
                                          across  ? strides[0]
                                          : alone ? strides[1]
                                                  : apart,
                                          across ? apart : strides[0], view->dtype};
            }
            finish_planes(step, worker, &r, s);
        }
    }
}

static void run_normalize(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end)
    TAC_RT
{
    const normalize_plan *plan = tac_plan_of(step);
    const tac_view *x = operand_at(step, 0);
    for (int64_t task = begin; task < end; task++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0};
        int64_t width = tac_locate_stretch(&plan->fold.lines, task, offsets);
        statistics s;
        measure(step, tac_data_at(worker, x, offsets[0]), width, &s);
        finish_bundle(step, worker, offsets, width, &s);
    }
}

/* The sums of a row's deviations from `centre`, and of their squares. */
TAC_INLINE void sum_deviations(const float *x, int64_t length, float centre, float *sum,
                               float *squares)
{
    vec sums[2] = {0}, powers[2] = {0};
    int64_t at = 0;
    for (; at + 2 * VEC_LANES <= length; at += 2 * VEC_LANES) {
        TAC_UNROLLED(i, 2) {
            vec deviation = vec_load(x + at + i * VEC_LANES) - centre;
            sums[i] += deviation;
            powers[i] = vec_fma(deviation, deviation, powers[i]);
        }
    }
    for (; at < length; at += VEC_LANES) {
        vec deviation =
            vec_keep_first(vec_load_up_to(x + at, length - at) - centre, length - at, vec_zero());
        sums[0] += deviation;
        powers[0] = vec_fma(deviation, deviation, powers[0]);
    }
    *sum = vec_sum(sums[0] + sums[1]);
    *squares = vec_sum(powers[0] + powers[1]);
}

/* Most rows lie about zero, and one pass measures them. For the others, each further pass takes the
 * last one's mean as its centre. */
static void measure_row(const tac_normalize_params *params, const float *x, int64_t length,
                        statistics *s, int64_t line)
{
    float centre = 0, mean = 0, variance = 0, share = 1 / (float)length;
    for (int pass = 0; pass < 3; pass++) {
        float sum, squares;
        centre += mean;
        sum_deviations(x, length, centre, &sum, &squares);
        mean = params->center ? sum * share : 0;
        variance = squares * share - mean * mean;
        if (mean * mean <= variance / 4 && variance < INFINITY)
            break;
    }
    s->centres[line] = centre;
    s->corrections[line] = mean;
    s->scales[line] = 1 / sqrtf((variance < 0 ? 0 : variance) + params->epsilon);
}

TAC_INLINE vec scaled_vector(const float *x, const float *gain, const float *offset, int64_t at,
                             int64_t left, const vec *numbers)
{
    vec y = (vec_load_up_to(x + at, left) - numbers[0] - numbers[1]) * numbers[2];
    if (offset)
        return vec_fma(y, vec_load_up_to(gain + at, left), vec_load_up_to(offset + at, left));
    return gain ? y * vec_load_up_to(gain + at, left) : y;
}

static void run_rows(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const normalize_plan *plan = tac_plan_of(step);
    const int places[] = {0, 1, plan->gain, plan->offset};
    const int64_t length = plan->fold.length;
    for (int64_t task = begin; task < end; task++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0}, pitches[4];
        int64_t width = tac_locate_stretch(&plan->fold.lines, task, offsets);
        float *rows[4];
        for (int i = 0; i < 4; i++) {
            rows[i] = (float *)tac_data_at(worker, operand_at(step, places[i]), offsets[places[i]]);
            pitches[i] = tac_stretch_stride(&plan->fold.lines, places[i]);
        }
        statistics s;
        for (int64_t line = 0; line < width; line++)
            measure_row(step->params, rows[0] + line * pitches[0], length, &s, line);
        for (int64_t line = 0; line < width; line++) {
            const vec numbers[] = {vec_splat(s.centres[line]), vec_splat(s.corrections[line]),
                                   vec_splat(s.scales[line])};
            const float *x = rows[0] + line * pitches[0];
            const float *gain = plan->gain ? rows[2] + line * pitches[2] : NULL;
            const float *offset = plan->offset ? rows[3] + line * pitches[3] : NULL;
            float *y = rows[1] + line * pitches[1];
            int64_t at = 0;
            for (; at + VEC_LANES <= length; at += VEC_LANES)
                vec_store(y + at, scaled_vector(x, gain, offset, at, VEC_LANES, numbers));
            if (at < length)
                vec_store_first(y + at, scaled_vector(x, gain, offset, at, length - at, numbers),
                                length - at);
        }
    }
}

static int64_t normalize_scratch_bytes(const tac_step *step) TAC_RT
{
    const tac_normalize_params *params = step->params;
    int64_t floats =
        tac_min64(tac_count_axes(step->operands, 0, step->operands->rank), TAC_WORKSPACE_FLOATS);
    return (tac_map_scratch_floats(params->epilogue) + floats) * (int64_t)sizeof(float);
}

TAC_VECTOR_KERNEL(
    normalize, .plan_bytes = sizeof(normalize_plan), .scratch_bytes = normalize_scratch_bytes,
    .bind = bind_normalize,
    .variants = TAC_VARIANTS([BY_BUNDLES] = {"bundles", run_normalize}, [BY_ROWS] = {"rows",
                                                                                     run_rows}));
