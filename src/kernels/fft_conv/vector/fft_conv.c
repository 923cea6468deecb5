/* The jobs that fft_conv.h describes. Blocks lie at fixed places in the signal, so a stream gives
 * the same bits however its calls fall. */
#include "kernels/fft_conv/vector/transform.h"
#include "kernels/loops.h"

enum { WHOLE, STREAM };

typedef struct bank {
    const tac_fft_conv_params *params;
    const float *spectra;
    float *memory;
    const float *x;
    float *y;
    const int64_t *x_strides, *y_strides;
} bank;

/* One level's work during a block, on the two before it and for the one after. */
typedef struct job {
    const bank *bank;
    const tac_partition_level *level;
    int64_t block;
} job;

TAC_INLINE float *ring_at(const bank *b, int64_t input, int64_t frame)
{
    int64_t ring = b->params->ring;
    return b->memory + TAC_BANK_RINGS + input * ring + (frame & (ring - 1));
}

TAC_INLINE float *output_at(const bank *b, const tac_partition_level *level, int64_t output,
                            int64_t frame)
{
    return b->memory + level->output + output * 2 * level->size + (frame & (2 * level->size - 1));
}

TAC_INLINE cvec *sums_of(const job *j, int64_t output)
{
    return (cvec *)(j->bank->memory + j->level->sums + output * 2 * j->level->size);
}

/* The inputs' spectra are [strip][input][slot][STRIP]. Older ones are in later slots, in a ring. */
TAC_INLINE int64_t newest_slot(const job *j)
{
    return j->level->partitions - 1 - j->block % j->level->partitions;
}

/* Each stage does the range of its units that it is given. These are tiles, input by input. */
static void transform_inputs(const job *j, int64_t begin, int64_t end)
{
    const bank *b = j->bank;
    const tac_partition_level *level = j->level;
    int64_t tiles = tiles_of(level), slots = level->partitions, now = j->block * level->size;
    cvec *history = (cvec *)(b->memory + level->history) + newest_slot(j) * STRIP;
    for (int64_t input = begin < tiles ? 0 : begin / tiles; input * tiles < end; input++) {
        transform t = {(const cvec *)b->params->twiddles, level, sums_of(j, 0),
                       ring_at(b, input, now - 2 * level->size),
                       ring_at(b, input, now - level->size)};
        TAC_ISA(tac_transform_tiles)(
            &t, history + input * slots * STRIP, b->params->problem.inputs * slots * STRIP,
            tac_max64(begin - input * tiles, 0), tac_min64(end - input * tiles, tiles));
    }
}

TAC_INLINE void sum_strip(cvec *sums, const cvec *filter, const cvec *history, int64_t inputs,
                          int64_t slots, int64_t newest)
{
    cvec total[STRIP];
    TAC_UNROLLED(i, STRIP)
        total[i] = (cvec){vec_zero(), vec_zero()};
    for (int64_t input = 0; input < inputs; input++, history += slots * STRIP) {
        const cvec *x = history + newest * STRIP;
        for (const cvec *last = filter + slots * STRIP; filter < last; filter += STRIP) {
            TAC_UNROLLED(i, STRIP) {
                vec re = vec_in_register(x[i].re), im = vec_in_register(x[i].im);
                vec w_re = vec_in_register(filter[i].re), w_im = vec_in_register(filter[i].im);
                total[i].re = vec_fma(-im, w_im, vec_fma(re, w_re, total[i].re));
                total[i].im = vec_fma(im, w_re, vec_fma(re, w_im, total[i].im));
            }
            x = x + STRIP == history + slots * STRIP ? history : x + STRIP;
        }
    }
    TAC_UNROLLED(i, STRIP)
        sums[i] = total[i];
}

TAC_INLINE int64_t strips_of(const tac_partition_level *level)
{
    return level->size / VEC_LANES / STRIP;
}

