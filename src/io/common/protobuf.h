/* Protocol buffers without generated code, over nanopb's streams. Reading copies nothing:
 *
 *     for (tac_pb_field f = tac_pb_open(message, &damaged); tac_pb_next(&f);)
 *         if (f.tag == NAME) ... f.bytes ...
 */
#ifndef TAC_IO_COMMON_PROTOBUF_H
#define TAC_IO_COMMON_PROTOBUF_H

#include "base/memory.h"
#include "io/common/bytes.h"

typedef enum tac_pb_wire {
    TAC_PB_VARINT = 0,
    TAC_PB_FIXED64 = 1,
    TAC_PB_BYTES = 2,
    TAC_PB_FIXED32 = 5
} tac_pb_wire;

typedef struct tac_pb_field {
    uint32_t tag;
    tac_pb_wire wire;
    uint64_t number; /* An integer, or the bits of a float; 0 for TAC_PB_BYTES. */
    tac_bytes bytes; /* A string, message or packed list; otherwise empty. */

    tac_bytes rest;
    bool *damaged; /* Set by the first bad byte, which ends every loop that shares it. */
    bool single;
} tac_pb_field;

tac_pb_field tac_pb_open(tac_bytes message, bool *damaged);
bool tac_pb_next(tac_pb_field *field);

/* The numbers in one occurrence of a repeated field, packed or not:
 *     for (tac_pb_field item = tac_pb_items(&f, TAC_PB_VARINT); tac_pb_next_item(&item);) */
tac_pb_field tac_pb_items(const tac_pb_field *field, tac_pb_wire wire);
bool tac_pb_next_item(tac_pb_field *item);

/* The last field with this tag; if there is none, its `tag` is 0 and its value empty. */
tac_pb_field tac_pb_find(tac_bytes message, uint32_t tag, bool *damaged);
size_t tac_pb_count(tac_bytes message, uint32_t tag, bool *damaged);

float tac_pb_float(const tac_pb_field *field);
/* A copy that ends in a zero, or NULL if out of memory. */
char *tac_pb_string(const tac_pb_field *field, tac_pool *pool);

void tac_pb_put_int(tac_buffer *out, uint32_t tag, int64_t value);
void tac_pb_put_float(tac_buffer *out, uint32_t tag, float value);
void tac_pb_put_bytes(tac_buffer *out, uint32_t tag, const void *data, size_t count);
void tac_pb_put_string(tac_buffer *out, uint32_t tag, const char *text);
/* What is put between the two is a nested message. */
size_t tac_pb_begin(tac_buffer *out, uint32_t tag);
void tac_pb_end(tac_buffer *out, size_t begun);

#endif
