/* Runs of bytes that someone else owns, and buffers that grow. */
#ifndef TAC_IO_COMMON_BYTES_H
#define TAC_IO_COMMON_BYTES_H

#include "base/error.h"

typedef struct tac_bytes {
    const unsigned char *data;
    size_t count;
} tac_bytes;

bool tac_has_at(tac_bytes bytes, size_t at, const char *text);

/* Compares at most `count` bytes of two texts. Only ASCII letters have a case, in any locale. */
bool tac_same_in_any_case(const char *a, const char *b, size_t count);

/* The length of the UTF-8 byte-order mark that editors may put before a text; 0 if it has none. */
size_t tac_bom_length(tac_bytes text);
/* The first place from `at` on that is no space, tab or line end. */
size_t tac_skip_spaces(tac_bytes text, size_t at);
/* Past any byte-order mark, and the spaces after it. */
size_t tac_text_start(tac_bytes text);

/* Gives each of `count` codes of 1 to 8 bits a byte. They are packed from the lowest bit up. */
void tac_unpack_codes(unsigned char *codes, const unsigned char *packed, size_t count,
                      unsigned bits, bool is_signed);

/* All zero is an empty buffer. Once an allocation has failed, every call does nothing. */
typedef struct tac_buffer {
    tac_allocator allocator;
    unsigned char *data;
    size_t count, capacity;
    bool failed;
} tac_buffer;

/* Adds `count` bytes for the caller to fill, or returns NULL. */
unsigned char *tac_buffer_extend(tac_buffer *buffer, uint64_t count);
void tac_buffer_append(tac_buffer *buffer, const void *data, size_t count);
/* A zero follows the text, uncounted. Mind that %f and %g follow the locale. */
void tac_buffer_printf(tac_buffer *buffer, const char *format, ...) TAC_PRINTF(2, 3);
void tac_buffer_free(tac_buffer *buffer);

static inline tac_bytes tac_buffer_bytes(const tac_buffer *buffer)
{
    return (tac_bytes){buffer->data, buffer->count};
}

/* The unsigned number in `count` bytes, at most 8, of any alignment. */
static inline uint64_t tac_little_endian(const unsigned char *data, size_t count)
{
    uint64_t number = 0;
    for (size_t i = 0; i < count; i++)
        number |= (uint64_t)data[i] << 8 * i;
    return number;
}

#endif