/* The units are strips, output by output. */
static void sum_products(const job *j, int64_t begin, int64_t end)
{
    const bank *b = j->bank;
    const tac_partition_level *level = j->level;
    int64_t inputs = b->params->problem.inputs, slots = level->partitions, newest = newest_slot(j);
    int64_t pitch = inputs * slots * STRIP, last_strip = strips_of(level) - 1;
    const cvec *filter = (const cvec *)(b->spectra + level->spectra);
    const cvec *history = (const cvec *)(b->memory + level->history);
    cvec *sums = sums_of(j, 0);
    for (int64_t strip = begin; strip < end; strip++)
        sum_strip(sums + strip * STRIP, filter + strip * pitch,
                  history + (strip & last_strip) * pitch, inputs, slots, newest);
}

/* The units are tiles, output by output. */
static void invert_sums(const job *j, int64_t begin, int64_t end)
{
    const bank *b = j->bank;
    const tac_partition_level *level = j->level;
    int64_t tiles = tiles_of(level), next = (j->block + 1) * level->size;
    for (int64_t output = begin < tiles ? 0 : begin / tiles; output * tiles < end; output++) {
        transform t = {(const cvec *)b->params->twiddles, level, sums_of(j, output), NULL,
                       output_at(b, level, output, next)};
        TAC_ISA(tac_invert_tiles)(&t, tac_max64(begin - output * tiles, 0),
                                  tac_min64(end - output * tiles, tiles));
    }
}

/* The units that are due at a frame, of a stage that lasts from one frame to another. */
TAC_INLINE int64_t due(int64_t units, int64_t start, int64_t stop, int64_t frame)
{
    return frame >= stop ? units : frame <= start ? 0 : units * (frame - start) / (stop - start);
}

/* Does what falls due between two frames of the job's block. */
static void advance(const job *j, int64_t from, int64_t to)
{
    const tac_fft_conv_problem *p = &j->bank->params->problem;
    const tac_partition_level *level = j->level;
    int64_t first = level->forward_end, second = level->products_end, last = level->size;
    int64_t forward = p->inputs * tiles_of(level), products = p->outputs * strips_of(level),
            inverse = p->outputs * tiles_of(level);
    if (from < first)
        transform_inputs(j, due(forward, 0, first, from), due(forward, 0, first, to));
    if (from < second && to >= first)
        sum_products(j, due(products, first, second, from), due(products, first, second, to));
    if (to >= second)
        invert_sums(j, due(inverse, second, last, from), due(inverse, second, last, to));
}

/* These move `count` frames that lie in one block, from or to frame `at` of the operand. */
static void take_frames(const bank *b, int64_t frame, int64_t at, int64_t count)
{
    for (int64_t input = 0; input < b->params->problem.inputs; input++)
        tac_copy_row((char *)ring_at(b, input, frame), 1,
                     (const char *)(b->x + input * b->x_strides[1] + at * b->x_strides[2]),
                     b->x_strides[2], count, sizeof(float));
}

static void give_frames(const bank *b, int64_t frame, int64_t at, int64_t count)
{
    const tac_fft_conv_params *params = b->params;
    int levels = params->level_count;
    int64_t stride = b->y_strides[2];
    for (int64_t output = 0; output < params->problem.outputs; output++) {
        float *y = b->y + output * b->y_strides[1] + at * stride;
        const float *parts[TAC_MOST_PARTITION_LEVELS];
        for (int l = 0; l < levels; l++)
            parts[l] = output_at(b, &params->levels[l], output, frame);
        for (int64_t i = 0; i < count; i += VEC_LANES) {
            vec sum = vec_zero();
            for (int l = 0; l < levels; l++)
                sum += vec_load(parts[l] + i);
            vec_store_strided(y + i * stride, stride, sum, tac_min64(count - i, VEC_LANES));
        }
    }
}

static bank bank_of(const tac_step *step, const tac_worker *worker, int64_t task, float *memory)
{
    const tac_fft_conv_params *params = step->params;
    const tac_fft_conv_problem *p = &params->problem;
    const tac_view *x = &step->operands[TAC_FFT_CONV_X], *y = &step->operands[TAC_FFT_CONV_RESULT];
    int64_t group = tac_take_digit(&task, p->groups);
    return (bank){
        params,
        (const float *)tac_data_at(worker, &step->operands[TAC_FFT_CONV_SPECTRA],
                                   group * params->group_floats),
        memory,
        (const float *)tac_data_at(worker, x,
                                   task * x->strides[0] + group * p->inputs * x->strides[1]),
        (float *)tac_data_at(worker, y, task * y->strides[0] + group * p->outputs * y->strides[1]),
        x->strides,
        y->strides};
}

