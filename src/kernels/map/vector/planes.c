#include "kernels/map/vector/planes.h"

typedef uint16_t words __attribute__((vector_size(2 * VEC_LANES), aligned(2), may_alias));

TAC_INLINE float read_one(const char *data, int64_t at, tac_dtype dtype)
{
    // clang-format off
    switch (dtype) {
    case TAC_F16:  return tac_half_to_float(((const uint16_t *)data)[at]);
    case TAC_BOOL: return ((const uint8_t *)data)[at] != 0;
    case TAC_I8:   return ((const int8_t *)data)[at];
    case TAC_U8:   return ((const uint8_t *)data)[at];
    case TAC_I16:  return ((const int16_t *)data)[at];
    case TAC_U16:  return ((const uint16_t *)data)[at];
    case TAC_I32:  return (float)((const int32_t *)data)[at];
    case TAC_U32:  return (float)((const uint32_t *)data)[at];
    case TAC_I64:  return (float)((const int64_t *)data)[at];
    case TAC_U64:  return (float)((const uint64_t *)data)[at];
    case TAC_F64:  return (float)((const double *)data)[at];
    default:       return ((const float *)data)[at];
    }
    // clang-format on
}

TAC_INLINE vec read_vector(const char *data, int64_t at, tac_dtype dtype)
{
    if (dtype == TAC_BOOL)
        return vec_from_mask(vec_load_as(data, at, TAC_U8) != 0);
    if (dtype != TAC_U32 && tac_item_size(dtype) < 8)
        return vec_load_as(data, at, dtype);
    vec v = vec_zero();
    for (int i = 0; i < VEC_LANES; i++)
        v[i] = read_one(data, at + i, dtype);
    return v;
}

TAC_INLINE void write_one(char *data, int64_t at, float value, tac_dtype dtype)
{
    // clang-format off
    switch (dtype) {
    case TAC_F16: ((uint16_t *)data)[at] = tac_float_to_half(value); break;
    case TAC_I8:  ((int8_t *)data)[at] = (int8_t)value; break;
    case TAC_U8:  ((uint8_t *)data)[at] = (uint8_t)value; break;
    case TAC_I16: ((int16_t *)data)[at] = (int16_t)value; break;
    case TAC_U16: ((uint16_t *)data)[at] = (uint16_t)value; break;
    default:      ((float *)data)[at] = value; break;
    }
    // clang-format on
}

TAC_INLINE void write_vector(char *data, int64_t at, vec v, tac_dtype dtype)
{
    if (dtype == TAC_F32)
        vec_store((float *)data + at, v);
    else if (dtype == TAC_F16)
        vec_store_f16((uint16_t *)data + at, v);
    else if (tac_item_size(dtype) == 1)
        vec_store_bytes(data + at, v);
    else
        *(words *)(data + 2 * at) =
            __builtin_convertvector(__builtin_convertvector(v, ivec), words);
}

/* Lane i is number (first + i * step) / repeats, plus `leap` in the upper half, of a's lanes and
 * then b's. All four are constants. */
TAC_INLINE vec pick_lanes(vec a, vec b, int first, int step, int repeats, int leap)
{
    ivec index = {0};
    TAC_UNROLLED(i, VEC_LANES)
        index[i] = (first + i * step) / repeats + (i < VEC_LANES / 2 ? 0 : leap);
#ifdef __clang__
    vec picked = {0};
    TAC_UNROLLED(i, VEC_LANES)
        picked[i] = (index[i] < VEC_LANES ? a : b)[index[i] % VEC_LANES];
    return picked;
#else
    return __builtin_shuffle(a, b, index);
#endif
}

/* Steps through `count` by whole vectors, the last of which overlaps the one before it. */
TAC_INLINE int64_t next_vector(int64_t at, int64_t count)
{
    return at + VEC_LANES == count ? count : tac_min64(at + VEC_LANES, count - VEC_LANES);
}

/* Long loops, though they stride, beat rows shorter than this. */
enum { SHORT_ROW = 6 };

/* Four at a time, or the loop would cost more than its moves. */
static TAC_NOINLINE void copy_strided(float *to, int64_t to_stride, const float *from,
                                      int64_t from_stride, int64_t count)
{
    for (; count >= 4; count -= 4, to += 4 * to_stride, from += 4 * from_stride)
        TAC_UNROLLED(i, 4)
            to[i * to_stride] = from[i * from_stride];
    for (int64_t i = 0; i < count; i++)
        to[i * to_stride] = from[i * from_stride];
}

/* Reading and writing walk a plane alike. Both fields are constants wherever they are inlined. */
typedef struct transfer {
    enum { READ, WRITE } direction;
    tac_dtype dtype;
} transfer;

