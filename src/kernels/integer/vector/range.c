/* Dynamic quantisation's scale and zero point, from one reading of the floats. */
#include "kernels/integer/vector/stage.h"
#include "kernels/loops.h"

#include <math.h>

enum { AT_ONCE = 4 };

typedef struct ends {
    vec least[AT_ONCE], greatest[AT_ONCE];
    ivec has_nan;
} ends;

TAC_INLINE void take_in(ends *e, int i, vec x)
{
    e->least[i] = vec_min(e->least[i], x);
    e->greatest[i] = vec_max(e->greatest[i], x);
    e->has_nan |= vec_is_nan(x);
}

tac_dynamic_range tac_find_range(const tac_view *view, const tac_worker *worker) TAC_RT
{
    tac_loops loops;
    tac_plan_loops(&loops, view, 1, ~0U);
    const int64_t count = loops.sizes[0], stride = loops.strides[0][0];
    ends e = {0}; /* The range takes in 0. */
    for (int64_t row = 0; row < tac_loop_count(&loops, 1); row++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0}, left = count;
        tac_loop_offsets(&loops, 1, row, offsets);
        const float *x = (const float *)tac_data_at(worker, view, offsets[0]);
        /* Backwards, so that the cache has the end as it is read, and the start when it is next. */
        for (; stride == 1 && left >= AT_ONCE * VEC_LANES; left -= AT_ONCE * VEC_LANES)
            TAC_UNROLLED(i, AT_ONCE)
                take_in(&e, i, vec_in_register(vec_load(x + left - (i + 1) * VEC_LANES)));
        while (left-- > 0)
            take_in(&e, 0, vec_splat(x[left * stride]));
    }
    if (vec_any(e.has_nan))
        return (tac_dynamic_range){NAN, 0};
    TAC_UNROLLED(i, AT_ONCE - 1) {
        take_in(&e, 0, e.least[i + 1]);
        take_in(&e, 0, e.greatest[i + 1]);
    }
    float depth = vec_greatest(-e.least[0]),
          step = (vec_greatest(e.greatest[0]) + depth) / UINT8_MAX;
    float scale = step == 0 ? 1 : step, zero = vec_round(vec_splat(depth / scale))[0];
    return (tac_dynamic_range){scale, isnan(zero)        ? 0
                                      : zero < UINT8_MAX ? (uint8_t)zero
                                                         : UINT8_MAX};
}

static void run_range(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    (void)begin, (void)end;
    tac_dynamic_range range = tac_find_range(&step->operands[2], worker);
    *(float *)tac_data(worker, &step->operands[0]) = range.scale;
    *(uint8_t *)tac_data(worker, &step->operands[1]) = range.zero;
}

TAC_VECTOR_KERNEL(dynamic_range, .variants = TAC_ONE_VARIANT(run_range));
