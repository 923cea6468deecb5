/* The product kernel of integer.h. */
#include "kernels/integer/vector/stage.h"
#include "kernels/integer/vector/winograd.h"
#include "kernels/map/vector/planes.h"

enum { Z, Y, X };

#define FORMAT ((tac_dot_format){VEC_LANES, DOT_DEPTH, PANEL_CHANNELS, DOT_IS_SIGNED})

typedef struct task {
    const tac_step *step;
    const tac_integer_params *params;
    const tac_integer_plan *plan;
    const tac_worker *worker;
    const tac_view *sources;

    /* The band. */
    int64_t group, outer;
    int64_t first[TAC_CONV_WINDOW_AXES], counts[TAC_CONV_WINDOW_AXES], positions;
    const char *weights;
    tac_plane results[TAC_MAP_MAX_OPERANDS]; /* Its first row of positions, by channels. */

    /* The block, within the group. */
    int64_t channel, channels;
    const float *scale, *bias;
    tac_plane sums;     /* By Winograd's method. */
    const char *inputs; /* For the tiles; NULL until a depthwise layer needs a band. */

    tac_stager stager;
    tac_panel_job job;
} task;

/* Of the band's place along the axes before the window's. */
static int64_t outer_offset(const task *t, const tac_view *view)
{
    int64_t offset = 0, index = t->outer;
    for (int axis = view->rank - TAC_CONV_WINDOW_AXES - 1; axis > 0; axis--)
        offset += tac_take_digit(&index, t->step->operands->dims[axis]) * view->strides[axis];
    return offset;
}

static TAC_NOINLINE char *band_of(const task *t, const tac_view *view, int64_t channel)
{
    int64_t offset = outer_offset(t, view) + channel * view->strides[0];
    for (int w = Z; w <= X; w++)
        offset += t->first[w] * tac_window_stride(view, w);
    return tac_data_at(t->worker, view, offset);
}

static void find_band(task *t, int64_t band)
{
    const tac_integer_plan *plan = t->plan;
    for (int w = X; w >= Z; w--) {
        t->first[w] = tac_take_digit(&band, plan->axes[w].bands) * plan->axes[w].band;
        t->counts[w] = tac_min64(plan->axes[w].band, plan->axes[w].outputs - t->first[w]);
    }
    t->group = tac_take_digit(&band, t->params->groups);
    t->outer = band;
    t->positions = t->counts[Y] * t->counts[X];
    for (int i = 0; i < tac_result_operands(t->params); i++) {
        const tac_view *view = &t->step->operands[i];
        t->results[i] = (tac_plane){band_of(t, view, t->group * plan->channels),
                                    tac_window_stride(view, X), view->strides[0], view->dtype};
    }
    if (t->params->kind != TAC_CONV_MAX_POOL)
        t->weights = band_of(t, &t->sources[TAC_INTEGER_WEIGHTS], 0);
}

/* The first input along each axis, which may be padding, for the band's outputs from this row. */
static void find_first_inputs(const task *t, int64_t row, int64_t *first)
{
    for (int w = Z; w <= X; w++)
        first[w] =
            (t->first[w] + (w == Y ? row : 0)) * t->params->window.stride[w] - t->step->sizes[w];
}

static void select_inputs(task *t, int64_t channel, int64_t channels)
{
    const tac_view *input = t->sources;
    t->stager.data =
        tac_data_at(t->worker, input, outer_offset(t, input) + channel * input->strides[0]);
    t->stager.channels = channels;
    t->inputs = NULL;
}

static void stage(task *t)
{
    const tac_integer_plan *plan = t->plan;
    int64_t first[TAC_CONV_WINDOW_AXES];
    find_first_inputs(t, 0, first);
    if (plan->reads_in_place) {
        t->inputs = t->stager.data;
        for (int w = Z; w <= X; w++)
            t->inputs += first[w] * plan->axes[w].input_stride;
        return;
    }
    int64_t counts[TAC_CONV_WINDOW_AXES];
    for (int w = Z; w <= X; w++)
        counts[w] = t->counts[w] + (t->params->winograd && w != Z ? t->counts[w] % 2 : 0);
    t->inputs = t->worker->scratch + plan->band_at;
    tac_stage_band(t->worker->scratch + plan->band_at, &t->stager, plan, first, counts);
#ifdef DOT_SUITS_WINOGRAD
    if (t->params->winograd)
        tac_transform_patches(t->worker->scratch, plan, counts[Y], counts[X]);
#endif
}

