/* Dense tiles whose vectors run along channels, with a row for each position. */
#include "kernels/conv/vector/tile_ends.h"

TAC_INLINE void add_products(vec *sums, const float *const *inputs, int64_t at,
                             const float *weights, int rows, int vectors)
{
    vec w[2];
    TAC_UNROLLED(v, vectors)
        w[v] = vec_load(weights + v * VEC_LANES);
    TAC_UNROLLED(r, rows) {
        vec x = vec_splat(inputs[r][at]);
        TAC_UNROLLED(v, vectors)
            sums[r * vectors + v] = vec_fma(x, w[v], sums[r * vectors + v]);
    }
}

/* The same for as many contiguous inputs as a vector holds, which take turns at the sets. */
TAC_INLINE void add_products_by_lane(vec *sums, int sets, const float *const *inputs, int64_t at,
                                     const float *weights, int64_t width, int rows, int vectors)
{
    vec held[8] = {0};
    TAC_UNROLLED(r, rows)
        held[r] = vec_in_register(vec_load(inputs[r] + at));
    TAC_UNROLLED(k, VEC_LANES)
        TAC_UNROLLED(i, rows * vectors) {
            vec x = vec_splat(held[i / vectors][k]);
            vec *sum = &sums[k % sets * rows * vectors + i];
            *sum = vec_fma(x, vec_load(weights + k * width + i % vectors * VEC_LANES), *sum);
        }
}

TAC_INLINE void locate_rows(const float **inputs, const tac_conv_run *run, int64_t position,
                            int rows)
{
    inputs[0] = tac_locate(&run->inputs, position);
    TAC_UNROLLED(r, rows - 1)
        inputs[r + 1] = tac_opaque(inputs[r] + run->inputs.pitch);
}

/* While the tiles of one panel work, each fetches a share of the next. */
enum { SHARES = 8 };

TAC_INLINE uintptr_t share_of_next_panel(const tac_block *block, const float *panel,
                                         const tac_conv_run *run, int64_t tile)
{
    uint64_t floats = (uint64_t)(block->weights.pitch * (SHARES + tile % SHARES) + run->weights);
    return (uintptr_t)panel + floats * sizeof(float) / SHARES;
}

/* A small tile keeps several sets of sums, or it would wait on each one's latency. */
TAC_INLINE void dense_tile(const tac_block *block, const float *panel, int64_t channel,
                           int64_t position, int rows, int vectors)
{
    const int size = rows * vectors, sets = size <= 2 ? 4 : size <= 4 ? 2 : 1;
    vec sums[TILE_MOST];
    TAC_FORGET(block);
    TAC_FORGET(channel);
    start_tile(TAC_CONV_DENSE, block, sums, channel, rows, vectors);
    TAC_UNROLLED(i, TILE_MOST)
        if (i >= size)
            sums[i] = vec_zero();

    int64_t width = vectors == 2 ? TAC_PANEL : block->width;
    for (const tac_conv_run *run = block->runs; run < block->runs_end; run++) {
        const float *inputs[8], *weights = panel + run->weights;
        locate_rows(inputs, run, position, rows);
        const float *end = weights + run->count * width;
        int64_t at = 0, step = run->step;
        if (VEC_MULTIPLIES_BY_LANE && step == 1) {
            uintptr_t ahead = share_of_next_panel(block, panel, run, position / rows);
            TAC_NOT_UNROLLED
            for (; at + VEC_LANES <= run->count; at += VEC_LANES, weights += VEC_LANES * width) {
                if (size >= 10)
                    tac_prefetch(ahead + (uintptr_t)at * 2 * sizeof(vec) / SHARES);
                add_products_by_lane(sums, sets, inputs, at, weights, width, rows, vectors);
            }
        }
        for (; sets > 1 && end - weights >= sets * width;
             weights += sets * width, at += sets * step)
            TAC_UNROLLED(s, sets)
                add_products(sums + s * size, inputs, at + s * step, weights + s * width, rows,
                             vectors);
        if (size >= 10 && __builtin_expect(block->has_new_weights, false)) {
            uintptr_t ahead = share_of_next_panel(block, panel, run, position / rows);
            TAC_NOT_UNROLLED
            for (; weights < end; weights += width, at += step, ahead += 2 * sizeof(vec) / SHARES) {
                tac_prefetch(ahead);
                add_products(sums, inputs, at, weights, rows, vectors);
            }
        }
        TAC_NOT_UNROLLED
        for (; weights < end; weights += width, at += step) {
            if (VEC_MULTIPLIES_BY_LANE) /* Or clang steps a pointer for each row. */
                TAC_FORGET(at);
            add_products(sums, inputs, at, weights, rows, vectors);
        }
    }

    TAC_UNROLLED(i, size) {
        if (sets > 1)
            sums[i] += sums[size + i];
        if (sets > 2)
            sums[i] += sums[2 * size + i] + sums[3 * size + i];
    }
    TAC_FORGET(channel);
    scale_columns(block, sums, channel, rows, vectors);
    finish_tile(ends_of(TAC_CONV_DENSE), block, sums, position, channel, rows, vectors,
                tac_min64(block->channels - channel - (vectors - 1) * VEC_LANES, VEC_LANES));
}

#define DEFINE_TILE(rows, vectors)                                                                 \
    static void dense_##rows##x##vectors(const tac_block *block, const float *weights,             \
                                         int64_t channel, int64_t begin, int64_t end) TAC_RT       \
    {                                                                                              \
        for (int64_t position = begin; position < end; position += (rows))                         \
            dense_tile(block, weights, channel, position, rows, vectors);                          \
    }
#define DEFINE_TILES(rows) DEFINE_TILE(rows, 1) DEFINE_TILE(rows, 2)

