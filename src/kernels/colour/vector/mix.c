#include "kernels/colour/vector/mix.h"

#include "kernels/map/vector/pixels.h"

/* Each part of a vector is loaded for four pixels. Up to four bytes apart, they fit it. Up to eight
 * apart, two loads are first gathered into one. Nothing beyond the last sample is read. */
enum { NARROW = 4, WIDE = 8 };

#ifdef VEC_AVX512

/* A pixel's lane gets the two pairs of bytes that it lies in. */
static bool plan_loads(tac_mixer *m, int64_t span, ivec *first_bytes)
{
    ivec starts = ivec_in_turn() * (int)m->stride;
    m->gathers[0] = (parts)((starts >> 1) * 0x10001 + 0x10000);
    *first_bytes = (ivec_in_turn() & 3) * NARROW + (starts & 1);
    return span + m->stride % 2 <= NARROW;
}

TAC_INLINE parts load_pixels(const tac_mixer *m, const char *from, bool wide)
{
    if (!wide)
        return _mm512_permutexvar_epi16(m->gathers[0], (parts)bvec_load_first(from, m->extent));
    return _mm512_permutex2var_epi16(
        (parts)bvec_load(from), m->gathers[0],
        (parts)bvec_load_first(from + BVEC_BYTES, m->extent - BVEC_BYTES));
}

#elif defined(VEC_AVX2)

/* The last load ends with the last sample. */
static bool plan_loads(tac_mixer *m, int64_t span, ivec *first_bytes)
{
    (void)span;
    int stride = (int)m->stride, last = (int)m->extent - PART_BYTES;
    const ivec pixel = ivec_in_turn(), upper = pixel >= 4, later = (pixel & 2) != 0;
    *first_bytes = stride <= NARROW ? pixel * stride - (upper & last) : (pixel & 3) * NARROW;
    ivec four = (((pixel & 3) * stride - (later & (last - 4 * stride))) & 15) * 0x1010101;
    m->gathers[0] = (parts)((four + 0x3020100) | later);
    m->gathers[1] = (parts)((four + 0x3020100) | ~later);
    return last >= 0;
}

TAC_INLINE parts load_halves(const char *low, const char *high)
{
    return _mm256_loadu2_m128i((const void *)high, (const void *)low);
}

TAC_INLINE parts load_pixels(const tac_mixer *m, const char *from, bool wide)
{
    int64_t stride = m->stride, last = m->extent - PART_BYTES;
    if (!wide)
        return load_halves(from, from + last);
    return _mm256_shuffle_epi8(load_halves(from, from + 4 * stride), m->gathers[0]) |
           _mm256_shuffle_epi8(load_halves(from + last - 4 * stride, from + last), m->gathers[1]);
}

#endif

#ifdef __AVX2__

/* Whether every sum of bytes fits an i32. */
static bool is_bounded(const tac_mixer *m)
{
    float total = 0;
    for (int o = 0; o < m->outputs; o++) {
        total += vec_abs(m->bias[o])[0];
        for (int i = 0; i < m->inputs; i++)
            total += vec_abs(m->weights[o][i])[0] * UINT8_MAX;
    }
    return total < 0x1p30F;
}

bool TAC_ISA(tac_mix_from_bytes)(tac_mixer *m, int64_t pixel_stride, int64_t channel_stride) TAC_RT
{
    int64_t span = (m->inputs - 1) * tac_abs64(channel_stride) + 1;
    if (pixel_stride > WIDE || span > tac_min64(pixel_stride, NARROW) || !is_bounded(m))
        return false;
    m->stride = pixel_stride;
    m->extent = (VEC_LANES - 1) * pixel_stride + span;
    ivec first_bytes;
    if (!plan_loads(m, span, &first_bytes))
        return false;
    for (int i = 0; i < m->inputs; i++) {
        int offset = (int)(channel_stride * (channel_stride < 0 ? i + 1 - m->inputs : i));
        m->picks[i] = (parts)((first_bytes + offset) | ~0xff);
    }
    return true;
}

TAC_INLINE void load_bytes(vec *to, const tac_mixer *m, const char *from, bool wide, int inputs)
{
    parts pixels = load_pixels(m, from, wide);
    TAC_UNROLLED(i, TAC_MOST_CHANNELS)
        if (i < inputs)
            to[i] = X86(cvtepi32_ps)(X86(shuffle_epi8)(pixels, m->picks[i]));
}

#else

bool TAC_ISA(tac_mix_from_bytes)(tac_mixer *m, int64_t pixel_stride, int64_t channel_stride) TAC_RT
{
    (void)m, (void)pixel_stride, (void)channel_stride;
    return false;
}

#endif

/* Where the mixer's numbers are constants. */
typedef struct shape {
    int inputs, outputs;
    enum { FROM_LANES, FROM_NARROW, FROM_WIDE } source;
} shape;

static shape shape_of(const tac_mixer *m, const tac_pixel_run *from)
{
    shape s = {m->inputs, m->outputs, FROM_LANES};
    if (from->bytes)
        s.source = m->stride <= NARROW ? FROM_NARROW : FROM_WIDE;
    return s;
}

enum { MOST_VECTORS = 4 };
enum { BYTES_AHEAD = 2048 }; /* The hardware fetches a frame too late. */

