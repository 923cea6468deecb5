#include "kernels/integer/vector/tiles.h"

enum { MOST_ROWS = 8 };
enum { PREFETCH_BYTES = 2048 }; /* A single position takes weights as fast as memory gives them. */

/* Each field is a constant wherever it is inlined. */
typedef struct shape {
    int rows, vectors;
    tac_tile_kind kind;
} shape;

/* As many positions as the registers hold, and as have a pointer each. */
#define ROWS(vectors) ((vectors) == PANEL_VECTORS ? 6 : MOST_ROWS)

/* With x and w as they are staged and packed, and z and u their zero points,
 *
 *     sum((x - z) (w - u)) = sum(x w) - z sum(w - u) - u sum(x)
 *
 * which holds even if a part wraps. The sums start from the last two. */
TAC_INLINE void start_sums(ivec *sums, const tac_panel_job *job, int64_t first, shape s)
{
    TAC_UNROLLED(v, s.vectors) {
        ivec start = (ivec)job->start[v];
        TAC_UNROLLED(r, s.rows)
            sums[r * s.vectors + v] = start;
    }
    if (s.kind != TAC_TILES_DENSE || !job->input_sums)
        return;
    const uvec *totals = job->input_sums + first;
    TAC_UNROLLED(r, s.rows) {
        uvec total = (uvec)ivec_load_splat(&totals[r]);
        TAC_UNROLLED(v, s.vectors) {
            uvec zeros = (uvec)vec_load(job->panel + (s.vectors + v) * sizeof(vec));
            sums[r * s.vectors + v] = ivec_in_order((ivec)(job->start[v] - zeros * total));
        }
    }
}

TAC_INLINE void add_runs(ivec *sums, const tac_panel_job *job, int64_t first, shape s)
{
    const tac_integer_plan *plan = job->plan;
    const bool depthwise = s.kind == TAC_TILES_DEPTHWISE, has_bytes = s.kind == TAC_TILES_DENSE;
    const int8_t *packed =
        (const int8_t *)job->panel + s.vectors * sizeof(vec) * TAC_INTEGER_HEADER_WORDS;
    const char *rows[MOST_ROWS];
    TAC_UNROLLED(r, s.rows) {
        rows[r] = job->inputs + job->offsets[first + r];
        TAC_FORGET(rows[r]);
    }
    const int64_t *run = plan->runs, *last = run + plan->run_count;
    do {
        int64_t at = *run, end = at + plan->run_bytes;
        do {
            ivec weights[PANEL_VECTORS];
            TAC_UNROLLED(v, s.vectors) {
                weights[v] = has_bytes ? dot_load_weights(packed) : dot_load_words(packed);
                packed += has_bytes ? VEC_LANES * DOT_DEPTH : BVEC_BYTES;
            }
            TAC_UNROLLED(r, s.rows) {
                ivec words = dot_splat(rows[r] + at);
                TAC_UNROLLED(v, s.vectors) {
                    if (depthwise)
                        words = dot_load_words(rows[r] + at + v * sizeof(vec));
                    ivec *sum = &sums[r * s.vectors + v];
                    *sum = ivec_in_order(dot_add(*sum, words, weights[v]));
                }
            }
            at += 4;
            TAC_UNROLLED(line, (s.vectors * VEC_LANES * DOT_DEPTH + 63) / 64)
                if (s.rows == 1 && has_bytes)
                    __builtin_prefetch(packed + PREFETCH_BYTES + 64 * line);
            TAC_FORGET(packed);
        } while (!depthwise && at < end);
    } while (++run < last);
}

/* Four vectors make one of codes, so narrow tiles encode several positions at once. */
TAC_INLINE void store_codes(const ivec *sums, const tac_panel_job *job, char *to, shape s)
{
    const int together = s.vectors > 2 ? 1 : 4 / s.vectors;
    const int64_t pitch = job->pitch;
    vec scale[PANEL_VECTORS], bias[PANEL_VECTORS];
    TAC_UNROLLED(v, s.vectors) {
        scale[v] = vec_load(job->scale + v * VEC_LANES);
        bias[v] = vec_load(job->bias + v * VEC_LANES);
    }
    TAC_UNROLLED(group, (s.rows + together - 1) / together) {
        ivec steps[4];
        TAC_UNROLLED(i, 4) {
            int r = group * together + i / s.vectors, v = i % s.vectors;
            if (r >= s.rows || i >= together * s.vectors) {
                steps[i] = steps[0];
                continue;
            }
            steps[i] = vec_to_nearest(tac_scale_sums(sums[r * s.vectors + v], scale[v], bias[v]));
        }
        bvec codes = tac_encode(&job->encoder, steps);
        TAC_UNROLLED(i, together) {
            if (group * together + i < s.rows)
                bvec_store_quarters(to, codes, i * s.vectors, s.vectors);
            to += pitch;
        }
    }
}