/* Gives the words of the chunk that begins at this row. */
static const char *interleave(task *t, int64_t row)
{
    const tac_integer_plan *plan = t->plan;
    const tac_band_axis *y = &plan->axes[Y];
    char *words = t->worker->scratch + plan->words_at;
    int64_t first[TAC_CONV_WINDOW_AXES], rows = tac_min64(plan->chunk_rows, t->counts[Y] - row);
    find_first_inputs(t, row, first);
    if (tac_interleave_input(words, &t->stager, plan, &t->params->window, first, rows,
                             t->counts[X]))
        return words;
    if (!t->inputs)
        stage(t);
    tac_interleave_band(words, t->inputs + row * y->stride * y->pitch, plan, rows);
    return words;
}

/* For weights that have zero points. */
static void sum_inputs(task *t)
{
    tac_panel_job ones = {.plan = t->plan,
                          .inputs = t->inputs,
                          .offsets = t->plan->offsets,
                          .panel = t->weights,
                          .result = TAC_I32,
                          .to = t->worker->scratch + t->plan->sums_at,
                          .pitch = sizeof(uvec)};
    tac_sum_panel(&ones, t->positions, 1, TAC_TILES_DENSE);
}

/* The block's part of a vector, times a factor, in whole vectors: where it lies, or in `spare`. */
static const float *by_channel(const task *t, const tac_view *vector, float factor, float *spare)
{
    int64_t stride = vector->dims[0] > 1 ? vector->strides[0] : 0;
    int64_t first = t->group * t->plan->channels + t->channel;
    tac_plane from = {tac_data_at(t->worker, vector, first * stride), 0, stride, TAC_F32};
    const float *floats = (const float *)from.data;
    if (stride != 0 && (stride != 1 || t->channels % VEC_LANES != 0)) {
        vec_store(spare + (t->channels - 1) / VEC_LANES * VEC_LANES, vec_zero());
        tac_read_plane(spare, 0, &from, 1, t->channels);
        floats = spare;
    }
    if (stride != 0 && factor == 1)
        return floats;
    for (int64_t c = 0; c < t->channels; c += VEC_LANES)
        vec_store(spare + c, (stride == 0 ? vec_splat(*floats) : vec_load(floats + c)) * factor);
    return spare;
}

/* Of the block's channel. */
static const char *panel_at(const task *t, int64_t channel)
{
    int64_t before = VEC_LANES + t->group * tac_round_up(t->plan->channels, VEC_LANES) + t->channel;
    return t->weights + (before + channel) * t->plan->channel_bytes;
}

#ifdef DOT_SUITS_WINOGRAD
/* The first chunk of a block sums it all. */
static void take_patches(task *t, const tac_plane *to, int64_t first, int64_t count)
{
    if (first == 0)
        t->sums = tac_sum_patches(t->worker->scratch, t->plan, panel_at(t, 0), t->job.zero,
                                  t->counts, t->channels);
    tac_plane sums = tac_plane_from(t->sums, first, 0);
    t->job.scale = t->scale;
    t->job.bias = t->bias;
    if (tac_is_byte(to->dtype))
        tac_encode_sums(&t->job, to, sums, count, t->channels);
    else if (to->dtype == TAC_F32)
        tac_float_sums(&t->job, to, sums, count, t->channels);
    else
        tac_copy_plane(to, &sums, count, t->channels);
}
#endif

static void sum_panels(task *t, const tac_plane *to, int64_t first, int64_t count)
{
    const tac_integer_plan *plan = t->plan;
    bool depthwise = t->params->kind == TAC_CONV_DEPTHWISE;
    int64_t item = tac_item_size(to->dtype);
    const char *inputs = depthwise ? interleave(t, first / t->counts[X]) : t->inputs;
    tac_panel_job *job = &t->job;
    job->offsets = plan->offsets + first;
    job->pitch = to->row_stride * item;
    if (t->params->asymmetric)
        job->input_sums = (const uvec *)(t->worker->scratch + plan->sums_at) + first;
    for (int64_t c = 0; c < t->channels; c += PANEL_CHANNELS) {
        job->inputs = inputs + (depthwise ? 4 * c : 0);
        job->panel = panel_at(t, c);
        job->scale = t->scale + c;
        job->bias = t->bias + c;
        job->to = to->data + c * item;
        tac_sum_panel(job, count,
                      tac_min64(tac_ceil_div(t->channels - c, VEC_LANES), PANEL_VECTORS),
                      depthwise ? TAC_TILES_DEPTHWISE : TAC_TILES_DENSE);
    }
}

