/* Takes each signal to and from the complex FFT. A task is one signal. The loops here are plain
 * ones that the compiler vectorises. */
#include "kernels/dft/vector/fft.h"
#include "kernels/reduce/vector/lines.h"

enum { RESULT, X };

typedef struct workspace {
    tac_split_complex signal, other;
    float *pairs; /* The memory of `other`, as real and imaginary parts in turn. */
    cvec *tables[2];
} workspace;

static tac_split_complex exchanged(tac_split_complex z)
{
    return (tac_split_complex){z.im, z.re};
}

static void multiply(tac_split_complex z, tac_split_complex factors, int64_t count)
{
    for (int64_t i = 0; i < count; i += VEC_LANES)
        cvec_store(z, i, cvec_mul(cvec_load(z, i), cvec_load(factors, i)));
}

static void transform(const tac_dft_params *params, const workspace *w)
{
    const tac_fft *fft = &params->fft;
    tac_split_complex z = params->inverse ? exchanged(w->signal) : w->signal;
    if (!params->chirp.re) {
        TAC_ISA(tac_run_fft)(fft, z, w->tables[0], w->tables[1]);
        return;
    }
    int64_t points = params->points, padded = fft->rows.length * fft->columns.length;
    multiply(z, params->chirp, points);
    memset(z.re + points, 0, (size_t)(padded - points) * sizeof(float));
    memset(z.im + points, 0, (size_t)(padded - points) * sizeof(float));
    TAC_ISA(tac_run_fft)(fft, z, w->tables[0], w->tables[1]);
    multiply(z, params->chirp_spectrum, padded);
    TAC_ISA(tac_run_fft)(fft, exchanged(z), w->tables[0], w->tables[1]);
    multiply(z, params->chirp, points);
}

static void split_pairs(float *restrict re, float *restrict im, const float *restrict pairs,
                        int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        re[i] = pairs[2 * i];
        im[i] = pairs[2 * i + 1];
    }
}

static void join_pairs(float *restrict pairs, const float *restrict re, const float *restrict im,
                       int64_t count, float scale)
{
    for (int64_t i = 0; i < count; i++) {
        pairs[2 * i] = re[i] * scale;
        pairs[2 * i + 1] = im[i] * scale;
    }
}

/* From the spectrum z of a real signal's even and odd samples, taken as one complex signal, to
 * twice the signal's own, and with `sign` negative the other way. Both have bins 0 to `half`. */
static void untangle(float *restrict re, float *restrict im, tac_split_complex z,
                     tac_split_complex turns, int64_t half, float sign)
{
    for (int64_t k = 0; k <= half; k++) {
        float sum_re = z.re[k] + z.re[half - k], sum_im = z.im[k] - z.im[half - k];
        float odd_re = z.im[k] + z.im[half - k], odd_im = z.re[half - k] - z.re[k];
        float turn_re = turns.re[k] * sign, turn_im = turns.im[k];
        re[k] = sum_re + (odd_re * turn_re - odd_im * turn_im);
        im[k] = sum_im + (odd_re * turn_im + odd_im * turn_re);
    }
}

/* Rows are points, and columns their one or two parts. */
typedef struct signal_plane {
    tac_plane plane;
    int64_t count, parts;
} signal_plane;

static bool is_packed(const signal_plane *s)
{
    return s->plane.dtype == TAC_F32 && s->plane.row_stride == s->parts &&
           (s->parts == 1 || s->plane.column_stride == 1);
}

static const float *read_packed(const signal_plane *x, float *buffer)
{
    if (is_packed(x))
        return (const float *)x->plane.data;
    tac_read_plane(buffer, x->parts, &x->plane, x->count, x->parts);
    return buffer;
}

static void read_complex(tac_split_complex z, const signal_plane *x, float *buffer)
{
    const float *values = read_packed(x, buffer);
    if (x->parts == 2) {
        split_pairs(z.re, z.im, values, x->count);
    } else {
        memcpy(z.re, values, (size_t)x->count * sizeof(float));
        memset(z.im, 0, (size_t)x->count * sizeof(float));
    }
}

