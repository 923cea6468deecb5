/* The indices of the first k elements of each line. A heap holds the best so far with the worst of
 * them on top, so the work is O(n log k), and vectors skip what cannot beat that one. */
#include "kernels/exact/wide.h"
#include "kernels/reduce/vector/lines.h"

enum { RESULT, X };
enum { SKIP = 4 * VEC_LANES, SHORT_LINE = 256 };

typedef struct candidate {
    uint64_t key; /* The least goes first. */
    int64_t index;
} candidate;

typedef struct heap {
    candidate *items;
    int64_t count, capacity;
    uint64_t flip; /* All ones where the greatest goes first. */
} heap;

TAC_INLINE bool goes_after(candidate a, candidate b)
{
    return (a.key > b.key) | ((a.key == b.key) & (a.index > b.index));
}

/* Puts `item` at `hole` or below it. */
static void sink(candidate *items, int64_t count, int64_t hole, candidate item)
{
    for (int64_t child; (child = 2 * hole + 1) < count; hole = child) {
        if (child + 1 < count)
            child += goes_after(items[child + 1], items[child]);
        if (!goes_after(items[child], item))
            break;
        items[hole] = items[child];
    }
    items[hole] = item;
}

/* `key` rises with the element. Indices must rise from call to call. */
TAC_INLINE void offer(heap *h, uint64_t key, int64_t index)
{
    candidate item = {key ^ h->flip, index};
    if (h->count == h->capacity) {
        if (item.key < h->items[0].key)
            sink(h->items, h->count, 0, item);
        return;
    }
    h->items[h->count++] = item;
    if (h->count == h->capacity)
        for (int64_t parent = h->count / 2 - 1; parent >= 0; parent--)
            sink(h->items, h->count, parent, h->items[parent]);
}

/* Adding 0 makes -0 into 0. */
TAC_INLINE uint64_t key_of(float x)
{
    uint32_t bits = tac_float_bits(x + 0.0F);
    return __builtin_isnan(x) ? INT32_MAX | 1U << 31 : bits >> 31 ? ~bits : bits | 1U << 31;
}

TAC_INLINE float value_of(uint64_t key)
{
    uint32_t bits = (uint32_t)key;
    return tac_bits_float(bits >> 31 ? bits & INT32_MAX : ~bits);
}

/* The lanes that may beat the worst of a full heap. A NaN on either side may. */
TAC_INLINE ivec may_enter(const heap *h, vec x)
{
    vec worst = vec_splat(value_of(h->items[0].key ^ h->flip));
    return h->flip ? ~(x <= worst) : ~(x >= worst);
}

static void offer_floats(heap *h, const float *x, int64_t first, int64_t count)
{
    int64_t at = 0;
    for (; at < count && h->count < h->capacity; at++)
        offer(h, key_of(x[at]), first + at);
    for (; at + SKIP <= count; at += SKIP) {
        ivec masks[SKIP / VEC_LANES], any = {0};
        TAC_UNROLLED(i, SKIP / VEC_LANES)
            any |= masks[i] = may_enter(h, vec_load(x + at + i * VEC_LANES));
        if (!vec_any(any))
            continue;
        uint64_t lanes = 0;
        TAC_UNROLLED(i, SKIP / VEC_LANES)
            lanes |= (uint64_t)vec_mask_bits(masks[i]) << i * VEC_LANES;
        for (; lanes; lanes &= lanes - 1) {
            int64_t i = at + __builtin_ctzll(lanes);
            offer(h, key_of(x[i]), first + i);
        }
    }
    for (; at < count; at++)
        offer(h, key_of(x[at]), first + at);
}

/* The same for an element that is too wide for f32. */
static uint64_t key_of_wide(int64_t x, tac_dtype dtype)
{
    const uint64_t bits = (uint64_t)x, sign = (uint64_t)1 << 63;
    if (dtype != TAC_F64)
        return dtype == TAC_U64 ? bits : bits ^ sign;
    double real = tac_bits_double(bits);
    return __builtin_isnan(real) ? UINT64_MAX : real < 0 ? ~bits : bits | sign;
}

static void offer_line(heap *h, const tac_plane *x, int64_t line, int64_t length, float *workspace)
{
    int64_t most = tac_fits_f32(x->dtype) ? TAC_WORKSPACE_FLOATS : TAC_WIDE_STRIP;
    for (int64_t start = 0; start < length; start += most) {
        tac_plane row = tac_column_of(x, line, start);
        int64_t count = tac_min64(most, length - start), values[TAC_WIDE_STRIP];
        if (tac_fits_f32(x->dtype)) {
            offer_floats(h, tac_floats_of(&row, 1, count, workspace).first, start, count);
            continue;
        }
        tac_read_wide(values, row.data, row.column_stride, count, row.dtype);
        for (int64_t i = 0; i < count; i++)
            offer(h, key_of_wide(values[i], row.dtype), start + i);
    }
}