// clang-format off
DEFINE_TILES(1)
DEFINE_TILES(2)
DEFINE_TILES(3)
DEFINE_TILES(4)
DEFINE_TILES(5)
DEFINE_TILES(6)
DEFINE_TILE(7, 1)
DEFINE_TILE(8, 1)
#if VEC_MULTIPLIES_BY_LANE
DEFINE_TILE(7, 2)
DEFINE_TILE(8, 2)
#endif

/* By rows. */
static tile_fn *const narrow_tiles[] = {NULL, dense_1x1, dense_2x1, dense_3x1, dense_4x1,
                                        dense_5x1, dense_6x1, dense_7x1, dense_8x1};
static tile_fn *const wide_tiles[] = {NULL, dense_1x2, dense_2x2, dense_3x2, dense_4x2,
                                      dense_5x2, dense_6x2,
#if VEC_MULTIPLIES_BY_LANE
                                      dense_7x2, dense_8x2
#endif
};
// clang-format on

/* Runs of a few inputs each, as a first layer has, cost more to start than to sum. This is all of
 * them as one list. */
enum { SHORT_RUN = 8, LONGEST_LIST = 768 };
typedef struct input_list {
    int64_t count;
    int32_t offsets[LONGEST_LIST]; /* From the first run's inputs. */
} input_list;

static bool list_inputs(input_list *list, const tac_block *block)
{
    const tac_conv_run *first = block->runs;
    list->count = 0;
    for (const tac_conv_run *run = first; run < block->runs_end; run++) {
        if (run->count >= SHORT_RUN || list->count + run->count > LONGEST_LIST ||
            run->inputs.origin != first->inputs.origin ||
            run->inputs.pitch != first->inputs.pitch ||
            run->weights != first->weights + list->count * block->width)
            return false;
        for (int64_t k = 0; k < run->count; k++) {
            int64_t offset = run->inputs.start - first->inputs.start + k * run->step;
            if (offset != (int32_t)offset)
                return false;
            list->offsets[list->count++] = (int32_t)offset;
        }
    }
    return list->count > 0;
}

/* Fills as many of its tiles as fit, and returns where they end. */
TAC_INLINE int64_t listed_tiles(const tac_block *block, const input_list *list, const float *panel,
                                int64_t channel, int64_t positions, int rows, int vectors)
{
    enum { BYTES_AHEAD = 512 }; /* The hardware does not follow so many short streams. */
    int64_t position = 0, width = vectors == 2 ? TAC_PANEL : block->width;
    int64_t lanes = tac_min64(block->channels - channel - (vectors - 1) * VEC_LANES, VEC_LANES);
    for (; position + rows <= positions; position += rows) {
        vec sums[TILE_MOST];
        TAC_FORGET(block);
        TAC_FORGET(channel);
        start_tile(TAC_CONV_DENSE, block, sums, channel, rows, vectors);
        const float *inputs[8], *weights = panel + block->runs->weights;
        locate_rows(inputs, block->runs, position, rows);
        const int32_t *offset = list->offsets, *end = offset + list->count;
        TAC_NOT_UNROLLED
        do {
            tac_prefetch((uintptr_t)(inputs[0] + *offset) + BYTES_AHEAD);
            add_products(sums, inputs, *offset, weights, rows, vectors);
            weights += width;
        } while (++offset < end);
        TAC_FORGET(channel);
        scale_columns(block, sums, channel, rows, vectors);
        finish_tile(SHORT_ENDS, block, sums, position, channel, rows, vectors, lanes);
    }
    return position;
}

/* The fewest tiles that cover the positions, of two heights that differ by one. */
TAC_INLINE void fill_panel(const tac_block *block, const float *panel, int64_t channel,
                           int64_t positions, tile_fn *const *tiles, int64_t tallest)
{
    if (positions <= tallest) {
        tiles[positions](block, panel, channel, 0, positions);
        return;
    }
    int64_t count = tac_ceil_div(positions, tallest), rows = tallest;
    while (count * (rows - 1) >= positions)
        rows--;
    int64_t taller = (positions - count * (rows - 1)) * rows;
    tiles[rows](block, panel, channel, 0, taller);
    if (taller < positions)
        tiles[rows - 1](block, panel, channel, taller, positions);
}

static TAC_NOINLINE bool fill_from_list(const tac_block *block, int64_t positions)
{
    input_list list;
    if (!list_inputs(&list, block))
        return false;
    const float *panel = tac_locate(&block->weights, 0);
    for (int64_t channel = 0; channel < block->channels;
         channel += TAC_PANEL, panel += block->weights.pitch) {
        bool wide = block->channels - channel > VEC_LANES;
        int64_t done =
            wide ? listed_tiles(block, &list, panel, channel, positions, TAC_PANEL_ROWS, 2)
                 : listed_tiles(block, &list, panel, channel, positions, 8, 1);
        if (done < positions)
            (wide ? wide_tiles : narrow_tiles)[positions - done](block, panel, channel, done,
                                                                 positions);
    }
    return true;
}

void TAC_ISA(tac_dense_block)(const tac_block *block, int64_t positions) TAC_RT
{
    enum { WORTH_LISTING = 256 };
    if (block->runs_end - block->runs > 2 && block->runs->count < SHORT_RUN &&
        positions * block->channels >= WORTH_LISTING && fill_from_list(block, positions))
        return;
    const float *panel = tac_locate(&block->weights, 0);
    int64_t channel = 0;
    for (; block->channels - channel > VEC_LANES;
         channel += TAC_PANEL, panel += block->weights.pitch)
        fill_panel(block, panel, channel, positions, wide_tiles, TAC_PANEL_ROWS);
    if (channel < block->channels)
        fill_panel(block, panel, channel, positions, narrow_tiles, 8);
}