TAC_INLINE void move_strided(transfer t, float *floats, int64_t pitch, char *data, int64_t start,
                             int64_t stride, int64_t count)
{
    bool copies = t.dtype == TAC_F32 && count >= VEC_LANES;
    if (copies && t.direction == READ)
        copy_strided(floats, pitch, (const float *)data + start, stride, count);
    else if (copies)
        copy_strided((float *)data + start, stride, floats, pitch, count);
    else if (t.direction == READ)
        for (int64_t i = 0; i < count; i++)
            floats[i * pitch] = read_one(data, start + i * stride, t.dtype);
    else
        for (int64_t i = 0; i < count; i++)
            write_one(data, start + i * stride, floats[i * pitch], t.dtype);
}

TAC_INLINE void move_vector(transfer t, float *floats, char *data, int64_t at)
{
    if (t.direction == READ)
        vec_store(floats, read_vector(data, at, t.dtype));
    else
        write_vector(data, at, vec_load(floats), t.dtype);
}

/* Of these types, every other element is often wanted: chroma, or the pixels that it is made of. */
TAC_INLINE bool is_sample(tac_dtype dtype)
{
    return dtype == TAC_U8 || dtype == TAC_U16 || dtype == TAC_F32;
}

TAC_INLINE void move_row(transfer t, float *floats, char *data, int64_t start, int64_t stride,
                         int64_t count)
{
    if (stride == 1 && count >= VEC_LANES) {
        int64_t last = count - VEC_LANES;
        for (int64_t i = 0; i < last; i += VEC_LANES)
            move_vector(t, floats + i, data, start + i);
        move_vector(t, floats + last, data, start + last);
    } else if (t.direction == READ && stride == 2 && count >= VEC_LANES && is_sample(t.dtype)) {
        for (int64_t i = 0; i < count; i = next_vector(i, count)) {
            /* The second load is one early, so that it ends with an element of the row. */
            vec first = read_vector(data, start + 2 * i, t.dtype);
            vec second = read_vector(data, start + 2 * i + VEC_LANES - 1, t.dtype);
            vec_store(floats + i, pick_lanes(first, second, 0, 2, 1, 1));
        }
    } else if (t.direction == READ && stride == 0 && count >= VEC_LANES) {
        vec same = vec_splat(read_one(data, start, t.dtype));
        for (int64_t i = 0; i < count; i = next_vector(i, count))
            vec_store(floats + i, same);
    } else {
        move_strided(t, floats, 1, data, start, stride, count);
    }
}

TAC_INLINE void move_rows(transfer t, float *floats, int64_t pitch, tac_plane p, int64_t rows,
                          int64_t columns)
{
    if (columns < SHORT_ROW && rows > columns)
        for (int64_t column = 0; column < columns; column++)
            move_strided(t, floats + column, pitch, p.data, column * p.column_stride, p.row_stride,
                         rows);
    else
        for (int64_t row = 0; row < rows; row++)
            move_row(t, floats + row * pitch, p.data, row * p.row_stride, p.column_stride, columns);
}

/* to[row][column] = from[column][row], for at least a vector each way. It reads f32, f16, or
 * any type of one byte. */
static void transpose(float *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                      tac_dtype dtype, int64_t rows, int64_t columns)
{
    const int32_t sign = dtype == TAC_I8 ? 0x80 : 0;
    const vec greatest = vec_splat(dtype == TAC_BOOL ? 1 : UINT8_MAX);
    for (int64_t row = 0; row < rows; row = next_vector(row, rows)) {
        for (int64_t column = 0; column < columns; column = next_vector(column, columns)) {
            vec block[VEC_LANES];
            const int64_t first = column * from_pitch + row;
            if (dtype == TAC_F32) {
                TAC_UNROLLED(i, VEC_LANES)
                    block[i] = vec_load((const float *)from + first + i * from_pitch);
            } else if (dtype == TAC_F16) {
                TAC_UNROLLED(i, VEC_LANES)
                    block[i] = vec_load_as(from, first + i * from_pitch, TAC_F16);
            } else {
                TAC_UNROLLED(i, VEC_LANES)
                    block[i] = vec_min(
                        greatest,
                        __builtin_convertvector(
                            (vec_widen(from + first + i * from_pitch, TAC_U8) ^ sign) - sign, vec));
            }
            vec_transpose(block);
            TAC_UNROLLED(i, VEC_LANES)
                vec_store(to + (row + i) * to_pitch + column, block[i]);
        }
    }
}

static bool runs_down_columns(const tac_plane *plane, int64_t rows, int64_t columns)
{
    return plane->row_stride == 1 && plane->column_stride != 1 && rows >= VEC_LANES &&
           columns >= VEC_LANES;
}

/* Makes rows that follow each other on both sides into one. */
static void join_rows(const tac_plane *plane, int64_t pitch, int64_t *rows, int64_t *columns)
{
    if (pitch == *columns && plane->row_stride == *columns * plane->column_stride) {
        *columns *= *rows;
        *rows = 1;
    }
}

