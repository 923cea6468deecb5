/* The state of one TFLite load, and what its parts offer each other. A tensor's value has the type
 * that the file gives it, so a quantised one holds codes.
 *
 * The first mistake sticks to the graph, and later reads give empty values, so code need only stop
 * where it would loop or index by a bad one. */
#ifndef TAC_IO_TFLITE_READER_H
#define TAC_IO_TFLITE_READER_H

#include "io/common/loader.h"
#include "io/tflite/flatbuffer.h"
#include "io/tflite/schema.h"

enum {
    TFL_MAX_DEPTH = 16,
    /* Tables can be shared and loops unrolled, so a small file can ask for much. Work, in bytes
     * unpacked, may come to this much, and this many times the size of the file on top. */
    TFL_WORK_ALLOWANCE = 64 << 20,
    TFL_WORK_RATIO = 64,
    TFL_OPERATOR_WORK = 1024,
    TFL_OPERAND_WORK = 64,
    TFL_LABEL_BYTES = 64
};

/* A resource variable, or a tensor that a recurrent operator changes in place. */
typedef struct tfl_variable {
    const char *name;
    tac_value initial; /* What CALL_ONCE gave it. */
    tac_value state;   /* None until a call's first value is needed. */
    tac_value now;     /* None until it is read or assigned. */
    struct tfl_variable *next;
} tfl_variable;

typedef struct tfl_value {
    tac_value data;
    tac_value imaginary; /* If it is complex. */
    tfl_variable *variable;
} tfl_value;

/* Both broadcast to the tensor or divide it into blocks. They are none if it is not quantised. */
typedef struct tfl_quantization {
    tac_value scale, zero_point;
} tfl_quantization;

typedef struct tfl_tensor {
    fb_table table;
    const tfl_type *type;
    tfl_value value;
    uint64_t run; /* Of its subgraph, in which the value was written. */
    bool is_constant, knows_quantization;
    tfl_quantization quantization;
} tfl_tensor;

typedef struct tfl_subgraph {
    fb_vector tensor_tables, inputs, outputs, operators;
    tfl_tensor **tensors; /* Each is made when it is first asked for. */
    uint64_t run;
    bool is_checked, is_running, has_initialised;
} tfl_subgraph;

/* One entry of the file's list of operators. */
typedef struct tfl_code {
    const char *name;
    const tfl_builtin *builtin;          /* NULL for a custom one. */
    const struct tfl_operator *operator; /* NULL if tactus lacks it. */
} tfl_code;

typedef struct tfl_reader {
    tac_loader *loader;
    tac_graph *graph;
    fb_buffer file;
    fb_table model;
    tfl_subgraph *subgraphs;
    tfl_code *codes;
    size_t subgraph_count, code_count;
    tfl_variable *variables;
    tac_names resources, port_names;
    uint64_t work_left;
    int depth;
    int open_regions;     /* Branches and loops of the graph, around the current operator. */
    bool is_initialising; /* Inside CALL_ONCE. */
    bool assigns;         /* Outside it, to any resource variable. */
    bool has_flexible_input;
} tfl_reader;

static inline bool tfl_ok(const tfl_reader *r)
{
    return !r->file.damaged && !tac_loader_failed(r->loader);
}

/* support.c */

/* Damage found earlier is the likelier cause, and is reported instead. Returns a failed value. */
tac_value tac_tfl_fail(tfl_reader *r, tac_status status, const char *format, ...) TAC_PRINTF(3, 4);
/* Against TFL_WORK_ALLOWANCE. On false, the load has failed. */
bool tac_tfl_count_work(tfl_reader *r, uint64_t work);
/* Zeroed scratch memory, which counts as work. On NULL, the load has failed. */
void *tac_tfl_take(tfl_reader *r, uint64_t count, size_t size);
/* A copy in scratch memory; empty if that fails. */
const char *tac_tfl_string(tfl_reader *r, tac_bytes bytes);
/* `wanted`, or if that is empty or taken, a name that no other port has. */
const char *tac_tfl_port_name(tfl_reader *r, const char *wanted, const char *kind);
/* A list of sizes or axes. */
tac_shape tac_tfl_list(tfl_reader *r, fb_vector list);
/* On NULL, the load has failed. */
tfl_subgraph *tac_tfl_subgraph(tfl_reader *r, int64_t index);

/* tensors.c */

/* Never NULL: after a mistake it is one with no type. */
tfl_tensor *tac_tfl_tensor(tfl_reader *r, tfl_subgraph *subgraph, int64_t index);
/* The start of its name, for messages. */
const char *tac_tfl_label(const tfl_tensor *tensor, char label[TFL_LABEL_BYTES]);
/* The sizes that the converter saw; and the same with TAC_ANY for those that may differ. */
tac_shape tac_tfl_stored_shape(tfl_reader *r, const tfl_tensor *tensor);
tac_shape tac_tfl_flexible_shape(tfl_reader *r, const tfl_tensor *tensor);
/* A run of the file that a table gives by its offset and size, or else its own vector of bytes. */
tac_bytes tac_tfl_bytes(tfl_reader *r, fb_table table, int vector_field, int offset_field);
bool tac_tfl_has_data(tfl_reader *r, const tfl_tensor *tensor);
/* Its data in the file, or what this run of the subgraph wrote. */
tfl_value tac_tfl_read(tfl_reader *r, const tfl_subgraph *subgraph, tfl_tensor *tensor);
void tac_tfl_write(tfl_reader *r, const tfl_subgraph *subgraph, tfl_tensor *tensor,
                   tfl_value value);
/* Between a tensor's value and its elements in memory, where a complex one has a last axis of 2. */
tfl_value tac_tfl_from_elements(const tfl_tensor *tensor, tac_value elements);
tac_value tac_tfl_to_elements(tfl_value value);

/* sparse.c */

/* Spreads the `stored` items of a sparse tensor over `dense`, which is full of zeros. */
void tac_tfl_densify(tfl_reader *r, fb_table sparsity, tac_shape shape, tac_bytes stored,
                     size_t item_bytes, unsigned char *dense);

/* quantization.c */

tfl_quantization tac_tfl_quantization(tfl_reader *r, tfl_subgraph *subgraph, tfl_tensor *tensor);
/* The numbers that a tensor's data stands for, with f16 as f32; and the way back. */
tac_value tac_tfl_decode(tfl_quantization quantization, tac_value data);
tac_value tac_tfl_encode(tfl_quantization quantization, tac_dtype dtype, tac_value numbers);

/* variables.c */

/* On NULL, the load has failed. */
tfl_variable *tac_tfl_new_variable(tfl_reader *r, const char *name);
/* What it holds by now. If nothing has given it a value, it starts as `blank`. */
tac_value tac_tfl_variable_value(tfl_reader *r, tfl_variable *variable, tac_value blank);
void tac_tfl_update_states(tfl_reader *r);

/* subgraph.c */

/* Fails with one message that lists every operator and type that tactus lacks. */
void tac_tfl_check_support(tfl_reader *r, tfl_subgraph *subgraph);
/* Builds a subgraph, whose inputs and outputs these must match in number. They may be one array. */
void tac_tfl_run(tfl_reader *r, tfl_subgraph *subgraph, const tfl_value *inputs, size_t input_count,
                 tfl_value *outputs, size_t output_count);

#endif
