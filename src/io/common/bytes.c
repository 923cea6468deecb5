#include "io/common/bytes.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

enum { SPARE_BYTES = 256 };

bool tac_has_at(tac_bytes bytes, size_t at, const char *text)
{
    return bytes.count >= at + strlen(text) && memcmp(bytes.data + at, text, strlen(text)) == 0;
}

static int lower_case(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool tac_same_in_any_case(const char *a, const char *b, size_t count)
{
    for (size_t i = 0; i < count && (a[i] || b[i]); i++)
        if (lower_case(a[i]) != lower_case(b[i]))
            return false;
    return true;
}

size_t tac_bom_length(tac_bytes text)
{
    return tac_has_at(text, 0, "\xef\xbb\xbf") ? 3 : 0;
}

size_t tac_skip_spaces(tac_bytes text, size_t at)
{
    while (at < text.count && text.data[at] && strchr(" \t\r\n", text.data[at]))
        at++;
    return at;
}

size_t tac_text_start(tac_bytes text)
{
    return tac_skip_spaces(text, tac_bom_length(text));
}

static bool make_room(tac_buffer *buffer, uint64_t more)
{
    if (more >= SIZE_MAX / 4 - buffer->count)
        return false;
    size_t capacity = 2 * buffer->count + more + SPARE_BYTES;
    unsigned char *data = tac_allocate(&buffer->allocator, capacity, 1);
    if (!data)
        return false;
    if (buffer->data)
        memcpy(data, buffer->data, buffer->count);
    tac_release(&buffer->allocator, buffer->data);
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void tac_unpack_codes(unsigned char *codes, const unsigned char *packed, size_t count,
                      unsigned bits, bool is_signed)
{
    unsigned sign = is_signed ? 1U << (bits - 1) : 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = i * bits;
        uint64_t window = tac_little_endian(packed + first / 8, first % 8 + bits > 8 ? 2 : 1);
        codes[i] = (unsigned char)(((window >> first % 8 & ((1U << bits) - 1)) ^ sign) - sign);
    }
}

unsigned char *tac_buffer_extend(tac_buffer *buffer, uint64_t count)
{
    /* One byte is always left over, for the zero after text. */
    if (!buffer->failed && count >= buffer->capacity - buffer->count)
        buffer->failed = !make_room(buffer, count);
    if (buffer->failed)
        return NULL;
    buffer->count += count;
    return buffer->data + buffer->count - count;
}

void tac_buffer_append(tac_buffer *buffer, const void *data, size_t count)
{
    unsigned char *place = tac_buffer_extend(buffer, count);
    if (place && count)
        memcpy(place, data, count);
}

void tac_buffer_printf(tac_buffer *buffer, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, values);
    va_end(values);

    char *place = (char *)tac_buffer_extend(buffer, length);
    if (!place)
        return;
    va_start(values, format);
    (void)vsnprintf(place, length + 1, format, values);
    va_end(values);
}

void tac_buffer_free(tac_buffer *buffer)
{
    tac_release(&buffer->allocator, buffer->data);
    *buffer = (tac_buffer){.allocator = buffer->allocator};
}
