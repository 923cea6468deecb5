/* Reads FlatBuffers tables in place, at any alignment. Whatever points outside the buffer marks it
 * as damaged and reads as absent, so callers check once, at the end. */
#ifndef TAC_IO_TFLITE_FLATBUFFER_H
#define TAC_IO_TFLITE_FLATBUFFER_H

#include "io/common/bytes.h"

typedef struct fb_buffer {
    tac_bytes bytes;
    bool damaged;
} fb_buffer;

/* An absent table is at 0, and has no fields. */
typedef struct fb_table {
    fb_buffer *buffer;
    uint64_t at, offsets;
    int field_count;
} fb_table;

/* All of its items lie inside the buffer. A string is a vector of bytes. */
typedef struct fb_vector {
    fb_buffer *buffer;
    uint64_t at;
    size_t count, item_bytes;
} fb_vector;

/* A number of 1, 2, 4 or 8 bytes, anywhere in the buffer. */
uint64_t tac_fb_unsigned_at(fb_buffer *buffer, uint64_t at, size_t bytes);
int64_t tac_fb_signed_at(fb_buffer *buffer, uint64_t at, size_t bytes);

fb_table tac_fb_root(fb_buffer *buffer);

/* Fields are numbered from 0 in the schema's order, and a union takes two: its tag, its table. */
bool tac_fb_has(fb_table table, int field);
int64_t tac_fb_integer(fb_table table, int field, size_t bytes, int64_t otherwise);
float tac_fb_float(fb_table table, int field);
fb_table tac_fb_table(fb_table table, int field);
fb_vector tac_fb_vector(fb_table table, int field, size_t item_bytes);

int64_t tac_fb_item(fb_vector vector, size_t index);
fb_table tac_fb_table_item(fb_vector vector, size_t index);
tac_bytes tac_fb_contents(fb_vector vector);

/* Fields of the usual kinds, which are 0 or empty by default. */

static inline int fb_byte(fb_table table, int field)
{
    return (uint8_t)tac_fb_integer(table, field, 1, 0);
}

static inline int fb_int(fb_table table, int field)
{
    return (int)tac_fb_integer(table, field, 4, 0);
}

/* Of 32-bit numbers, or of tables. */
static inline fb_vector fb_list(fb_table table, int field)
{
    return tac_fb_vector(table, field, 4);
}

static inline tac_bytes fb_string(fb_table table, int field)
{
    return tac_fb_contents(tac_fb_vector(table, field, 1));
}

#endif
