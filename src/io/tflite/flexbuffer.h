/* Reads the numbers, lists and maps of a FlexBuffer, in which custom operators keep their options.
 * Damage, or a value of another kind than is asked for, marks the buffer. */
#ifndef TAC_IO_TFLITE_FLEXBUFFER_H
#define TAC_IO_TFLITE_FLEXBUFFER_H

#include "io/tflite/flatbuffer.h"

typedef struct flex_value {
    fb_buffer *buffer;
    uint64_t at;
    size_t bytes;       /* Of the value itself, or of the offset that leads to it. */
    size_t inner_bytes; /* Of each number that such an offset leads to. */
    int type;           /* 0 is null. */
} flex_value;

flex_value tac_flex_root(fb_buffer *buffer);
/* Null if the map has no such key. */
flex_value tac_flex_find(flex_value map, const char *key);
size_t tac_flex_count(flex_value list);
flex_value tac_flex_item(flex_value list, size_t index);
/* A number or a bool; `otherwise` for null. */
double tac_flex_number(flex_value value, double otherwise);
/* The number under a key of a map, or 0. */
float tac_flex_float(flex_value map, const char *key);

#endif
