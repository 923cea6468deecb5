#include "io/tflite/flatbuffer.h"

#include "base/numbers.h"

enum { OFFSET_BYTES = 4, VTABLE_HEADER_BYTES = 4, VTABLE_ENTRY_BYTES = 2 };

static bool holds(fb_buffer *buffer, uint64_t at, uint64_t bytes)
{
    bool inside = at <= buffer->bytes.count && bytes <= buffer->bytes.count - at;
    buffer->damaged |= !inside;
    return inside;
}

uint64_t tac_fb_unsigned_at(fb_buffer *buffer, uint64_t at, size_t bytes)
{
    return holds(buffer, at, bytes) ? tac_little_endian(buffer->bytes.data + at, bytes) : 0;
}

int64_t tac_fb_signed_at(fb_buffer *buffer, uint64_t at, size_t bytes)
{
    uint64_t sign = (uint64_t)1 << (8 * bytes - 1);
    return (int64_t)((tac_fb_unsigned_at(buffer, at, bytes) ^ sign) - sign);
}

static uint64_t follow(fb_buffer *buffer, uint64_t offset_at)
{
    return offset_at + tac_fb_unsigned_at(buffer, offset_at, OFFSET_BYTES);
}

static fb_table table_at(fb_buffer *buffer, uint64_t at)
{
    uint64_t vtable = at - (uint64_t)tac_fb_signed_at(buffer, at, OFFSET_BYTES);
    uint64_t bytes = tac_fb_unsigned_at(buffer, vtable, VTABLE_ENTRY_BYTES);
    buffer->damaged |= bytes < VTABLE_HEADER_BYTES;
    if (!holds(buffer, vtable, bytes) || buffer->damaged)
        return (fb_table){.buffer = buffer};
    return (fb_table){buffer, at, vtable + VTABLE_HEADER_BYTES,
                      (int)(bytes - VTABLE_HEADER_BYTES) / VTABLE_ENTRY_BYTES};
}

fb_table tac_fb_root(fb_buffer *buffer)
{
    return table_at(buffer, follow(buffer, 0));
}

/* Where the field lies, or 0. */
static uint64_t place_of(fb_table table, int field)
{
    if (field >= table.field_count)
        return 0;
    uint64_t entry = table.offsets + (uint64_t)field * VTABLE_ENTRY_BYTES;
    uint64_t offset = tac_fb_unsigned_at(table.buffer, entry, VTABLE_ENTRY_BYTES);
    return offset ? table.at + offset : 0;
}

bool tac_fb_has(fb_table table, int field)
{
    return place_of(table, field) != 0;
}

int64_t tac_fb_integer(fb_table table, int field, size_t bytes, int64_t otherwise)
{
    uint64_t at = place_of(table, field);
    return at ? tac_fb_signed_at(table.buffer, at, bytes) : otherwise;
}

float tac_fb_float(fb_table table, int field)
{
    return tac_bits_float((uint32_t)fb_int(table, field));
}

fb_table tac_fb_table(fb_table table, int field)
{
    uint64_t at = place_of(table, field);
    return at ? table_at(table.buffer, follow(table.buffer, at))
              : (fb_table){.buffer = table.buffer};
}

fb_vector tac_fb_vector(fb_table table, int field, size_t item_bytes)
{
    fb_vector vector = {table.buffer, .item_bytes = item_bytes};
    uint64_t at = place_of(table, field);
    if (!at)
        return vector;
    at = follow(table.buffer, at);
    uint64_t count = tac_fb_unsigned_at(table.buffer, at, OFFSET_BYTES);
    if (holds(table.buffer, at + OFFSET_BYTES, count * item_bytes)) {
        vector.at = at + OFFSET_BYTES;
        vector.count = (size_t)count;
    }
    return vector;
}

static bool has_item(fb_vector vector, size_t index)
{
    vector.buffer->damaged |= index >= vector.count;
    return index < vector.count;
}

int64_t tac_fb_item(fb_vector vector, size_t index)
{
    uint64_t at = vector.at + index * vector.item_bytes;
    return has_item(vector, index) ? tac_fb_signed_at(vector.buffer, at, vector.item_bytes) : 0;
}

fb_table tac_fb_table_item(fb_vector vector, size_t index)
{
    if (!has_item(vector, index))
        return (fb_table){.buffer = vector.buffer};
    return table_at(vector.buffer, follow(vector.buffer, vector.at + index * OFFSET_BYTES));
}

tac_bytes tac_fb_contents(fb_vector vector)
{
    return (tac_bytes){vector.buffer->bytes.data + vector.at, vector.count * vector.item_bytes};
}
