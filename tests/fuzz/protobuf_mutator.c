/* Changing the bytes of a protobuf nearly always breaks one of the lengths around them, and the
 * reader gets no further than that. This changes one field, and writes those lengths anew. */
#include "fuzz/fuzz.h"

#include <pb_decode.h>
#include <pb_encode.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEPTH = 16, LONGEST_VARINT = 10 };

typedef struct field {
    size_t begin, value, payload, end; /* The tag, then any length, then the rest. */
    pb_wire_type_t type;
} field;

static size_t below(unsigned *seed, size_t limit)
{
    return (size_t)rand_r(seed) % limit;
}

/* False if the bytes are no message. */
static bool pick_field(const uint8_t *data, size_t size, unsigned *seed, field *picked)
{
    pb_istream_t in = pb_istream_from_buffer(data, size);
    for (size_t count = 1; in.bytes_left > 0; count++) {
        field next = {.begin = size - in.bytes_left};
        uint32_t tag;
        uint64_t length;
        bool ended;
        if (!pb_decode_tag(&in, &next.type, &tag, &ended))
            return false;
        next.value = size - in.bytes_left;
        pb_istream_t past_length = in;
        if (!pb_skip_field(&in, next.type) ||
            (next.type == PB_WT_STRING && !pb_decode_varint(&past_length, &length)))
            return false;
        next.payload = size - past_length.bytes_left;
        next.end = size - in.bytes_left;
        /* A long field has more inside it to change. */
        if (below(seed, count) == 0 || (next.end - next.begin > size / 2 && below(seed, 2)))
            *picked = next;
    }
    return size > 0;
}

static uint64_t pick_number(unsigned *seed)
{
    static const int64_t edges[] = {INT32_MAX, INT32_MIN, (int64_t)1 << 32,    (int64_t)1 << 40,
                                    INT64_MAX, INT64_MIN, -((int64_t)1 << 62), 1000};
    size_t choice = below(seed, 32);
    return (uint64_t)(choice < sizeof edges / sizeof *edges ? edges[choice]
                                                            : (int64_t)below(seed, 24) - 5);
}

static size_t mutate(uint8_t *data, size_t size, size_t room, unsigned *seed, int depth);

static bool write_changed(pb_ostream_t *out, const uint8_t *data, field f, unsigned *seed,
                          int depth)
{
    enum { DROP, REPEAT, CHOICES = 24 };
    size_t choice = below(seed, CHOICES), length = f.end - f.payload;
    if (choice == DROP)
        return true;
    if (choice == REPEAT && !pb_write(out, data + f.begin, f.end - f.begin))
        return false;
    if (!pb_write(out, data + f.begin, f.value - f.begin))
        return false;
    if (f.type == PB_WT_VARINT)
        return pb_encode_varint(out, pick_number(seed));

    size_t room = f.type == PB_WT_STRING ? 2 * length + LONGEST_VARINT : length;
    uint8_t *inner = calloc(room, 1);
    if (!inner)
        abort();
    memcpy(inner, data + f.payload, length);
    size_t changed = mutate(inner, length, room, seed, depth + 1);
    bool written =
        f.type == PB_WT_STRING ? pb_encode_string(out, inner, changed) : pb_write(out, inner, room);
    free(inner);
    return written;
}

static size_t mutate(uint8_t *data, size_t size, size_t room, unsigned *seed, int depth)
{
    field f = {0};
    if (depth == MOST_DEPTH || below(seed, 16) == 0 || !pick_field(data, size, seed, &f))
        return LLVMFuzzerMutate(data, size, below(seed, 2) && size > 0 ? size : room);

    uint8_t *changed = malloc(room);
    if (!changed)
        abort();
    pb_ostream_t out = pb_ostream_from_buffer(changed, room);
    if (pb_write(&out, data, f.begin) && write_changed(&out, data, f, seed, depth) &&
        pb_write(&out, data + f.end, size - f.end)) {
        size = out.bytes_written;
        memcpy(data, changed, size);
    }
    free(changed);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return mutate(data, size, room, &seed, 0);
}
