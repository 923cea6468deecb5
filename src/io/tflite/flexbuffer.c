#include "io/tflite/flexbuffer.h"

#include "base/numbers.h"

enum {
    NULL_TYPE,
    INT,
    UINT,
    FLOAT,
    INDIRECT_INT = 6,
    INDIRECT_FLOAT = 8,
    MAP,
    MIXED_LIST,
    INT_LIST,
    FLOAT_LIST = 13,
    BOOL = 26
};

static flex_value typed(fb_buffer *buffer, uint64_t at, size_t bytes, uint64_t type_at)
{
    uint64_t packed = tac_fb_unsigned_at(buffer, type_at, 1);
    return (flex_value){buffer, at, bytes, (size_t)1 << (packed & 3), (int)(packed >> 2)};
}

static size_t width_at(fb_buffer *buffer, uint64_t at, size_t bytes)
{
    uint64_t width = tac_fb_unsigned_at(buffer, at, bytes);
    bool valid = width == 1 || width == 2 || width == 4 || width == 8;
    buffer->damaged |= !valid;
    return valid ? (size_t)width : 1;
}

/* Offsets lead backwards. */
static uint64_t follow(fb_buffer *buffer, uint64_t at, size_t bytes)
{
    return at - tac_fb_unsigned_at(buffer, at, bytes);
}

static uint64_t contents(flex_value value)
{
    return follow(value.buffer, value.at, value.bytes);
}

flex_value tac_flex_root(fb_buffer *buffer)
{
    uint64_t end = buffer->bytes.count;
    size_t bytes = width_at(buffer, end - 1, 1);
    return typed(buffer, end - 2 - bytes, bytes, end - 2);
}

size_t tac_flex_count(flex_value list)
{
    fb_buffer *buffer = list.buffer;
    uint64_t count =
        tac_fb_unsigned_at(buffer, contents(list) - list.inner_bytes, list.inner_bytes);
    buffer->damaged |= list.type < MAP || list.type > FLOAT_LIST || count > buffer->bytes.count;
    return buffer->damaged ? 0 : (size_t)count;
}

flex_value tac_flex_item(flex_value list, size_t index)
{
    uint64_t first = contents(list), at = first + index * list.inner_bytes;
    if (list.type >= INT_LIST)
        return (flex_value){list.buffer, at, list.inner_bytes, 1, list.type - INT_LIST + INT};
    uint64_t types = first + tac_flex_count(list) * list.inner_bytes;
    return typed(list.buffer, at, list.inner_bytes, types + index);
}

static bool is_key(fb_buffer *buffer, uint64_t at, const char *key)
{
    while (tac_fb_unsigned_at(buffer, at++, 1) == (unsigned char)*key)
        if (!*key++)
            return true;
    return false;
}

flex_value tac_flex_find(flex_value map, const char *key)
{
    fb_buffer *buffer = map.buffer;
    buffer->damaged |= map.type != MAP;
    size_t count = tac_flex_count(map), bytes = map.inner_bytes;
    uint64_t keys = follow(buffer, contents(map) - 3 * bytes, bytes);
    size_t key_bytes = width_at(buffer, contents(map) - 2 * bytes, bytes);
    for (size_t i = 0; i < count; i++)
        if (is_key(buffer, follow(buffer, keys + i * key_bytes, key_bytes), key))
            return tac_flex_item(map, i);
    return (flex_value){buffer, 0, 1, 1, NULL_TYPE};
}

double tac_flex_number(flex_value value, double otherwise)
{
    if (value.type >= INDIRECT_INT && value.type <= INDIRECT_FLOAT)
        value = (flex_value){value.buffer, contents(value), value.inner_bytes, 1,
                             value.type - INDIRECT_INT + INT};
    uint64_t bits = tac_fb_unsigned_at(value.buffer, value.at, value.bytes);
    if (value.type == INT)
        return (double)tac_fb_signed_at(value.buffer, value.at, value.bytes);
    if (value.type == UINT || value.type == BOOL)
        return (double)bits;
    if (value.type == FLOAT && value.bytes >= sizeof(float))
        return value.bytes == sizeof(float) ? (double)tac_bits_float((uint32_t)bits)
                                            : tac_bits_double(bits);
    value.buffer->damaged |= value.type != NULL_TYPE;
    return otherwise;
}

float tac_flex_float(flex_value map, const char *key)
{
    return (float)tac_flex_number(tac_flex_find(map, key), 0);
}