static void play(const bank *b, int64_t length)
{
    const tac_fft_conv_params *params = b->params;
    int64_t frame;
    memcpy(&frame, b->memory, sizeof frame);
    for (int64_t at = 0, count; at < length; at += count, frame += count) {
        count = tac_min64(length - at, TAC_LEAST_PARTITION - frame % TAC_LEAST_PARTITION);
        take_frames(b, frame, at, count);
        give_frames(b, frame, at, count);
        for (int l = 0; l < params->level_count; l++) {
            const tac_partition_level *level = &params->levels[l];
            int64_t from = frame & (level->size - 1);
            advance(&(job){b, level, frame >> __builtin_ctzll((uint64_t)level->size)}, from,
                    from + count);
        }
    }
    memcpy(b->memory, &frame, sizeof frame);
}

static void run_stream(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_fft_conv_params *params = step->params;
    float *state = (float *)tac_data(worker, &step->operands[TAC_FFT_CONV_STATE]);
    for (int64_t task = begin; task < end; task++) {
        bank b = bank_of(step, worker, task, state + task * params->bank_floats);
        play(&b, step->length_axis == 2 ? *step->length : step->operands->dims[2]);
    }
}

/* Fills a block of the rings from frame `at` of x on, which has zeros on either side. */
static void take_block(const bank *b, int64_t block, int64_t at, int64_t x_length)
{
    int64_t size = b->params->levels->size;
    int64_t first = tac_max64(at, 0), count = tac_min64(at + size, x_length) - first;
    for (int64_t input = 0; count < size && input < b->params->problem.inputs; input++)
        memset(ring_at(b, input, block * size), 0, (size_t)size * sizeof(float));
    if (count > 0)
        take_frames(b, block * size + first - at, first, count);
}

/* The blocks before the result's first only fill the history. */
static void convolve(const bank *b, int64_t length, int64_t x_length, int64_t offset)
{
    const tac_partition_level *level = b->params->levels;
    int64_t size = level->size, history = b->params->bank_floats - level->history;
    int64_t lead_in = tac_clamp64(-tac_floor_div(-offset, size), 0, level->partitions - 1);
    memset(b->memory + level->history, 0, (size_t)history * sizeof(float));
    take_block(b, 0, offset - (lead_in + 1) * size, x_length);
    job j = {b, level, 2};
    for (int64_t at = -lead_in * size; at < length; at += size, j.block++) {
        take_block(b, j.block - 1, offset + at, x_length);
        if (at < 0) {
            transform_inputs(&j, 0, b->params->problem.inputs * tiles_of(level));
            continue;
        }
        advance(&j, 0, size);
        give_frames(b, (j.block + 1) * size, at, tac_min64(length - at, size));
    }
}

static void run_whole(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    for (int64_t task = begin; task < end; task++) {
        bank b = bank_of(step, worker, task, (float *)worker->scratch);
        convolve(&b, step->operands[TAC_FFT_CONV_RESULT].dims[2],
                 step->operands[TAC_FFT_CONV_X].dims[2], step->sizes[0]);
    }
}

static int64_t fft_conv_scratch(const tac_step *step) TAC_RT
{
    const tac_fft_conv_params *params = step->params;
    return params->problem.streams ? 0 : tac_times(params->bank_floats, sizeof(float));
}

static void bind_fft_conv(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_fft_conv_problem *p = &((const tac_fft_conv_params *)step->params)->problem;
    call->variant = p->streams ? STREAM : WHOLE;
    call->tasks = step->operands->dims[0] * p->groups;
    call->cost = tac_times(call->cost, 10 + 10 * p->inputs);
    call->any_length = p->streams && step->length_axis == 2;
}

TAC_VECTOR_KERNEL(fft_conv, .scratch_bytes = fft_conv_scratch, .bind = bind_fft_conv,
                  .variants = TAC_VARIANTS({"whole", run_whole}, {"stream", run_stream}));
