/* What the kernels that work along axes share. Their vectors run either along one line, or across
 * a bundle of neighbouring lines. */
#ifndef TAC_KERNELS_REDUCE_LINES_H
#define TAC_KERNELS_REDUCE_LINES_H

#include "kernels/loops.h"
#include "kernels/map/vector/planes.h"
#include "kernels/reduce/reduce.h"

/* Short or strided lines are worked on side by side, in a workspace of up to this many floats. */
enum { TAC_WORKSPACE_FLOATS = 4096 };

/* Each stretch is a bundle of lines. */
typedef struct tac_bundle_plan {
    bool across;
    tac_stretches lines;
} tac_bundle_plan;

/* A whole vector, or the `left` elements that remain. */
TAC_INLINE vec vec_load_up_to(const float *p, int64_t left)
{
    return left >= VEC_LANES ? vec_load(p) : vec_load_first(p, left);
}

TAC_INLINE void vec_store_up_to(float *p, vec v, int64_t left)
{
    if (left >= VEC_LANES)
        vec_store(p, v);
    else
        vec_store_first(p, v, left);
}

/* Keeps the first `count` lanes of v, and takes the rest from `filler`. */
TAC_INLINE vec vec_keep_first(vec v, int64_t count, vec filler)
{
    const float numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vec_select(vec_load(numbers) < (float)count, v, filler);
}

/* Whether vectors should go across `lines`, in which x is the given operand, when each line is
 * stretches of `length` elements, `stride` apart. */
static inline bool tac_goes_across(const tac_stretches *lines, int operand, int64_t length,
                                   int64_t stride)
{
    int64_t count = lines->loops.sizes[0];
    if (stride != 1 && tac_stretch_stride(lines, operand) == 1)
        return count >= tac_min64(length, 3);
    return length < VEC_LANES && count > length;
}

/* How many lines of this length fit side by side in the workspace, in whole vectors; perhaps none.
 */
static inline int64_t tac_lines_in_workspace(int64_t length)
{
    return tac_min64(TAC_WORKSPACE_FLOATS / tac_max64(length, 1), 256) / VEC_LANES * VEC_LANES;
}

/* As much of the workspace as the lines of x along `axis` can fill. */
static inline int64_t tac_workspace_bytes(const tac_view *x, int axis)
{
    int64_t lines = tac_times(tac_count_axes(x, 0, axis), tac_count_axes(x, axis + 1, x->rank));
    return tac_min64(tac_times(lines + VEC_LANES, x->dims[axis]), TAC_WORKSPACE_FLOATS) *
           (int64_t)sizeof(float);
}

/* A bundle of an operand's lines along one axis, as the columns of a plane. */
static inline tac_plane tac_bundle_plane(const tac_step *step, const tac_worker *worker,
                                         const tac_stretches *lines, const int64_t *offsets,
                                         int operand, int axis)
{
    const tac_view *view = &step->operands[operand];
    return (tac_plane){tac_data_at(worker, view, offsets[operand]), view->strides[axis],
                       tac_stretch_stride(lines, operand), view->dtype};
}

/* One column of a plane, from row `start` on, as a row. */
static inline tac_plane tac_column_of(const tac_plane *plane, int64_t column, int64_t start)
{
    return (tac_plane){tac_plane_from(*plane, start, column).data, 0, plane->row_stride,
                       plane->dtype};
}

static inline bool tac_is_float_row(const tac_plane *row)
{
    return row->dtype == TAC_F32 && row->column_stride == 1;
}

/* Rows of floats, `pitch` apart. */
typedef struct tac_float_rows {
    const float *first;
    int64_t pitch;
} tac_float_rows;

/* A plane as floats: where they lie, or else converted in `buffer`. */
static inline tac_float_rows tac_floats_of(const tac_plane *plane, int64_t rows, int64_t columns,
                                           float *buffer)
{
    if (tac_is_float_row(plane))
        return (tac_float_rows){(const float *)plane->data, plane->row_stride};
    tac_read_plane(buffer, columns, plane, rows, columns);
    return (tac_float_rows){buffer, columns};
}

#endif