TAC_INLINE void repeat_each(float *to, const float *from, int64_t count, int times)
{
    for (int64_t at = 0; at < count; at = next_vector(at, count)) {
        vec v = vec_load(from + at);
        TAC_UNROLLED(i, times)
            vec_store(to + at * times + i * VEC_LANES,
                      pick_lanes(v, v, i * VEC_LANES, 1, times, 0));
    }
}

enum { MOST_REPEATS = 4 };

/* One element for each of at least a vector of short rows, as a mask has for a pixel's channels. */
static TAC_NOINLINE void read_repeated(float *to, const tac_plane *from, int64_t rows,
                                       int64_t columns)
{
    enum { STAGED = 256 };
    float staged[STAGED + VEC_LANES];
    for (int64_t count, row = 0; row < rows; row += count, to += count * columns) {
        count = rows - row < STAGED + VEC_LANES ? rows - row : STAGED;
        tac_plane part = {tac_plane_from(*from, row, 0).data, 0, from->row_stride, from->dtype};
        const float *singles = (const float *)part.data;
        if (part.dtype != TAC_F32 || part.column_stride != 1) {
            tac_read_plane(staged, 0, &part, 1, count);
            singles = staged;
        }
        // clang-format off
        switch (columns) {
        case 2:  repeat_each(to, singles, count, 2); break;
        case 3:  repeat_each(to, singles, count, 3); break;
        default: repeat_each(to, singles, count, MOST_REPEATS); break;
        }
        // clang-format on
    }
}

void tac_read_plane(float *to, int64_t pitch, const tac_plane *from, int64_t rows, int64_t columns)
    TAC_RT
{
    join_rows(from, pitch, &rows, &columns);
    if (from->column_stride == 0 && pitch == columns && columns > 1 && columns <= MOST_REPEATS &&
        rows >= VEC_LANES) {
        read_repeated(to, from, rows, columns);
        return;
    }
    if ((tac_is_vector_float(from->dtype) || tac_item_size(from->dtype) == 1) &&
        runs_down_columns(from, rows, columns)) {
        transpose(to, pitch, from->data, from->column_stride, from->dtype, rows, columns);
        return;
    }
    // clang-format off
    switch (from->dtype) {
    case TAC_F32:  move_rows((transfer){READ, TAC_F32}, to, pitch, *from, rows, columns); break;
    case TAC_F16:  move_rows((transfer){READ, TAC_F16}, to, pitch, *from, rows, columns); break;
    case TAC_BOOL: move_rows((transfer){READ, TAC_BOOL}, to, pitch, *from, rows, columns); break;
    case TAC_I8:   move_rows((transfer){READ, TAC_I8}, to, pitch, *from, rows, columns); break;
    case TAC_U8:   move_rows((transfer){READ, TAC_U8}, to, pitch, *from, rows, columns); break;
    case TAC_I16:  move_rows((transfer){READ, TAC_I16}, to, pitch, *from, rows, columns); break;
    case TAC_U16:  move_rows((transfer){READ, TAC_U16}, to, pitch, *from, rows, columns); break;
    case TAC_I32:  move_rows((transfer){READ, TAC_I32}, to, pitch, *from, rows, columns); break;
    case TAC_I64:  move_rows((transfer){READ, TAC_I64}, to, pitch, *from, rows, columns); break;
    case TAC_U32:  move_rows((transfer){READ, TAC_U32}, to, pitch, *from, rows, columns); break;
    case TAC_U64:  move_rows((transfer){READ, TAC_U64}, to, pitch, *from, rows, columns); break;
    case TAC_F64:  move_rows((transfer){READ, TAC_F64}, to, pitch, *from, rows, columns); break;
    }
    // clang-format on
}

void tac_write_plane(const tac_plane *to, const float *from, int64_t pitch, int64_t rows,
                     int64_t columns) TAC_RT
{
    join_rows(to, pitch, &rows, &columns);
    if (to->dtype == TAC_F32 && runs_down_columns(to, rows, columns)) {
        transpose((float *)to->data, to->column_stride, (const char *)from, pitch, TAC_F32, columns,
                  rows);
        return;
    }
    float *floats = (float *)from; /* They are only read. */
    // clang-format off
    switch (to->dtype) {
    case TAC_F32: move_rows((transfer){WRITE, TAC_F32}, floats, pitch, *to, rows, columns); break;
    case TAC_F16: move_rows((transfer){WRITE, TAC_F16}, floats, pitch, *to, rows, columns); break;
    case TAC_I8:  move_rows((transfer){WRITE, TAC_I8}, floats, pitch, *to, rows, columns); break;
    case TAC_I16: move_rows((transfer){WRITE, TAC_I16}, floats, pitch, *to, rows, columns); break;
    case TAC_U16: move_rows((transfer){WRITE, TAC_U16}, floats, pitch, *to, rows, columns); break;
    default:      move_rows((transfer){WRITE, TAC_U8}, floats, pitch, *to, rows, columns); break;
    }
    // clang-format on
}
