#include "kernels/map/vector/machine.h"

#include "kernels/vec/maths.h"

_Static_assert(8 * VEC_LANES <= TAC_MAP_TILE, "a temporary holds a tile");

static const float ranges[][2] = {
    [TAC_I8] = {INT8_MIN, INT8_MAX},
    [TAC_U8] = {0, UINT8_MAX},
    [TAC_I16] = {INT16_MIN, INT16_MAX},
    [TAC_U16] = {0, UINT16_MAX},
};

/* Through an integer, which drops the fraction and the sign of a zero. */
TAC_INLINE vec saturate(vec x, vec least, vec greatest)
{
    vec number = (vec)((ivec)x & ~vec_is_nan(x));
    ivec whole = __builtin_convertvector(vec_min(greatest, vec_max(least, number)), ivec);
    return __builtin_convertvector(whole, vec);
}

TAC_INLINE vec round_to_f16(vec x)
{
    uint16_t halves[VEC_LANES];
    vec_store_f16(halves, x);
    return vec_load_f16(halves);
}

TAC_INLINE vec load_halves(const uint16_t *p, int64_t lanes)
{
    if (lanes == VEC_LANES)
        return vec_load_f16(p);
    uint16_t some[VEC_LANES] = {0};
    for (int i = 0; i < VEC_LANES && i < lanes; i++)
        some[i] = p[i];
    return vec_load_f16(some);
}

TAC_INLINE void store_halves(uint16_t *p, vec v, int64_t lanes)
{
    uint16_t all[VEC_LANES];
    vec_store_f16(lanes == VEC_LANES ? p : all, v);
    for (int i = 0; lanes < VEC_LANES && i < lanes; i++)
        p[i] = all[i];
}

TAC_INLINE vec keep_nan(vec x, vec result)
{
    return vec_select(vec_is_nan(x), x, result);
}

/* Each width is a function of its own, so that it has all the registers to itself. */
#define WIDTH 8
#include "kernels/map/vector/machine_width.h"
#define WIDTH 4
#include "kernels/map/vector/machine_width.h"
#define WIDTH 2
#include "kernels/map/vector/machine_width.h"
#define WIDTH 1
#include "kernels/map/vector/machine_width.h"

void TAC_ISA(tac_run_machine)(const tac_map_program *program, const tac_slot *slots, int64_t count)
    TAC_RT
{
    /* Without FMA each width is twice as much code, so there are only two. */
    int64_t at = 0;
    if (VEC_HAS_FMA && count >= 8 * VEC_LANES)
        at = run_by_8(program, slots, at, count);
    if (count - at >= 4 * VEC_LANES)
        at = run_by_4(program, slots, at, count);
    if (VEC_HAS_FMA && count - at >= 2 * VEC_LANES)
        at = run_by_2(program, slots, at, count);
    if (count > at)
        run_by_1(program, slots, at, count);
}