/* Each stage is done for all the vectors, so that their latencies overlap. */
TAC_INLINE void mix_vectors(vec out[][TAC_MOST_CHANNELS], int vectors, const tac_mixer *m,
                            const tac_pixel_run *from, int64_t at, shape s)
{
    vec in[MOST_VECTORS][TAC_MOST_CHANNELS] = {0};
    TAC_UNROLLED(v, vectors) {
        int64_t first = at + v * VEC_LANES;
        TAC_UNROLLED(i, TAC_MOST_CHANNELS)
            if (s.source == FROM_LANES && i < s.inputs)
                in[v][i] = vec_load(from->lanes[i] + first);
#ifdef __AVX2__
        if (s.source != FROM_LANES)
            load_bytes(in[v], m, from->bytes + first * m->stride, s.source == FROM_WIDE, s.inputs);
#endif
        TAC_UNROLLED(o, TAC_MOST_CHANNELS)
            out[v][o] = m->bias[o];
    }
    TAC_UNROLLED(i, TAC_MOST_CHANNELS)
        TAC_UNROLLED(o, TAC_MOST_CHANNELS)
            TAC_UNROLLED(v, vectors)
                if (o < s.outputs && (i < 3 || i < s.inputs))
                    out[v][o] = vec_fma(in[v][i], m->weights[o][i], out[v][o]);
}

/* The last vector overlaps the one before it. */
TAC_INLINE void mix(const tac_mixer *restrict m, tac_pixel_run to, tac_pixel_run from,
                    int64_t first, int64_t count, shape s)
{
    for (int64_t next = first; next < count; next += VEC_LANES) {
        int64_t at = tac_min64(next, count - VEC_LANES);
        vec out[TAC_MOST_CHANNELS];
        mix_vectors(&out, 1, m, &from, at, s);
        if (m->clamps)
            TAC_UNROLLED(o, TAC_MOST_CHANNELS)
                out[o] = vec_clamp(out[o], 0, 1);
#ifdef __AVX2__
        if (to.bytes) {
            tac_store_pixels(to.bytes + at * s.outputs, out, s.outputs, true);
            continue;
        }
#endif
        TAC_UNROLLED(o, TAC_MOST_CHANNELS)
            if (o < s.outputs)
                vec_store(to.lanes[o] + at, out[o]);
    }
}

#ifdef __AVX2__
/* Whole blocks, with no decision in the loop; it returns where they end. */
TAC_INLINE int64_t mix_to_bytes(const tac_mixer *restrict m, char *restrict to, tac_pixel_run from,
                                int64_t count, shape s)
{
    const int vectors = s.outputs == 1 ? MOST_VECTORS : 2;
    const int lines = vectors * VEC_LANES * (s.source == FROM_WIDE ? WIDE : NARROW) / 64;
    bool may_be_huge = s.source == FROM_LANES;
    int64_t at = 0;
    for (; at + vectors * VEC_LANES <= count; at += vectors * VEC_LANES) {
        if (s.source != FROM_LANES)
            TAC_UNROLLED(line, lines)
                tac_prefetch((uintptr_t)(from.bytes + at * m->stride) + BYTES_AHEAD + 64 * line);
        vec out[MOST_VECTORS][TAC_MOST_CHANNELS];
        mix_vectors(out, vectors, m, &from, at, s);
        if (s.outputs == 1) { /* Four vectors fill one of bytes. */
            parts bytes =
                tac_pack_bytes((vec[]){out[0][0], out[1][0], out[2][0], out[3][0]}, 4, may_be_huge);
            ivec order = ivec_in_turn() % VEC_PARTS * 4 + ivec_in_turn() / VEC_PARTS;
            bvec_store(to + at, (bvec)permute_lanes(bytes, order));
            continue;
        }
        TAC_UNROLLED(v, vectors)
            tac_store_pixels(to + (at + v * VEC_LANES) * s.outputs, out[v], s.outputs, may_be_huge);
    }
    return at;
}

/* A colour matrix, a change of layout, or a plane of YUV. */
static TAC_NOINLINE int64_t mix_colours(const tac_mixer *restrict m, char *restrict to,
                                        const tac_pixel_run *from, int64_t count, shape s)
{
#define CASE(outputs, source)                                                                      \
    case (source) * 8 + (outputs):                                                                 \
        return mix_to_bytes(m, to, *from, count, (shape){3, outputs, source})
    switch ((int)s.source * 8 + s.outputs) {
        CASE(1, FROM_LANES);
        CASE(2, FROM_LANES);
        CASE(3, FROM_LANES);
        CASE(1, FROM_NARROW);
        CASE(3, FROM_NARROW);
        CASE(4, FROM_NARROW);
        CASE(1, FROM_WIDE);
        CASE(2, FROM_WIDE);
    default:
        return 0;
    }
#undef CASE
}
#endif

void TAC_ISA(tac_mix)(const tac_mixer *m, const tac_pixel_run *to, const tac_pixel_run *from,
                      int64_t count) TAC_RT
{
    shape s = shape_of(m, from);
    int64_t done = 0;
#ifdef __AVX2__
    if (to->bytes && s.inputs == 3)
        done = mix_colours(m, to->bytes, from, count, s);
#endif
    if (s.inputs == 3 && s.outputs == 3)
        mix(m, *to, *from, done, count, (shape){3, 3, s.source});
    else
        mix(m, *to, *from, done, count, s);
}
