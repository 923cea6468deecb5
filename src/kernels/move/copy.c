/* Copies the second operand to the first, bit for bit. f32 goes through the map kernel instead,
 * which transposes by blocks. */
#include "kernels/loops.h"
#include "kernels/table.h"

TAC_INLINE void copy_row(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                         int64_t count, int64_t item)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride * item, from + i * from_stride * item, (size_t)item);
}

void tac_copy_row(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t count,
                  int64_t item) TAC_RT
{
    if (to_stride == 1 && from_stride == 1)
        memmove(to, from, (size_t)(count * item));
    else if (item == 1)
        copy_row(to, to_stride, from, from_stride, count, 1);
    else if (item == 2)
        copy_row(to, to_stride, from, from_stride, count, 2);
    else if (item == 4)
        copy_row(to, to_stride, from, from_stride, count, 4);
    else
        copy_row(to, to_stride, from, from_stride, count, 8);
}

void tac_copy_loops(const tac_loops *loops, char *to, const char *from, int64_t item, int64_t begin,
                    int64_t end) TAC_RT
{
    for (int64_t row = begin; row < end; row++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0};
        tac_loop_offsets(loops, 1, row, offsets);
        tac_copy_row(to + offsets[0] * item, loops->strides[0][0], from + offsets[1] * item,
                     loops->strides[1][0], loops->sizes[0], item);
    }
}

static void bind_copy(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    tac_loops *loops = tac_plan_of(step);
    tac_plan_loops(loops, step->operands, 2, ~0U);
    call->tasks = tac_loop_count(loops, 1);
    call->cost = tac_loop_count(loops, 0) / 4;
}

static void run_copy(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_view *to = &step->operands[0], *from = &step->operands[1];
    tac_copy_loops(tac_plan_of(step), tac_data(worker, to), tac_data(worker, from), to->item, begin,
                   end);
}

TAC_SCALAR_KERNEL(copy, .plan_bytes = sizeof(tac_loops), .bind = bind_copy,
                  .variants = TAC_ONE_VARIANT(run_copy));
