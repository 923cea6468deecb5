#include "io/common/protobuf.h"

#include "base/numbers.h"

#include <pb_decode.h>
#include <pb_encode.h>

enum { LONGEST_HEAD = 16 }; /* A tag and a number. */

tac_pb_field tac_pb_open(tac_bytes message, bool *damaged)
{
    return (tac_pb_field){.rest = message, .damaged = damaged};
}

static const unsigned char *position(const tac_pb_field *field, const pb_istream_t *stream)
{
    return field->rest.data + (field->rest.count - stream->bytes_left);
}

static bool read_value(tac_pb_field *field, pb_istream_t *stream)
{
    uint32_t word = 0;
    field->number = 0;
    field->bytes = (tac_bytes){field->rest.data, 0};
    switch (field->wire) {
    case TAC_PB_VARINT:
        return pb_decode_varint(stream, &field->number);
    case TAC_PB_FIXED64:
        return pb_decode_fixed64(stream, &field->number);
    case TAC_PB_FIXED32:
        if (!pb_decode_fixed32(stream, &word))
            return false;
        field->number = word;
        return true;
    case TAC_PB_BYTES:
        if (!pb_decode_varint32(stream, &word))
            return false;
        field->bytes = (tac_bytes){position(field, stream), word};
        return pb_read(stream, NULL, word);
    }
    return false;
}

static bool read_tag(tac_pb_field *field, pb_istream_t *stream)
{
    pb_wire_type_t wire;
    bool ended;
    if (!pb_decode_tag(stream, &wire, &field->tag, &ended))
        return false;
    field->wire = (tac_pb_wire)wire;
    return field->tag != 0;
}

static bool advance(tac_pb_field *field, bool tagged)
{
    if (field->rest.count == 0 || *field->damaged)
        return false;
    pb_istream_t stream = pb_istream_from_buffer(field->rest.data, field->rest.count);
    if ((tagged && !read_tag(field, &stream)) || !read_value(field, &stream)) {
        *field->damaged = true;
        return false;
    }
    field->rest = (tac_bytes){position(field, &stream), stream.bytes_left};
    return true;
}

bool tac_pb_next(tac_pb_field *field)
{
    return advance(field, true);
}

tac_pb_field tac_pb_items(const tac_pb_field *field, tac_pb_wire wire)
{
    if (field->wire != wire && field->wire != TAC_PB_BYTES)
        *field->damaged = true;
    return (tac_pb_field){.tag = field->tag,
                          .wire = wire,
                          .number = field->number,
                          .rest = field->bytes,
                          .damaged = field->damaged,
                          .single = field->wire == wire};
}

bool tac_pb_next_item(tac_pb_field *item)
{
    if (!item->single)
        return advance(item, false);
    item->single = false;
    return true;
}

tac_pb_field tac_pb_find(tac_bytes message, uint32_t tag, bool *damaged)
{
    tac_pb_field found = {.damaged = damaged};
    for (tac_pb_field f = tac_pb_open(message, damaged); tac_pb_next(&f);)
        if (f.tag == tag)
            found = f;
    return found;
}

size_t tac_pb_count(tac_bytes message, uint32_t tag, bool *damaged)
{
    size_t count = 0;
    for (tac_pb_field f = tac_pb_open(message, damaged); tac_pb_next(&f);)
        count += f.tag == tag;
    return count;
}

float tac_pb_float(const tac_pb_field *field)
{
    return tac_bits_float((uint32_t)field->number);
}

char *tac_pb_string(const tac_pb_field *field, tac_pool *pool)
{
    char *text = tac_pool_take(pool, field->bytes.count + 1, 1);
    if (text && field->bytes.count)
        memcpy(text, field->bytes.data, field->bytes.count);
    return text;
}

static void put_head(tac_buffer *out, uint32_t tag, pb_wire_type_t wire, uint64_t number)
{
    pb_byte_t head[LONGEST_HEAD];
    pb_ostream_t stream = pb_ostream_from_buffer(head, sizeof head);
    uint32_t word = (uint32_t)number;
    pb_encode_tag(&stream, wire, tag);
    if (wire == PB_WT_32BIT)
        pb_encode_fixed32(&stream, &word);
    else
        pb_encode_varint(&stream, number);
    tac_buffer_append(out, head, stream.bytes_written);
}

void tac_pb_put_int(tac_buffer *out, uint32_t tag, int64_t value)
{
    put_head(out, tag, PB_WT_VARINT, (uint64_t)value);
}

void tac_pb_put_float(tac_buffer *out, uint32_t tag, float value)
{
    put_head(out, tag, PB_WT_32BIT, tac_float_bits(value));
}

void tac_pb_put_bytes(tac_buffer *out, uint32_t tag, const void *data, size_t count)
{
    put_head(out, tag, PB_WT_STRING, count);
    tac_buffer_append(out, data, count);
}

void tac_pb_put_string(tac_buffer *out, uint32_t tag, const char *text)
{
    tac_pb_put_bytes(out, tag, text, strlen(text));
}

size_t tac_pb_begin(tac_buffer *out, uint32_t tag)
{
    put_head(out, tag, PB_WT_STRING, 0);
    return out->count;
}

/* The length was given one byte. If it needs more, the message moves up. */
void tac_pb_end(tac_buffer *out, size_t begun)
{
    size_t length = out->count - begun;
    pb_byte_t head[LONGEST_HEAD];
    pb_ostream_t stream = pb_ostream_from_buffer(head, sizeof head);
    pb_encode_varint(&stream, length);
    if (!tac_buffer_extend(out, stream.bytes_written - 1))
        return;
    memmove(out->data + begun - 1 + stream.bytes_written, out->data + begun, length);
    memcpy(out->data + begun - 1, head, stream.bytes_written);
}
