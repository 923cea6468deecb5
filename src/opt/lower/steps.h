/* The lowerings, and what they make steps with.
 *
 * By then every node has a view, whose numbers may be flexible sizes. A failure, of memory too,
 * leaves by tac_give_up, so nothing here returns NULL. */
#ifndef TAC_OPT_LOWER_STEPS_H
#define TAC_OPT_LOWER_STEPS_H

#include "kernels/map/map.h"
#include "kernels/picture.h"
#include "opt/compiler.h"
#include "opt/plan/views.h"

/* Appends a step. `params` is copied. The draft is valid until the next one is made. */
tac_draft *tac_add_step(tac_compiler *c, const tac_group *group, const tac_kernel *kernel,
                        const void *params, size_t bytes);

/* Operands, in the kernel's order. Results come first. */
void tac_add_result(tac_compiler *c, tac_draft *step, tac_view view);
void tac_add_source(tac_compiler *c, tac_draft *step, tac_view view);
/* A source that the kernel writes too. */
void tac_add_updated(tac_compiler *c, tac_draft *step, tac_view view);
void tac_add_size(tac_compiler *c, tac_draft *step, tac_dim size);

/* A step whose operands are the group's anchor, then those of its inputs that are there. */
tac_draft *tac_add_plain_step(tac_compiler *c, const tac_group *group, const tac_kernel *kernel,
                              const void *params, size_t bytes);

/* Makes a hosted program that takes the value of `raw` from the kernel, computes the group's
 * members from `first_member` on, and stores whatever is needed later; with no members it only
 * stores. Its operands, all of the anchor's shape, become the step's first. */
const tac_map_program *tac_add_epilogue(tac_compiler *c, tac_draft *step, const tac_group *group,
                                        tac_id raw, size_t first_member);

/* A step that copies `from`, broadcast to fit, into `to`. Nothing if they are the same view.
 * It converts between f32 and f16, and from any type to those. */
void tac_add_copy(tac_compiler *c, const tac_group *group, tac_view to, tac_view from);

/* The same for a copy that computes no node, such as an argument's; `id` only names it. */
void tac_add_plain_copy(tac_compiler *c, tac_id id, tac_view to, tac_view from);

/* A packed, row-major buffer of the arena. */
tac_view tac_add_temporary(tac_compiler *c, const tac_group *group, tac_dtype dtype,
                           tac_shape shape);

/* Of a node that constants decide, packed. */
tac_tensor tac_elements_of(tac_compiler *c, tac_id id);

/* The first element of a view of a constant whose numbers are all fixed; otherwise NULL. */
const void *tac_constant_data(const tac_compiler *c, const tac_view *view);

/* Of a yuv node's matrix. */
tac_colours tac_colours_of(tac_compiler *c, tac_id id);

/* All that decides a packed constant. */
typedef struct tac_packing {
    const tac_kernel *kernel; /* That reads it. */
    int64_t method[2];
    const tac_view *sources;
    size_t count;
    tac_dtype dtype;
    tac_shape shape;
} tac_packing;

/* The constant. If it is new, `*data` is its zeroed memory, to be filled; otherwise NULL. */
tac_view tac_add_packed(tac_compiler *c, const tac_packing *packing, void **data);

/* That constant, or a buffer if only a call knows the sources. True if it has yet to be filled. */
bool tac_place_packed(tac_compiler *c, const tac_group *group, const tac_packing *packing,
                      tac_view *packed);

/* Runs a packing kernel at once if its result is a constant, and otherwise in each call. It may
 * change the step's operands. */
void tac_add_packing_step(tac_compiler *c, const tac_group *group, const tac_kernel *kernel,
                          tac_step step, size_t params_bytes, int size_count);

/* A product's weights as pack kernels read them: [batch..., channel, depth...]. */
tac_view tac_weights_to_pack(const tac_compiler *c, tac_id term);

/* Packed weights [batch..., elements], and a product's input, in the order of a kernel's operands.
 */
tac_view tac_packed_operand(const tac_view *packed, int rank);
tac_view tac_product_input(const tac_compiler *c, tac_id term);

/* The packed weights of a product that reads a dequantize_blocks, and their format. */
tac_view tac_place_nibbles(tac_compiler *c, tac_id product, const tac_conv_choice *choice,
                           const tac_nibble_format **format);

/* The lowerings that the operator table names, and that of an alias which is copied. */
typedef void tac_lower_fn(tac_compiler *c, const tac_group *group);

#define tac_lower_vector_kernel(name) tac_lower_by_kernel
#define tac_lower_kernel(name)                                                                     \
    tac_lower_by_kernel;                                                                           \
    extern const tac_kernel tac_kernel_##name
#define TAC_DECLARE_LOWERING(ID, name, least, most, types, traits, infer, evaluate, attributes,    \
                             stream, lower)                                                        \
    tac_lower_fn tac_lower_##lower;
TAC_OPERATORS(TAC_DECLARE_LOWERING)
#undef TAC_DECLARE_LOWERING
#undef tac_lower_kernel
#undef tac_lower_vector_kernel

tac_lower_fn tac_lower_copied_alias;

#endif
