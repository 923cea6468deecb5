/* Fills a tensor with the random numbers of base/random.h. A task is a line along one axis. */
#include "kernels/table.h"

#include <math.h>

enum { RESULT, MOVED };

typedef struct plan {
    uint64_t key, paces[TAC_CALL_AXIS + 1];
    int line_axis; /* The longest. A scalar's has stride 0. */
} plan;

static void bind_random(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_random_attrs *random = step->params;
    const tac_view *result = &step->operands[RESULT];
    plan *p = tac_plan_of(step);
    p->key = tac_random_key(random->seed);
    p->paces[random->axis] = tac_random_pace(random->axis);
    p->line_axis = 0;
    for (int axis = 0; axis < result->rank; axis++) {
        p->paces[axis] = tac_random_pace(axis);
        p->line_axis = result->dims[axis] >= result->dims[p->line_axis] ? axis : p->line_axis;
    }
    call->tasks = result->rank ? call->cost / result->dims[p->line_axis] : 1;
    call->cost *= random->normal ? 40 : 4;
}

/* By the method of Box and Muller. */
static float normal_from(uint64_t bits)
{
    return sqrtf(-2 * logf(1 - tac_first_uniform(bits))) *
           cosf(6.2831853F * tac_second_uniform(bits));
}

static void run_random(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_random_attrs *random = step->params;
    const tac_view *result = &step->operands[RESULT];
    const plan *p = tac_plan_of(step);
    uint64_t moved = *(const uint64_t *)tac_data(worker, &step->operands[MOVED]);
    uint64_t pace = p->paces[p->line_axis];
    int64_t length = result->rank ? result->dims[p->line_axis] : 1;
    int64_t stride = result->strides[p->line_axis];
    for (int64_t task = begin; task < end; task++) {
        uint64_t counter = p->key + moved * p->paces[random->axis];
        float *line = (float *)tac_data(worker, result);
        for (int64_t axis = 0, rest = task; axis < result->rank; axis++) {
            int64_t index = axis == p->line_axis ? 0 : tac_take_digit(&rest, result->dims[axis]);
            counter += (uint64_t)index * p->paces[axis];
            line += index * result->strides[axis];
        }
        for (int64_t i = 0; i < length; i++, counter += pace) {
            uint64_t bits = tac_scramble(counter);
            line[i * stride] = random->normal ? normal_from(bits) : tac_first_uniform(bits);
        }
    }
}

TAC_SCALAR_KERNEL(random, .plan_bytes = sizeof(plan), .bind = bind_random,
                  .variants = TAC_ONE_VARIANT(run_random));