/* Empties the heap, from the last place to the first. */
static void drain(heap *h, int32_t *to, int64_t stride)
{
    while (h->count > 0) {
        h->count--;
        to[h->count * stride] = (int32_t)h->items[0].index;
        sink(h->items, h->count, 0, h->items[h->count]);
    }
}

/* The row of the best element in each of a vector of columns. */
TAC_INLINE vec best_rows(const float *x, int64_t pitch, int64_t length, int64_t left,
                         bool ascending)
{
    vec best = vec_load_up_to(x, left), where = vec_zero(), row = vec_zero();
    for (int64_t i = 1; i < length; i++) {
        vec value = vec_load_up_to(x + i * pitch, left);
        vec low = ascending ? value : best, high = ascending ? best : value;
        ivec wins = ~(high <= low) & ~vec_is_nan(low);
        row += 1;
        best = vec_select(wins, value, best);
        where = vec_select(wins, row, where);
    }
    return where;
}

static void best_across(const tac_plane *result, const tac_plane *x, int64_t length, int64_t width,
                        bool ascending, float *workspace)
{
    tac_float_rows rows = tac_floats_of(x, length, width, workspace);
    for (int64_t line = 0; line < width; line += VEC_LANES) {
        int64_t left = tac_min64(width - line, VEC_LANES);
        vec where = ascending ? best_rows(rows.first + line, rows.pitch, length, left, true)
                              : best_rows(rows.first + line, rows.pitch, length, left, false);
        ivec indices = __builtin_convertvector(where, ivec);
        int32_t *to = (int32_t *)result->data + line * result->column_stride;
        if (left == VEC_LANES && result->column_stride == 1)
            memcpy(to, &indices, sizeof indices);
        else
            for (int64_t i = 0; i < left; i++)
                to[i * result->column_stride] = indices[i];
    }
}

static void bind_rank(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    int axis = ((const tac_rank_attrs *)step->params)->axis;
    tac_bundle_plan *plan = tac_plan_of(step);
    const tac_view *x = &step->operands[X];
    int64_t length = x->dims[axis], k = step->operands[RESULT].dims[axis];
    tac_plan_loops(&plan->lines.loops, step->operands, 2, ~(1U << axis));
    plan->across =
        k == 1 && tac_fits_f32(x->dtype) && length <= SHORT_LINE && plan->lines.loops.sizes[0] > 1;
    call->tasks =
        tac_cut_stretches(&plan->lines, plan->across ? tac_lines_in_workspace(length) : 1);
    call->cost =
        tac_loop_count(&plan->lines.loops, 0) * (length / 2 + (plan->across ? 0 : 200 * k));
}

static void run_rank(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_rank_attrs *params = step->params;
    const tac_bundle_plan *plan = tac_plan_of(step);
    int64_t length = step->operands[X].dims[params->axis];
    heap h = {.items = (candidate *)worker->scratch,
              .capacity = step->operands[RESULT].dims[params->axis],
              .flip = params->order == TAC_ASCENDING ? 0 : UINT64_MAX};
    float *workspace = (float *)(h.items + h.capacity);
    for (int64_t task = begin; task < end; task++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0},
                width = tac_locate_stretch(&plan->lines, task, offsets);
        tac_plane x = tac_bundle_plane(step, worker, &plan->lines, offsets, X, params->axis);
        tac_plane to = tac_bundle_plane(step, worker, &plan->lines, offsets, RESULT, params->axis);
        if (plan->across) {
            best_across(&to, &x, length, width, params->order == TAC_ASCENDING, workspace);
        } else {
            offer_line(&h, &x, 0, length, workspace);
            drain(&h, (int32_t *)to.data, to.row_stride);
        }
    }
}

static int64_t rank_scratch_bytes(const tac_step *step) TAC_RT
{
    int axis = ((const tac_rank_attrs *)step->params)->axis;
    return tac_times(step->operands[RESULT].dims[axis], sizeof(candidate)) +
           tac_workspace_bytes(&step->operands[X], axis);
}

TAC_VECTOR_KERNEL(rank, .plan_bytes = sizeof(tac_bundle_plan), .scratch_bytes = rank_scratch_bytes,
                  .bind = bind_rank, .variants = TAC_ONE_VARIANT(run_rank));