TAC_INLINE void make_floats(ivec *sums, const tac_panel_job *job, shape s)
{
    TAC_UNROLLED(v, s.vectors) {
        vec scale = vec_load(job->scale + v * VEC_LANES),
            bias = vec_load(job->bias + v * VEC_LANES);
        TAC_UNROLLED(r, s.rows) {
            ivec *sum = &sums[r * s.vectors + v];
            *sum = (ivec)vec_clamp(tac_scale_sums(*sum, scale, bias), job->least, job->greatest);
        }
    }
}

TAC_INLINE void run_tiles(const tac_panel_job *job, int64_t first, int64_t end, shape s)
{
    for (; first < end; first += s.rows) {
        ivec sums[MOST_ROWS * PANEL_VECTORS];
        start_sums(sums, job, first, s);
        add_runs(sums, job, first, s);
        const int64_t pitch = job->pitch;
        char *to = job->to + first * pitch;
        if (s.kind != TAC_TILES_OF_WORDS && tac_is_byte(job->result)) {
            store_codes(sums, job, to, s);
            continue;
        }
        if (s.kind != TAC_TILES_OF_WORDS && job->result == TAC_F32)
            make_floats(sums, job, s);
        TAC_UNROLLED(r, s.rows)
            TAC_UNROLLED(v, s.vectors)
                bvec_store(to + r * pitch + v * sizeof(vec), (bvec)sums[r * s.vectors + v]);
    }
}

typedef void tiles_fn(const tac_panel_job *job, int64_t first, int64_t end) TAC_RT;

#define TILES(name, rows, vectors, kind)                                                           \
    static void name(const tac_panel_job *job, int64_t first, int64_t end) TAC_RT                  \
    {                                                                                              \
        if ((vectors) <= PANEL_VECTORS)                                                            \
            run_tiles(job, first, end, (shape){rows, vectors, kind});                              \
    }
#define TILES_OF_WIDTH(name, vectors, kind)                                                        \
    TILES(name##_##vectors, ROWS(vectors), vectors, kind)                                          \
    TILES(name##_single_##vectors, 1, vectors, kind)
#define TILES_OF_KIND(name, kind)                                                                  \
    TILES_OF_WIDTH(name, 1, kind)                                                                  \
    TILES_OF_WIDTH(name, 2, kind)                                                                  \
    TILES_OF_WIDTH(name, 3, kind)                                                                  \
    TILES_OF_WIDTH(name, 4, kind)
#define PAIR(name, vectors) {name##_##vectors, name##_single_##vectors}
#define NAMES(name) {PAIR(name, 1), PAIR(name, 2), PAIR(name, 3), PAIR(name, 4)}

TILES_OF_KIND(dense, TAC_TILES_DENSE)
TILES_OF_KIND(depthwise, TAC_TILES_DEPTHWISE)
#ifdef DOT_SUITS_WINOGRAD
TILES_OF_KIND(words, TAC_TILES_OF_WORDS)
#endif

static const struct {
    tiles_fn *many, *single;
} kinds[][4] = {
    NAMES(dense),
    NAMES(depthwise),
#ifdef DOT_SUITS_WINOGRAD
    NAMES(words),
#endif
};

/* The last few positions go singly, or else in a tile that overlaps the one before it. */
void tac_sum_panel(tac_panel_job *job, int64_t count, int64_t vectors, tac_tile_kind kind) TAC_RT
{
    for (int64_t v = 0; v < vectors; v++)
        job->start[v] = (uvec)vec_load(job->panel + v * sizeof(vec)) * (uint32_t)-job->zero;
    int64_t rows = ROWS(vectors), left = vectors == PANEL_VECTORS ? count % 6 : count % MOST_ROWS;
    tiles_fn *many = kinds[kind][vectors - 1].many;
    if (count >= rows)
        many(job, 0, count - left);
    if (count > rows && left > 2)
        many(job, count - rows, count);
    else if (left > 0)
        kinds[kind][vectors - 1].single(job, count - left, count);
}