static void take_maxima(const task *t, const tac_plane *to, int64_t first, int64_t count)
{
    const int64_t *runs = t->plan->runs, taps = t->plan->run_count, pitch = to->row_stride;
    const int32_t *offsets = t->plan->offsets + first;
    const bvec flip = bvec_splat(t->stager.flip);
    for (int64_t c = 0; c < t->channels; c += BVEC_BYTES) {
        const int64_t some = tac_min64(t->channels - c, BVEC_BYTES);
        const char *band = t->inputs + c;
        char *place = to->data + c;
        for (int64_t i = 0; i < count; i++, place += pitch) {
            bvec most = {0};
            for (int64_t tap = 0; tap < taps; tap++)
                most = bvec_max(most, bvec_load(band + offsets[i] + runs[tap]));
            bvec_store_first(place, most ^ flip, some);
        }
    }
}

/* Computes the block at some of the band's positions, in whole vectors of channels. */
static void compute(task *t, const tac_plane *to, int64_t first, int64_t count)
{
    if (t->params->kind == TAC_CONV_MAX_POOL)
        take_maxima(t, to, first, count);
#ifdef DOT_SUITS_WINOGRAD
    else if (t->params->winograd)
        take_patches(t, to, first, count);
#endif
    else
        sum_panels(t, to, first, count);
    if (t->params->table)
        tac_look_up_codes(to->data, to->data, count * to->row_stride, t->params->table);
}

/* Takes results from scratch to their places, through the epilogue if there is one. */
static void deliver(const task *t, tac_plane made, int64_t first, int64_t count)
{
    int operands = tac_result_operands(t->params);
    int64_t width = t->plan->evenly_spaced ? t->positions : t->counts[X];
    for (int64_t some; count > 0; first += some, count -= some) {
        int64_t row = first, column = tac_take_digit(&row, width);
        some = tac_min64(count, width - column);
        tac_plane planes[TAC_MAP_MAX_OPERANDS + 1];
        for (int i = 0; i < operands; i++) {
            const tac_view *view = &t->step->operands[i];
            planes[i] = tac_plane_from(t->results[i], column, t->channel);
            planes[i].data += row * tac_window_stride(view, Y) * view->item;
        }
        planes[operands] = made;
        if (t->params->epilogue)
            tac_map_plane(t->params->epilogue, planes, some, t->channels, t->worker);
        else
            tac_copy_plane(planes, &made, some, t->channels);
        made = tac_plane_from(made, some, 0);
    }
}

static void run_block(task *t)
{
    const tac_integer_params *params = t->params;
    const tac_integer_plan *plan = t->plan;
    char *scratch = t->worker->scratch + plan->chunk_at;
    if (params->kind != TAC_CONV_MAX_POOL) {
        float *spare = (float *)scratch - 2 * TAC_MOST_BLOCK_CHANNELS;
        t->scale = by_channel(t, &t->sources[TAC_INTEGER_SCALE],
                              params->dynamic ? t->stager.scale : 1, spare);
        t->bias = by_channel(t, &t->sources[TAC_INTEGER_BIAS], 1, spare + TAC_MOST_BLOCK_CHANNELS);
    }
    tac_plane place = tac_plane_from(t->results[0], 0, t->channel);
    tac_plane waiting = {scratch, tac_round_up(t->channels, VEC_LANES), 1, params->result};
    bool in_place = plan->writes_in_place && t->channels % VEC_LANES == 0 &&
                    (!params->table || place.row_stride == t->channels);
    int64_t chunk =
        in_place ? t->positions : 4 * TAC_CHUNK_POSITIONS / tac_item_size(params->result);
    if (params->kind == TAC_CONV_DEPTHWISE)
        chunk = plan->chunk_rows * t->counts[X];
    for (int64_t first = 0; first < t->positions; first += chunk) {
        int64_t count = tac_min64(t->positions - first, chunk);
        tac_plane to = in_place ? tac_plane_from(place, first, 0) : waiting;
        compute(t, &to, first, count);
        if (!in_place)
            deliver(t, waiting, first, count);
    }
}

