/* MIL's operations, and how those that build them read their arguments. */
#ifndef TAC_IO_COREML_OPS_OPERATIONS_H
#define TAC_IO_COREML_OPS_OPERATIONS_H

#include "io/common/shapes.h"
#include "io/coreml/reader.h"

/* Where the arguments that a call has read begin in its message. No operation has this many. */
typedef struct mil_arguments_read {
    const unsigned char *entries[32];
    size_t count;
} mil_arguments_read;

typedef struct mil_call {
    mil_reader *reader;
    const struct mil_operation *operation;
    tac_bytes message;
    mil_arguments_read *read;
    const char *name;   /* Its first output's. */
    mil_value *outputs; /* For an operation that gives more than one tensor to fill. */
    size_t output_count;
} mil_call;

typedef struct mil_operation {
    const char *type;
    /* Returns the first output, or none if it has filled `outputs` itself. */
    tac_value (*build)(mil_call *call);
    union { /* For a `build` that serves several operations. */
        tac_value (*unary)(tac_value x);
        tac_value (*binary)(tac_value a, tac_value b);
        tac_value (*reduce)(tac_value x, tac_axes axes, tac_keep keep);
        tac_value (*find)(tac_value x, int axis, tac_keep keep);
        tac_value (*pool)(tac_value x, const tac_pool_options *options);
    };
} mil_operation;

/* Each table ends with a row that has no type. */
extern const mil_operation tac_mil_control_operations[], tac_mil_elementwise_operations[],
    tac_mil_shape_operations[], tac_mil_index_operations[], tac_mil_reduce_operations[],
    tac_mil_layer_operations[], tac_mil_recurrent_operations[], tac_mil_resize_operations[],
    tac_mil_weight_operations[];

/* Both fail the load, naming the call, and return a failed value. */
tac_value tac_mil_refuse(const mil_call *call, tac_status status, const char *format, ...)
    TAC_PRINTF(3, 4);
/* For a value that must be known at load time and is not. */
tac_value tac_mil_fail_unknown(const mil_call *call, tac_value value, const char *what);

/* An argument, from the operation's inputs or attributes; NULL if absent. */
mil_value *tac_mil_argument(const mil_call *call, const char *name);
/* Counts an argument as read: the caller knows that it changes nothing. */
void tac_mil_skip(const mil_call *call, const char *name);
/* Fails the load if the call has an argument that was not read. */
void tac_mil_check_read(const mil_call *call);

/* A required tensor, and one that may be none. */
tac_value tac_mil_tensor(const mil_call *call, const char *name);
tac_value tac_mil_optional(const mil_call *call, const char *name);
/* A tuple of at least one tensor. On NULL, the load has failed. */
tac_value *tac_mil_tensors(const mil_call *call, const char *name, size_t *count);

/* These must be known at load time. Integers are at most 32 bits wide. */
float tac_mil_number(const mil_call *call, const char *name, float otherwise);
int tac_mil_integer(const mil_call *call, const char *name, int otherwise);

/* Returns how many there are, or 0 if absent. They may be flexible, and data may decide them. */
size_t tac_mil_sizes(const mil_call *call, const char *name, tac_dim *sizes, size_t capacity);
/* The same as a list, and as a list of fixed numbers. */
tac_shape tac_mil_shape(const mil_call *call, const char *name);
tac_shape tac_mil_shape_within(const mil_call *call, const char *name, tac_dim bound);
tac_shape tac_mil_integers(const mil_call *call, const char *name);
/* An axis of a tensor of this rank, counted from the front. On a mistake, 0. */
int tac_mil_axis(const mil_call *call, const char *name, int otherwise, int rank);
/* Where a string, in any case, stands among the `choices`, which end with NULL. */
int tac_mil_choice(const mil_call *call, const char *name, const char *const *choices,
                   int otherwise);
#define MIL_CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* What the program says that the first output is. */
mil_type tac_mil_declared(const mil_call *call);
/* Sets an output that the program may leave out. */
void tac_mil_set_output(mil_call *call, size_t position, tac_value tensor);

static inline tac_value mil_x(const mil_call *call)
{
    return tac_mil_tensor(call, "x");
}

static inline int mil_rank(tac_value x)
{
    return tac_shape_of(x).rank;
}

static inline bool mil_is(const mil_call *call, const char *type)
{
    return strcmp(call->operation->type, type) == 0;
}

#endif
