/* What the builder of one ONNX operator sees, and the helpers that builders share.
 *
 * As in the graph, the first mistake sticks. After it, helpers return harmless values (an axis in
 * range, a count at its least), so a builder checks only before it indexes, divides or loops.
 *
 * Nothing is ignored: a node is refused if it has an attribute or optional input that its builder
 * did not ask for, or an output that its builder did not make.
 *
 * A sequence is a value with no graph, whose id counts the document's sequences from 1. */
#ifndef TAC_IO_ONNX_READ_CALL_H
#define TAC_IO_ONNX_READ_CALL_H

#include "base/numbers.h"
#include "io/common/flow.h"
#include "io/common/shapes.h"
#include "io/onnx/read/document.h"

enum { ONNX_USUAL_OPERANDS = 9, ONNX_LONGEST_LIST = 2 * TAC_MAX_RANK };

typedef struct onnx_call {
    onnx_document *document;
    tac_graph *g;
    const onnx_node *node;
    const struct onnx_operator *row;
    int64_t opset;
    tac_value in[ONNX_USUAL_OPERANDS]; /* The inputs that the row requires; the rest are none. */
    tac_value *out;                    /* At least ONNX_USUAL_OPERANDS of them. */
    size_t in_count, out_count;
    /* Builds a graph that sees the names around the node, through `side` unless that is NULL.
     * `outputs` gets all of the graph's. */
    void (*build_body)(struct onnx_call *c, const onnx_graph *body, const tac_side *side,
                       const tac_value *inputs, tac_value *outputs);

    /* Not for builders. */
    tac_value *operands; /* Every input. */
    const struct onnx_scope *scope;
    const onnx_graph *function; /* The one that this node calls, if any. */
    struct onnx_call *caller;
    const struct onnx_operator *(*find_operator)(const char *name);
    const char *prefix;                    /* Of the attributes' names, or NULL. */
    uint64_t attributes_read, inputs_read; /* A bit for each. The last stands for later ones too. */
} onnx_call;

typedef struct onnx_operator {
    const char *name;
    int required;                     /* Inputs. */
    tac_value (*build)(onnx_call *c); /* Returns the first output, and stores any others. */
    union {                           /* For a builder that serves several operators. */
        tac_value (*formula)(onnx_call *c);
        const char *standard; /* The operator that it is a form of. */
        tac_value (*unary)(tac_value x);
        tac_value (*binary)(tac_value a, tac_value b);
        tac_value (*reduce)(tac_value x, tac_axes axes, tac_keep keep);
        tac_value (*search)(tac_value x, int axis, tac_keep keep);
        tac_value (*along)(tac_value x, int axis);
        tac_value (*scan)(tac_value x, int axis, const tac_cumulative_options *options);
    } with;
} onnx_operator;

typedef struct onnx_family {
    const onnx_operator *rows;
    size_t count;
} onnx_family;

onnx_family tac_onnx_attention(void);
onnx_family tac_onnx_control(void);
onnx_family tac_onnx_elementwise(void);
onnx_family tac_onnx_indexing(void);
onnx_family tac_onnx_losses(void);
onnx_family tac_onnx_norms(void);
onnx_family tac_onnx_ort_attention(void);
onnx_family tac_onnx_ort_fusions(void);
onnx_family tac_onnx_ort_norms(void);
onnx_family tac_onnx_ort_quantized(void);
onnx_family tac_onnx_ort_weights(void);
onnx_family tac_onnx_packing(void);
onnx_family tac_onnx_products(void);
onnx_family tac_onnx_quantization(void);
onnx_family tac_onnx_random(void);
onnx_family tac_onnx_recurrences(void);
onnx_family tac_onnx_reductions(void);
onnx_family tac_onnx_resizing(void);
onnx_family tac_onnx_sampling(void);
onnx_family tac_onnx_selection(void);
onnx_family tac_onnx_sequences(void);
onnx_family tac_onnx_shapes(void);
onnx_family tac_onnx_signals(void);
onnx_family tac_onnx_sources(void);
onnx_family tac_onnx_windows(void);

