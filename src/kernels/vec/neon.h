/* NEON, which every 64-bit ARM has. See vec.h. */
#include <arm_neon.h>

enum { VEC_LANES = 4, VEC_REGISTERS = 32, VEC_HAS_FMA = 1 };
#define VEC_NEON
#define VEC_SLEEF(function, accuracy) Sleef_##function##f4_##accuracy##advsimd

typedef float vec __attribute__((vector_size(16)));
typedef int32_t ivec __attribute__((vector_size(16)));

TAC_INLINE vec vec_load_first(const float *p, int64_t n)
{
    if (n == VEC_LANES)
        return vld1q_f32(p);
    float32x2_t zero = vdup_n_f32(0);
    if (n == 1)
        return vcombine_f32(vld1_lane_f32(p, zero, 0), zero);
    return vcombine_f32(vld1_f32(p), n == 3 ? vld1_lane_f32(p + 2, zero, 0) : zero);
}

TAC_INLINE void vec_store_first(float *p, vec v, int64_t n)
{
    if (n == VEC_LANES) {
        vst1q_f32(p, v);
    } else if (n == 1) {
        p[0] = v[0];
    } else {
        vst1_f32(p, vget_low_f32(v));
        if (n == 3)
            p[2] = v[2];
    }
}

TAC_INLINE vec vec_load_f16(const uint16_t *p)
{
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(p)));
}

TAC_INLINE ivec vec_widen(const void *p, tac_dtype dtype)
{
    if (tac_item_size(dtype) == 2)
        return dtype == TAC_I16 ? (ivec)vmovl_s16(vld1_s16(p)) : (ivec)vmovl_u16(vld1_u16(p));
    uint32_t four;
    memcpy(&four, p, sizeof four);
    uint32x2_t bytes = vdup_n_u32(four);
    return dtype == TAC_I8 ? (ivec)vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u32(bytes))))
                           : (ivec)vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(bytes))));
}

TAC_INLINE void vec_store_f16(uint16_t *p, vec v)
{
    vst1_u16(p, vreinterpret_u16_f16(vcvt_f16_f32(v)));
}

TAC_INLINE void vec_store_bytes(void *p, vec v)
{
    int16x4_t halves = vmovn_s32(vcvtq_s32_f32(v));
    uint32_t four = vget_lane_u32(vreinterpret_u32_s8(vmovn_s16(vcombine_s16(halves, halves))), 0);
    memcpy(p, &four, sizeof four);
}

TAC_INLINE vec vec_fma(vec a, vec b, vec c)
{
    return vfmaq_f32(c, a, b);
}

TAC_INLINE vec vec_min(vec a, vec b)
{
    return vminq_f32(a, b);
}

TAC_INLINE vec vec_max(vec a, vec b)
{
    return vmaxq_f32(a, b);
}

TAC_INLINE vec vec_select(ivec mask, vec if_set, vec if_clear)
{
    return vbslq_f32((uint32x4_t)mask, if_set, if_clear);
}

TAC_INLINE vec vec_sqrt(vec x)
{
    return vsqrtq_f32(x);
}

TAC_INLINE vec vec_floor(vec x)
{
    return vrndmq_f32(x);
}

TAC_INLINE vec vec_ceil(vec x)
{
    return vrndpq_f32(x);
}

TAC_INLINE vec vec_round(vec x)
{
    return vrndnq_f32(x);
}

TAC_INLINE float vec_sum(vec v)
{
    return vaddvq_f32(v);
}

TAC_INLINE float vec_greatest(vec v)
{
    return vmaxvq_f32(v);
}

TAC_INLINE uint32_t vec_mask_bits(ivec mask)
{
    return vaddvq_u32((uint32x4_t)(mask & (ivec){1, 2, 4, 8}));
}

TAC_INLINE void vec_transpose(vec *rows)
{
    vec zipped[4];
    TAC_UNROLLED(i, 2) {
        zipped[2 * i] = vzip1q_f32(rows[i], rows[i + 2]);
        zipped[2 * i + 1] = vzip2q_f32(rows[i], rows[i + 2]);
    }
    TAC_UNROLLED(i, 2) {
        rows[2 * i] = vzip1q_f32(zipped[i], zipped[i + 2]);
        rows[2 * i + 1] = vzip2q_f32(zipped[i], zipped[i + 2]);
    }
}
