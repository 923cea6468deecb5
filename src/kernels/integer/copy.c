#include "kernels/integer/plan.h"
#include "kernels/loops.h"

/* By pieces of a constant size, the last of which overlaps the one before it. */
TAC_INLINE void copy_rows(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                          int64_t rows, int64_t bytes, int64_t piece)
{
    for (int64_t last = bytes - piece; rows > 0; rows--, to += to_pitch, from += from_pitch) {
        for (int64_t at = 0; at < last; at += piece) {
            TAC_FORGET(at); /* Rows are too short for the compiler's loop or call to pay. */
            memcpy(to + at, from + at, (size_t)piece);
        }
        memcpy(to + last, from + last, (size_t)piece);
    }
}

void tac_copy_plane(const tac_plane *to, const tac_plane *from, int64_t rows, int64_t columns)
    TAC_RT
{
    int64_t item = tac_item_size(to->dtype), bytes = columns * item;
    int64_t to_pitch = to->row_stride * item, from_pitch = from->row_stride * item;
    bool has_rows = to->column_stride == 1 && from->column_stride == 1;
    if (has_rows && bytes >= 32)
        copy_rows(to->data, to_pitch, from->data, from_pitch, rows, bytes, 32);
    else if (has_rows && bytes >= 16)
        copy_rows(to->data, to_pitch, from->data, from_pitch, rows, bytes, 16);
    else if (has_rows && bytes >= 4)
        copy_rows(to->data, to_pitch, from->data, from_pitch, rows, bytes, 4);
    else if (rows > columns)
        for (int64_t i = 0; i < columns; i++)
            tac_copy_row(tac_plane_from(*to, 0, i).data, to->row_stride,
                         tac_plane_from(*from, 0, i).data, from->row_stride, rows, item);
    else
        for (int64_t i = 0; i < rows; i++)
            tac_copy_row(to->data + i * to_pitch, to->column_stride, from->data + i * from_pitch,
                         from->column_stride, columns, item);
}