const onnx_operator *tac_onnx_find_operator(const char *name);
/* Whether mathematics defines the operator, so that no later opset can change its result. */
bool tac_onnx_is_settled(const char *name);
/* Whether it works alike on elements of under 8 bits and on the bytes that hold them here. */
bool tac_onnx_takes_codes(const char *name);
/* Fails if the value is such elements. */
void tac_onnx_refuse_codes(const onnx_call *c, tac_value value);

static inline bool tac_onnx_is_sequence(tac_value value)
{
    return !value.graph && value.id;
}

/* A tensor or a sequence, rather than none. */
static inline bool tac_onnx_is_given(tac_value value)
{
    return value.graph || value.id;
}

/* Whether that input of the operator may be a sequence. */
bool tac_onnx_takes_sequence(const char *name, size_t input);

/* Takes the inputs that the row requires, and builds it. */
tac_value tac_onnx_build_row(onnx_call *c);

/* A standard operator as one step of another. It reads the node's attributes as its own. */
typedef struct onnx_step {
    const char *name;
    tac_value *inputs;
    size_t count;
    const char *prefix; /* Of its attributes' names, or NULL. */
    int64_t opset;      /* 0 means the newest. */
    tac_value *outputs; /* NULL, or room for ONNX_USUAL_OPERANDS: all that it always makes. */
} onnx_step;

#define ONNX_INPUTS(...)                                                                           \
    .inputs = (tac_value[]){__VA_ARGS__},                                                          \
    .count = sizeof((tac_value[]){__VA_ARGS__}) / sizeof(tac_value)

/* Returns the first output. */
tac_value tac_onnx_step(onnx_call *c, onnx_step step);
#define ONNX_STEP(c, op, ...) tac_onnx_step(c, (onnx_step){op, ONNX_INPUTS(__VA_ARGS__)})

/* The builder of a formula of several steps. An f16 one is computed in f32, and rounded once. */
tac_value tac_onnx_formula(onnx_call *c);
/* Fails if the node has an attribute or input that has not been asked for. */
void tac_onnx_check_consumed(onnx_call *c);

/* Puts the operator and the node's name before the message. Returns a failed value. */
tac_value tac_onnx_fail(const onnx_call *c, tac_status status, const char *format, ...)
    TAC_PRINTF(3, 4);
bool tac_onnx_ok(const onnx_call *c);
void *tac_onnx_allocate(const onnx_call *c, uint64_t count, size_t size);
bool tac_onnx_wants(const onnx_call *c, size_t output);
/* Fails unless the rank of that input is in the range. */
bool tac_onnx_has_rank(const onnx_call *c, int input, int least, int greatest);
/* From 0, for an axis that may count from the back. */
int tac_onnx_axis(const onnx_call *c, int64_t axis, int rank);

/* An input past those that the row requires; none if it is left out. */
tac_value tac_onnx_optional(onnx_call *c, int input);
/* One that must be there, though an earlier one need not. */
tac_value tac_onnx_required(onnx_call *c, int input);
/* All `in_count` inputs. */
const tac_value *tac_onnx_inputs(onnx_call *c);

/* Attributes. */

/* Consumes an attribute that cannot change the result. The caller says why. */
void tac_onnx_dismiss(onnx_call *c, const char *name);
/* Consumes an integer attribute that only repeats what the operands show, and fails if it differs.
 */
void tac_onnx_confirm(onnx_call *c, const char *name, tac_dim actual);
/* x in a type at least as precise as the attribute asks for, and never in f16. */
tac_value tac_onnx_in_precision(onnx_call *c, const char *name, tac_value x);

