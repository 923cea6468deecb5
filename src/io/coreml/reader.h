/* The state of one Core ML load, and what its parts offer each other. MIL is the language of an ML
 * Program. Its f16 tensors are f32 here, but for a function's inputs and outputs.
 *
 * The first mistake sticks to the graph, and later reads give empty values, so code need only stop
 * where it would loop or index by a bad one. */
#ifndef TAC_IO_COREML_READER_H
#define TAC_IO_COREML_READER_H

#include "io/common/flow.h"
#include "io/common/protobuf.h"
#include "io/coreml/schema.h"

#include <string.h>

enum {
    MIL_MAX_DEPTH = 8,
    /* Work, in bytes of program run and of weights unpacked, may come to this much, and this many
     * times the size of the files on top. */
    MIL_WORK_ALLOWANCE = 4 << 20,
    MIL_WORK_RATIO = 16
};

typedef struct mil_reader {
    tac_loader *loader;
    tac_graph *graph;
    bool damaged;
    const char *folder; /* The model file's, from the source's; empty or ending in a slash. */
    tac_names values, blob_files;
    uint64_t work_left;
} mil_reader;

/* What a name stands for. With neither a tensor nor a text, it is nothing that tactus can use. */
typedef struct mil_value {
    tac_value tensor; /* For a state, what it holds by now. */
    tac_value state;
    const char *text;
    bool is_f16;          /* The program declares it as f16. */
    const tac_side *side; /* The innermost that it was defined in. */
} mil_value;

typedef struct mil_element {
    uint32_t code; /* MIL's DataType. */
    tac_dtype dtype;
    uint32_t bits, blob_code;
    bool is_signed;
} mil_element;

typedef struct mil_type {
    const mil_element *element; /* NULL unless it is a tensor of numbers, or a state of one. */
    tac_shape shape;            /* With TAC_ANY, or rank -1, for what is unknown. */
    bool is_string, is_state;
} mil_type;

static inline bool mil_ok(const mil_reader *r)
{
    return !r->damaged && !tac_loader_failed(r->loader);
}

static inline tac_pb_field mil_fields(mil_reader *r, tac_bytes message)
{
    return tac_pb_open(message, &r->damaged);
}

/* Moves to the next field with this tag. False at the end, or once the load has failed. */
static inline bool mil_next(const mil_reader *r, tac_pb_field *field, uint32_t tag)
{
    while (mil_ok(r) && tac_pb_next(field))
        if (field->tag == tag)
            return true;
    return false;
}

static inline tac_pb_field mil_field(mil_reader *r, tac_bytes message, uint32_t tag)
{
    return tac_pb_find(message, tag, &r->damaged);
}

static inline tac_bytes mil_bytes(mil_reader *r, tac_bytes message, uint32_t tag)
{
    return mil_field(r, message, tag).bytes;
}

static inline bool mil_equals(tac_bytes bytes, const char *text)
{
    return bytes.count == strlen(text) &&
           (bytes.count == 0 || memcmp(bytes.data, text, bytes.count) == 0);
}

/* support.c */

/* Damage found earlier is the likelier cause, and is reported instead. */
void tac_mil_fail(mil_reader *r, tac_status status, const char *format, ...) TAC_PRINTF(3, 4);
/* A copy in scratch memory; empty if that fails. */
const char *tac_mil_string(mil_reader *r, tac_bytes bytes);
/* The message of a list whose first field is `name`, as a map's entries and features have it.
 * Its tag is 0 if there is none. */
tac_pb_field tac_mil_find_named(mil_reader *r, tac_bytes message, uint32_t tag, const char *name);
/* Against MIL_WORK_ALLOWANCE. On false, the load has failed. */
bool tac_mil_count_work(mil_reader *r, uint64_t work);

/* package.c */

/* Finds the model's protobuf. On false, the load has failed. */
bool tac_mil_open_package(mil_reader *r, tac_bytes *model);
/* A file that the program names, such as "@model_path/weights/weight.bin". */
bool tac_mil_open_weights(mil_reader *r, const char *name, tac_bytes *file);

/* values.c */

mil_type tac_mil_type(mil_reader *r, tac_bytes value_type);
mil_value tac_mil_literal(mil_reader *r, tac_bytes value);
/* `count` items of `bits` bits each, packed from each byte's lowest bit, as one byte each. */
const void *tac_mil_unpack(mil_reader *r, const void *packed, size_t count, uint32_t bits,
                           bool is_signed);
/* f16 as f32, and any other type as it is. */
tac_value tac_mil_widen(tac_value x);

/* scope.c */

/* Gives a NamedValueType's name a value. Returns where that is kept, or NULL. */
mil_value *tac_mil_define(mil_reader *r, tac_bytes named, mil_value value);
/* On NULL, the load has failed. */
mil_value *tac_mil_lookup(mil_reader *r, const char *name);

/* block.c */

/* Fails with one message that lists every operation that tactus lacks. */
void tac_mil_check_support(mil_reader *r, tac_bytes block);
void tac_mil_run_operation(mil_reader *r, tac_bytes message);
void tac_mil_run_block(mil_reader *r, tac_bytes block);

/* ops/gru_loop.c */

/* If a loop's condition and body make a GRU, gives its variables their last values. */
bool tac_mil_read_gru_loop(mil_reader *r, const tac_bytes blocks[2], tac_value variables[2]);

#endif
