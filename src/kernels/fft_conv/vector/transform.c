/* Two blocks of n real numbers are a polynomial modulo x^2n + 1, and as older + i newer they are a
 * complex one modulo x^n - i. Products modulo that wrap only into the older block, which
 * overlap-save discards. So real signals need no untangling, and no bin is special.
 *
 * A butterfly with the root w splits a remainder modulo x^2m - w^2 into those modulo x^m - w and
 * x^m + w. Such splits form a tree, in which node 1 has the whole and node k's parts are 2 k and
 * 2 k + 1. A pass splits each remainder into as many as a vector has lanes. The last has remainders
 * of one vector each, so it transposes a tile first. The bins stay in the order that this leaves.
 */
#include "kernels/fft_conv/vector/transform.h"

enum { LANE_BITS = VEC_LANES == 8 ? 3 : 2, BUTTERFLIES = VEC_LANES - 1 };
_Static_assert(1 << LANE_BITS == VEC_LANES, "a pass is so many rows of the tree");

typedef enum direction { FORWARD, INVERSE } direction;

/* The lanes are parts of one node, or else the nodes from that one on. */
TAC_INLINE cvec root_of(const cvec *twiddles, uint64_t node, int butterfly, bool across_nodes)
{
    const cvec *roots = &twiddles[node / VEC_LANES * BUTTERFLIES + butterfly];
    const float *lane = (const float *)roots + node % VEC_LANES;
    return across_nodes ? *roots : (cvec){vec_splat(lane[0]), vec_splat(lane[VEC_LANES])};
}

TAC_INLINE void butterfly(cvec *a, cvec *b, cvec w, direction way)
{
    cvec other = way == FORWARD ? cvec_mul(*b, w) : *b;
    cvec d = {a->re - other.re, a->im - other.im};
    *a = (cvec){a->re + other.re, a->im + other.im};
    *b = way == FORWARD
             ? d
             : (cvec){vec_fma(d.re, w.re, d.im * w.im), vec_fma(d.im, w.re, -(d.re * w.im))};
}

TAC_INLINE void split(cvec *v, const cvec *twiddles, int64_t node, bool across_nodes, direction way)
{
    TAC_UNROLLED(step, LANE_BITS) {
        int parts = 1 << (way == FORWARD ? step : LANE_BITS - 1 - step);
        int half = VEC_LANES / 2 / parts;
        TAC_UNROLLED(i, VEC_LANES / 2) {
            int part = i / half, low = part * half + i;
            butterfly(&v[low], &v[low + half],
                      root_of(twiddles, (uint64_t)node, parts - 1 + part, across_nodes), way);
        }
    }
}

TAC_INLINE void transpose(cvec *v)
{
    vec re[VEC_LANES], im[VEC_LANES];
    TAC_UNROLLED(i, VEC_LANES) {
        re[i] = v[i].re;
        im[i] = v[i].im;
    }
    vec_transpose(re);
    vec_transpose(im);
    TAC_UNROLLED(i, VEC_LANES)
        v[i] = (cvec){re[i], im[i]};
}

/* Complex vectors, `pitch` floats apart. With no `re`, the inverse drops the real parts. */
typedef struct vectors {
    float *re, *im;
    int64_t pitch;
} vectors;

TAC_INLINE vectors interleaved(cvec *work)
{
    return (vectors){(float *)&work->re, (float *)&work->im, 2 * (int64_t)VEC_LANES};
}

/* Any pass but that of single vectors, of which `depth` come before it on the way forward. */
TAC_INLINE void wide_pass(const transform *t, int depth, vectors from, vectors to, int64_t begin,
                          int64_t end, direction way)
{
    const cvec *twiddles = t->twiddles;
    int bits = LANE_BITS * (t->level->passes - 2 - depth);
    int64_t apart = (int64_t)1 << bits, first_node = (int64_t)1 << LANE_BITS * depth;
    for (int64_t tile = begin; tile < end; tile++) {
        int64_t remainder = tile >> bits, first = remainder * apart * BUTTERFLIES + tile;
        cvec v[VEC_LANES];
        int64_t at = first * from.pitch;
        TAC_UNROLLED(i, VEC_LANES) {
            v[i] = (cvec){vec_load(from.re + at), vec_load(from.im + at)};
            at += apart * from.pitch;
            TAC_FORGET(at);
        }
        split(v, twiddles, first_node + remainder, false, way);
        at = first * to.pitch;
        TAC_UNROLLED(i, VEC_LANES) {
            if (way == FORWARD || to.re)
                vec_store(to.re + at, v[i].re);
            vec_store(to.im + at, v[i].im);
            at += apart * to.pitch;
            TAC_FORGET(at);
        }
    }
}

/* The tiles of one pass, counted from its first. */
typedef struct pass {
    int index;
    int64_t begin, end;
} pass;

/* Takes those of the first pass in a range off it. */
TAC_INLINE pass take_pass(const tac_partition_level *level, int64_t *begin, int64_t end)
{
    int bits = LANE_BITS * (level->passes - 2);
    int64_t index = *begin >> bits, first = index << bits;
    pass taken = {(int)index, *begin - first, tac_min64(end - first, (int64_t)1 << bits)};
    *begin = first + taken.end;
    return taken;
}

void TAC_ISA(tac_transform_tiles)(const transform *t, cvec *spectrum, int64_t pitch, int64_t begin,
                                  int64_t end) TAC_RT
{
    const vectors signal = {t->older, t->newer, VEC_LANES}, work = interleaved(t->work);
    while (begin < end) {
        pass p = take_pass(t->level, &begin, end);
        if (p.index < t->level->passes - 1) {
            wide_pass(t, p.index, p.index == 0 ? signal : work, work, p.begin, p.end, FORWARD);
            continue;
        }
        for (int64_t first = p.begin * VEC_LANES; first < p.end * VEC_LANES; first += VEC_LANES) {
            cvec v[VEC_LANES], *strip = spectrum + first / STRIP * pitch;
            TAC_UNROLLED(i, VEC_LANES)
                v[i] = t->work[first + i];
            transpose(v);
            split(v, t->twiddles, t->level->size / VEC_LANES + first, true, FORWARD);
            TAC_UNROLLED(i, VEC_LANES)
                strip[i / STRIP * pitch + i % STRIP] = v[i];
        }
    }
}

void TAC_ISA(tac_invert_tiles)(const transform *t, int64_t begin, int64_t end) TAC_RT
{
    const vectors signal = {NULL, t->newer, VEC_LANES}, work = interleaved(t->work);
    while (begin < end) {
        pass p = take_pass(t->level, &begin, end);
        int depth = t->level->passes - 1 - p.index;
        if (p.index > 0) {
            wide_pass(t, depth, work, depth == 0 ? signal : work, p.begin, p.end, INVERSE);
            continue;
        }
        for (int64_t first = p.begin * VEC_LANES; first < p.end * VEC_LANES; first += VEC_LANES) {
            cvec v[VEC_LANES], *tile = t->work + first;
            TAC_UNROLLED(i, VEC_LANES)
                v[i] = tile[i];
            split(v, t->twiddles, t->level->size / VEC_LANES + first, true, INVERSE);
            transpose(v);
            TAC_UNROLLED(i, VEC_LANES)
                tile[i] = v[i];
        }
    }
}
