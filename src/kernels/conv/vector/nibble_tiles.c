/* Reads the weights of nibbles.h. Many positions share one widening to f32. For one or two that
 * would cost more than the products, so they are summed straight from the words. */
#include "kernels/conv/vector/tile_ends.h"

enum { VECTORS = TAC_PANEL / VEC_LANES, WORD = TAC_NIBBLES_IN_WORD, HALF_WORD = WORD / 2 };

typedef uint32_t words __attribute__((vector_size(sizeof(vec))));

typedef struct parameters {
    vec scale[VECTORS], zero[VECTORS];
} parameters;

TAC_INLINE const uint32_t *load_floats(vec *to, const uint32_t *from, tac_dtype dtype)
{
    TAC_UNROLLED(v, VECTORS)
        to[v] = dtype == TAC_F16 ? vec_load_as(from, v * VEC_LANES, TAC_F16)
                                 : vec_load(from + v * VEC_LANES);
    return from + (dtype == TAC_F16 ? TAC_PANEL / 2 : TAC_PANEL);
}

/* Returns where the block's words begin. */
TAC_INLINE const uint32_t *load_parameters(parameters *p, const uint32_t *block,
                                           const tac_nibble_format *format)
{
    block = load_floats(p->scale, block, format->scales);
    TAC_UNROLLED(v, VECTORS)
        p->zero[v] = vec_splat(format->shared_zero);
    return format->zeros ? load_floats(p->zero, block, format->zeros) : block;
}

TAC_INLINE vec to_floats(words w)
{
    return __builtin_convertvector((ivec)w, vec);
}

void TAC_ISA(tac_widen_nibbles)(float *to, const uint32_t *panel, const tac_nibble_format *format,
                                int64_t depth) TAC_RT
{
    for (int64_t first = 0; first < depth; first += format->rows, panel += format->block_words) {
        parameters p;
        const uint32_t *next = load_parameters(&p, panel, format);
        for (int64_t left = tac_min64(format->rows, depth - first); left > 0; left -= WORD) {
            words w[] = {(words)vec_load(next), (words)vec_load(next + VEC_LANES)};
            next += TAC_PANEL;
            for (int64_t row = tac_min64(left, WORD); row > 0; row--, to += TAC_PANEL) {
                TAC_UNROLLED(v, VECTORS) {
                    vec_store(to + v * VEC_LANES, (to_floats(w[v] & 15) - p.zero[v]) * p.scale[v]);
                    w[v] >>= 4;
                }
            }
        }
    }
}

/* One position's inputs, in the order of the rows and with zeros for padding; and each block's sum.
 */
static void gather_inputs(float *inputs, float *sums, const tac_block *block, int64_t position,
                          int64_t blocks, int64_t rows)
{
    memset(inputs, 0, (size_t)(blocks * rows) * sizeof *inputs);
    for (const tac_conv_run *run = block->runs; run < block->runs_end; run++) {
        const float *from = tac_locate(&run->inputs, position);
        float *to = inputs + run->weights / TAC_PANEL;
        if (run->step == 1)
            memcpy(to, from, (size_t)run->count * sizeof *to);
        else
            for (int64_t k = 0; k < run->count; k++)
                to[k] = from[k * run->step];
    }
    for (int64_t b = 0; b < blocks; b++, inputs += rows) {
        vec sum = vec_zero();
        for (int64_t k = 0; k < rows; k += VEC_LANES)
            sum += vec_load_strided(inputs + k, 1, tac_min64(rows - k, VEC_LANES));
        sums[b] = vec_sum(sum);
    }
}

/* A nibble is masked where it lies in its half of the word, which saves shifting it down. So the
 * sums of the nibbles at place i are 16^i times too large. */
TAC_INLINE void add_word(vec (*sums)[VECTORS], const uint32_t *next, const float *inputs)
{
    words w[] = {(words)vec_load(next), (words)vec_load(next + VEC_LANES)};
    TAC_UNROLLED(row, WORD) {
        const int place = row % HALF_WORD;
        vec x = vec_splat(inputs[row]);
        TAC_UNROLLED(v, VECTORS) {
            if (row == HALF_WORD)
                w[v] >>= 16;
            sums[place][v] = vec_fma(x, to_floats(w[v] & 15U << 4 * place), sums[place][v]);
        }
    }
}

TAC_INLINE void add_block(vec *totals, const uint32_t *block, const tac_nibble_format *format,
                          const float *inputs, float input_sum)
{
    enum { PREFETCHED_WORDS = 512 };
    const uint32_t *next = block + format->block_words - format->rows / WORD * TAC_PANEL;
    vec sums[HALF_WORD][VECTORS] = {0};
    TAC_NOT_UNROLLED
    for (const float *end = inputs + format->rows; inputs < end; inputs += WORD) {
        tac_prefetch((uintptr_t)next + sizeof *next * PREFETCHED_WORDS);
        add_word(sums, next, inputs);
        next += TAC_PANEL;
    }
    parameters p;
    load_parameters(&p, block, format);
    TAC_UNROLLED(v, VECTORS) {
        vec sum = vec_fma(p.zero[v], vec_splat(-input_sum), sums[0][v]);
        TAC_UNROLLED(i, HALF_WORD - 1)
            sum = vec_fma(sums[i + 1][v], vec_splat(1.0F / (float)(16 << 4 * i)), sum);
        totals[v] = vec_fma(sum, p.scale[v], totals[v]);
    }
}

void TAC_ISA(tac_nibble_block)(const tac_block *block, int64_t positions,
                               const tac_nibble_format *format, float *room) TAC_RT
{
    int64_t blocks = format->panel_words / format->block_words;
    float *input_sums = room + blocks * format->rows;
    for (int64_t position = 0; position < positions; position++) {
        gather_inputs(room, input_sums, block, position, blocks, format->rows);
        const uint32_t *next = (const uint32_t *)tac_locate(&block->weights, 0);
        for (int64_t channel = 0; channel < block->channels; channel += TAC_PANEL) {
            vec totals[VECTORS];
            start_tile(TAC_CONV_DENSE, block, totals, channel, 1, VECTORS);
            for (int64_t b = 0; b < blocks; b++, next += format->block_words)
                add_block(totals, next, format, room + b * format->rows, input_sums[b]);
            scale_columns(block, totals, channel, 1, VECTORS);
            vec finished[] = {totals[0], totals[1]};
            TAC_ISA(tac_finish_sums)(block, finished, position, channel, 1,
                                     tac_min64(block->channels - channel, TAC_PANEL));
        }
    }
}