const onnx_attribute *tac_onnx_attribute(onnx_call *c, const char *name, onnx_kind kind);
int64_t tac_onnx_int(onnx_call *c, const char *name, int64_t otherwise);
/* An integer from `least` to 2^31 - 1. If `otherwise` is less, the attribute must be there. */
int64_t tac_onnx_count(onnx_call *c, const char *name, int64_t otherwise, int64_t least);
float tac_onnx_float(onnx_call *c, const char *name, float otherwise);
/* The position of the attribute's text in `choices`, which end with NULL; 0 if it is absent. */
int tac_onnx_choice(onnx_call *c, const char *name, const char *const *choices);
#define ONNX_CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
/* An element type. If `otherwise` is 0, the attribute must be there. */
tac_dtype tac_onnx_type(onnx_call *c, const char *name, tac_dtype otherwise);
/* The attribute "axis", for the first input. */
int tac_onnx_axis_attribute(onnx_call *c, int64_t otherwise);

/* Operands that are sizes, axes or settings. `what` is "shape", for messages. */

/* In a list, for an item that data decides. */
#define ONNX_FROM_DATA INT64_MAX

typedef struct onnx_list {
    bool given;
    int count;
    tac_dim items[ONNX_LONGEST_LIST];
    tac_value value; /* None for an attribute. */
} onnx_list;

/* From that input if it is there, or else from the attribute, which is how older opsets give most.
 * `input` may be -1. The first may hold ONNX_FROM_DATA, the second has sizes of any kind, and the
 * third only fixed ones. */
onnx_list tac_onnx_list(onnx_call *c, int input, const char *name);
onnx_list tac_onnx_dims(onnx_call *c, int input, const char *name);
onnx_list tac_onnx_ints(onnx_call *c, int input, const char *name);
/* As an i64 scalar. */
tac_value tac_onnx_item(const onnx_call *c, const onnx_list *list, int index);
tac_shape tac_onnx_shape(const onnx_call *c, const onnx_list *list);
/* The list "axes", each from 0. */
tac_axes tac_onnx_axes(onnx_call *c, int input, int rank, bool *given);

/* Writes exactly `count` sizes. Those that data decides keep within `bound`, which may be TAC_ANY.
 */
bool tac_onnx_sizes(const onnx_call *c, tac_value value, tac_dim *dims, size_t count, tac_dim bound,
                    const char *what);
tac_dim tac_onnx_size(const onnx_call *c, tac_value value, tac_dim bound, const char *what);

/* These must be known at load time, but for the first's flexible sizes. */
tac_dim tac_onnx_known_dim(const onnx_call *c, tac_value value, const char *what);
int64_t tac_onnx_known_int(const onnx_call *c, tac_value value, const char *what);
/* `count` elements, as f32, or NULL. */
const float *tac_onnx_known_floats(const onnx_call *c, tac_value value, size_t count,
                                   const char *what);
double tac_onnx_known_number(const onnx_call *c, tac_value value, const char *what);

/* Small pieces of graph. */

/* tac_gather, and a Slice or else none, which know what it is to index by a Loop's counter. */
tac_value tac_onnx_gather(onnx_call *c, tac_value x, tac_value picked, int axis);
tac_value tac_onnx_slice_at_counter(onnx_call *c);

static inline int tac_onnx_rank(tac_value x)
{
    return tac_shape_of(x).rank;
}

/* How many elements there are, or -1 if that is flexible. */
int64_t tac_onnx_element_count(tac_value x);
/* A size as a scalar with the type of `like`. */
tac_value tac_onnx_size_like(tac_value like, tac_dim size);
/* tac_dequantize, with blocks along an axis of fixed size, of which the last may be short. */
tac_value tac_onnx_dequantize_blocks(onnx_call *c, tac_value codes, tac_value scale, tac_value zero,
                                     int axis, int64_t block);
/* An f16 value as f32. Anything else, none included, comes back as it is. */
tac_value tac_onnx_widen(tac_value x);
/* x as a float that holds it well enough for a formula. None stays none. */
tac_value tac_onnx_real(tac_value x);
/* Around an operator that only picks elements: bytes go through it as a quantised tensor of scale
 * 1, which compiling keeps as codes. Other types come back as they are. */
tac_value tac_onnx_from_codes(tac_value x);
tac_value tac_onnx_to_codes(tac_value x, tac_value like);
/* x in the type of `like`. None stays none. */
tac_value tac_onnx_cast_like(tac_value x, tac_value like);

#endif
