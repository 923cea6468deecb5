/* What the patterns in fuse.c's table do. Each is given a consumer whose producer has matched, and
 * may still decline. */
#ifndef TAC_OPT_PLAN_FUSE_PATTERNS_H
#define TAC_OPT_PLAN_FUSE_PATTERNS_H

#include "opt/compiler.h"

/* Returns what replaces the consumer, or the consumer itself. */
typedef tac_value tac_merge_fn(tac_value consumer);

typedef struct tac_match {
    tac_compiler *c;
    tac_group *producer; /* The group that makes an operand. */
    tac_id consumer;
    uint32_t *read_counts; /* Scratch, by node. It is all zero between uses. */
} tac_match;

/* Returns whether the consumer and the producer are now in one group. */
typedef bool tac_group_fn(const tac_match *m);

/* resizes.c */
tac_merge_fn tac_resize_conversion, tac_slice_conversion, tac_transpose_conversion;
tac_merge_fn tac_resize_samples, tac_view_samples;
tac_merge_fn tac_crop_resize, tac_pad_resize, tac_transpose_resize;
/* filters.c */
tac_merge_fn tac_filter_samples;
/* pixels.c */
tac_merge_fn tac_mix_channels, tac_add_colour_bias, tac_skip_clamp;
tac_merge_fn tac_rearrange_bytes, tac_tabulate_cast, tac_gather_from_table;
/* samples.c */
tac_merge_fn tac_sample_conversion, tac_sample_samples;
/* top_softmax.c */
tac_merge_fn tac_rank_before_softmax, tac_gather_top_softmax;
/* products.c */
tac_group_fn tac_fuse_affine, tac_fuse_products, tac_fuse_residual, tac_fuse_cast;
tac_group_fn tac_fuse_clamp, tac_fuse_leak, tac_fuse_tanh, tac_fuse_projection;
/* activations.c. This is no pattern: it looks at a group once all are made. */
void tac_find_activation(const tac_compiler *c, tac_group *group);
/* chains.c */
tac_merge_fn tac_store_for_exit;
tac_group_fn tac_extend_chain, tac_merge_chains;

static inline tac_group *tac_group_of(const tac_compiler *c, tac_id id)
{
    return &c->groups[c->facts[id].group];
}

static inline void tac_assign_group(tac_compiler *c, tac_id id, const tac_group *group)
{
    c->facts[id].group = (uint32_t)(group - c->groups);
}

/* The samples that x is a multiple of, through the same views, or else x. It multiplies `gain` by
 * that factor; if `exact`, only where doing so rounds as the graph does. */
tac_value tac_samples_of(tac_value x, bool exact, float *gain);

#endif