/* A pool's band is unsigned, so that its padding is 0. A product's padding is its zero point. */
static void describe_input(task *t)
{
    const tac_view *input = t->sources, *zero = &t->sources[TAC_INTEGER_X_ZERO];
    tac_stager *s = &t->stager;
    *s = (tac_stager){.channel_stride = input->strides[0],
                      .quantizes = input->dtype == TAC_F32,
                      .flip = tac_sign_flip(input->dtype)};
    if (t->params->kind == TAC_CONV_MAX_POOL)
        return;
    const uint8_t staged_flip = DOT_IS_SIGNED ? 0x80 : 0;
    if (t->params->finds_range) {
        tac_dynamic_range range = tac_find_range(input, t->worker);
        s->scale = range.scale;
        s->zero = range.zero;
    } else {
        s->scale = *(const float *)tac_data(t->worker, &t->sources[TAC_INTEGER_X_SCALE]);
        s->zero = *(const uint8_t *)tac_data(t->worker, zero) ^ tac_sign_flip(zero->dtype);
    }
    s->is_in_range = t->params->dynamic && s->scale > 0x1p-60F && s->scale < 0x1p60F;
    s->steps_for_nan = (float)(tac_sign_flip(zero->dtype) - s->zero);
    s->flip ^= staged_flip;
    s->padding = s->zero ^ staged_flip;
    t->job.zero = s->zero - staged_flip;
}

/* The blocks of a dense band share its staging. */
static void run_tasks(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_integer_params *params = step->params;
    const tac_integer_plan *plan = tac_plan_of(step);
    task t = {.step = step,
              .params = params,
              .plan = plan,
              .worker = worker,
              .sources = step->operands + tac_result_operands(params),
              .job = {tac_encoder_of(params->codes, tac_sign_flip(params->result)), .plan = plan,
                      .result = params->result, .least = params->least,
                      .greatest = params->greatest}};
    describe_input(&t);

    for (int64_t index = begin; index < end; index++) {
        int64_t band = index;
        t.channel = tac_take_digit(&band, plan->blocks) * plan->block;
        t.channels = tac_min64(plan->block, plan->channels - t.channel);
        bool is_new = index == begin || t.channel == 0;
        if (is_new)
            find_band(&t, band);
        if (params->kind != TAC_CONV_DENSE)
            select_inputs(&t, t.channel, t.channels);
        else if (is_new)
            select_inputs(&t, t.group * plan->input_channels, plan->input_channels);
        if (!t.inputs && params->kind != TAC_CONV_DEPTHWISE)
            stage(&t);
        if (is_new && params->asymmetric)
            sum_inputs(&t);
        run_block(&t);
    }
}

static int64_t scratch_bytes(const tac_step *step) TAC_RT
{
    return tac_integer_scratch_bytes(step, FORMAT);
}

static void bind_product(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    tac_bind_integer(step, call, FORMAT);
}

static void run_pack(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    (void)begin, (void)end;
    tac_pack_integers(step, worker, FORMAT);
}

static const tac_variant variants[TAC_BY_WINOGRAD + 2] = {
    [TAC_CONV_DENSE] = {"dense", run_tasks},
    [TAC_CONV_DEPTHWISE] = {"depthwise", run_tasks},
    [TAC_CONV_MAX_POOL] = {"maxima", run_tasks},
#ifdef DOT_SUITS_WINOGRAD
    [TAC_BY_WINOGRAD] = {"winograd", run_tasks},
#endif
};

TAC_VECTOR_KERNEL(integer_product, .plan_bytes = sizeof(tac_integer_plan),
                  .plan_tail_bytes = tac_integer_tail_bytes, .scratch_bytes = scratch_bytes,
                  .bind = bind_product, .variants = variants);
TAC_VECTOR_KERNEL(integer_pack, .variants = TAC_ONE_VARIANT(run_pack));