/* Writes the first `pairs` points of z as the result's numbers, in turn. */
static void write_pairs(const signal_plane *to, tac_split_complex z, int64_t pairs, float scale,
                        float *buffer)
{
    join_pairs(is_packed(to) ? (float *)to->plane.data : buffer, z.re, z.im, pairs, scale);
    if (!is_packed(to))
        tac_write_plane(&to->plane, buffer, to->parts, to->count, to->parts);
}

static void real_forward(const tac_dft_params *params, const workspace *w, const signal_plane *x,
                         const signal_plane *result)
{
    int64_t half = params->points;
    split_pairs(w->signal.re, w->signal.im, read_packed(x, w->pairs), half);
    transform(params, w);
    w->signal.re[half] = w->signal.re[0];
    w->signal.im[half] = w->signal.im[0];
    untangle(w->other.re, w->other.im, w->signal, params->half_turns, half, 1);
    write_pairs(result, w->other, half + 1, 0.5F, w->signal.re);
}

static void real_inverse(const tac_dft_params *params, const workspace *w, const signal_plane *x,
                         const signal_plane *result)
{
    int64_t half = params->points;
    read_complex(w->other, x, w->signal.re);
    w->other.im[0] = w->other.im[half] = 0;
    untangle(w->signal.re, w->signal.im, w->other, params->half_turns, half, -1);
    transform(params, w);
    write_pairs(result, w->signal, half, 1 / (float)params->length, w->pairs);
}

static void complex_transform(const tac_dft_params *params, const workspace *w,
                              const signal_plane *x, const signal_plane *result)
{
    tac_split_complex z = w->signal;
    read_complex(z, x, w->pairs);
    for (int64_t k = x->count; k < params->length; k++) { /* The other side of a spectrum. */
        z.re[k] = z.re[params->length - k];
        z.im[k] = -z.im[params->length - k];
    }
    transform(params, w);
    float scale = params->inverse ? 1 / (float)params->length : 1;
    if (result->parts == 2) {
        write_pairs(result, z, result->count, scale, w->pairs);
        return;
    }
    for (int64_t i = 0; i < result->count; i++)
        z.re[i] *= scale;
    tac_write_plane(&result->plane, z.re, 1, result->count, 1);
}

static void bind_dft(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_dft_params *params = step->params;
    tac_plan_loops(tac_plan_of(step), step->operands, 2, (1U << (step->operands->rank - 2)) - 1);
    call->tasks = tac_loop_count(tac_plan_of(step), 0);
    call->cost = call->tasks * params->table_floats * 32 / VEC_LANES;
}

static signal_plane locate(const tac_worker *worker, const tac_view *view, int64_t offset)
{
    int axis = view->rank - 2;
    return (signal_plane){{tac_data_at(worker, view, offset), view->strides[axis],
                           view->strides[axis + 1], view->dtype},
                          view->dims[axis],
                          view->dims[axis + 1]};
}

static void run_dft(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_dft_params *params = step->params;
    int64_t size = params->signal_floats;
    float *first = (float *)worker->scratch, *second = first + size, *tables = second + size;
    workspace w = {{first, first + size / 2},
                   {second, second + size / 2},
                   second,
                   {(cvec *)tables, (cvec *)(tables + params->table_floats)}};
    for (int64_t task = begin; task < end; task++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0};
        tac_loop_offsets(tac_plan_of(step), 0, task, offsets);
        signal_plane x = locate(worker, &step->operands[X], offsets[X]);
        signal_plane result = locate(worker, &step->operands[RESULT], offsets[RESULT]);
        if (!params->half_turns.re)
            complex_transform(params, &w, &x, &result);
        else if (params->inverse)
            real_inverse(params, &w, &x, &result);
        else
            real_forward(params, &w, &x, &result);
    }
}

static int64_t dft_scratch_bytes(const tac_step *step) TAC_RT
{
    const tac_dft_params *params = step->params;
    return 2 * (params->signal_floats + params->table_floats) * (int64_t)sizeof(float);
}

TAC_VECTOR_KERNEL(dft, .plan_bytes = sizeof(tac_loops), .scratch_bytes = dft_scratch_bytes,
                  .bind = bind_dft, .variants = TAC_ONE_VARIANT(run_dft));
