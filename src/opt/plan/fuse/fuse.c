/* Fusion makes one step of several nodes. Each pattern is an edge from a producer to a consumer,
 * and what to do about it:
 *
 *   merge   One node takes the place of both. These change the graph, so they have a walk of their
 *           own, before anything is known of its nodes.
 *   join    The consumer goes into the producer's group. Only the latest group that it reads is
 *           tried, so everything else that it needs is ready by then and no cycle can form.
 *   absorb  The consumer's group takes in the producer's, which nothing else may read.
 *
 * The first pattern that fits is taken. */
#include "opt/plan/fuse/patterns.h"
#include "opt/plan/products.h"
#include "opt/rewrite/nodes.h"

/* One operator, or any that has these traits. */
typedef struct selector {
    tac_op op;
    uint32_t traits;
} selector;

typedef struct pattern {
    selector producer, consumer;
    tac_merge_fn *merge;
    tac_group_fn *join, *absorb;
    size_t most_readers; /* Of a producer that is merged; 0 for any number. */
    bool approximates;   /* It is not for precise_math. */
    bool offline;        /* It is not for streams, whose blocks are short. */
} pattern;

// clang-format off
#define OP(name) {TAC_OP_##name, 0}
#define ANY(trait) {TAC_OP_NONE, TAC_##trait}
#define ANYTHING {TAC_OP_NONE, 0}

static const pattern patterns[] = {
    {OP(YUV),             OP(RESIZE),          .merge = tac_resize_conversion},
    {OP(YUV),             OP(SLICE),           .merge = tac_slice_conversion},
    {OP(YUV),             OP(TRANSPOSE),       .merge = tac_transpose_conversion},
    {ANY(ELEMENTWISE),    OP(RESIZE),          .merge = tac_resize_samples},
    {ANY(VIEW),           OP(RESIZE),          .merge = tac_resize_samples},
    {OP(YUV),             OP(SAMPLE),          .merge = tac_sample_conversion},
    {ANY(ELEMENTWISE),    OP(SAMPLE),          .merge = tac_sample_samples},
    {ANY(VIEW),           OP(SAMPLE),          .merge = tac_sample_samples},
    {OP(MUL),             OP(SLICE),           .merge = tac_view_samples},
    {OP(MUL),             OP(TRANSPOSE),       .merge = tac_view_samples},
    {ANY(ELEMENTWISE),    OP(FILTER),          .merge = tac_filter_samples},
    {ANY(VIEW),           OP(FILTER),          .merge = tac_filter_samples},
    {ANY(RESAMPLES),      OP(SLICE),           .merge = tac_crop_resize,      .most_readers = 1},
    {ANY(RESAMPLES),      OP(PAD),             .merge = tac_pad_resize,       .most_readers = 1},
    {ANY(RESAMPLES),      OP(TRANSPOSE),       .merge = tac_transpose_resize, .most_readers = 1},
    {OP(MUL),             OP(MAX),             .merge = tac_skip_clamp},
    {OP(MUL),             OP(MIN),             .merge = tac_skip_clamp},
    {OP(YUV),             OP(MAX),             .merge = tac_skip_clamp},
    {OP(YUV),             OP(MIN),             .merge = tac_skip_clamp},
    {ANYTHING,            OP(MATMUL),          .merge = tac_mix_channels,      .offline = true},
    {OP(COLOUR),          OP(ADD),             .merge = tac_add_colour_bias,   .most_readers = 1},
    {OP(ROUND),           OP(CAST),            .merge = tac_rearrange_bytes,   .offline = true},
    {ANY(ELEMENTWISE),    OP(CAST),            .merge = tac_tabulate_cast,     .offline = true},
    {ANYTHING,            OP(GATHER),          .merge = tac_gather_from_table, .offline = true},
    {OP(SOFTMAX),         OP(RANK),            .merge = tac_rank_before_softmax,
                                               .most_readers = 2, .approximates = true},
    {OP(SOFTMAX),         OP(GATHER_ELEMENTS), .merge = tac_gather_top_softmax,
                                               .most_readers = 1, .approximates = true},
    {ANY(ELEMENTWISE),    OP(LOOP_JOIN),       .merge = tac_store_for_exit},

    {ANY(PRODUCT),        OP(ADD),             .join = tac_fuse_affine},
    {ANY(PRODUCT),        OP(SUB),             .join = tac_fuse_affine},
    {ANY(PRODUCT),        OP(MUL),             .join = tac_fuse_affine},
    {ANY(PRODUCT),        OP(ADD),             .join = tac_fuse_products},
    {ANY(PRODUCT),        OP(ADD),             .join = tac_fuse_residual},
    {ANY(PRODUCT),        OP(CAST),            .join = tac_fuse_cast},
    {ANY(PRODUCT),        OP(MIN),             .join = tac_fuse_clamp},
    {ANY(PRODUCT),        OP(MAX),             .join = tac_fuse_clamp},
    {ANY(PRODUCT),        OP(PRELU),           .join = tac_fuse_leak},
    {ANY(PRODUCT),        OP(TANH),            .join = tac_fuse_tanh, .approximates = true},
    {ANY(HOSTS_EPILOGUE), ANY(ELEMENTWISE),    .join = tac_extend_chain},
    {ANY(ELEMENTWISE),    ANY(ELEMENTWISE),    .join = tac_extend_chain,
                                               .absorb = tac_merge_chains},
    {OP(MATMUL),          OP(RECURRENT),       .absorb = tac_fuse_projection},
};
// clang-format on

static bool selects(selector s, tac_op op)
{
    return s.op ? op == s.op : tac_op_is(op, s.traits);
}

static bool matches(const tac_compiler *c, const pattern *p, tac_op producer, tac_op consumer)
{
    return selects(p->producer, producer) && selects(p->consumer, consumer) &&
           !(p->approximates && c->options.precise_math) && !(p->offline && c->options.streaming) &&
           tac_pass_is_on(c, TAC_PASS_FUSION);
}

static tac_value merge(tac_rewriter *rewriter, tac_value consumer, void *compiler)
{
    tac_value producer = tac_operand(consumer, tac_op_is(tac_op_of(consumer), TAC_OF_LOOP));
    tac_value result = consumer;
    for (const pattern *p = patterns;
         p < patterns + TAC_COUNT(patterns) && result.id == consumer.id; p++)
        if (p->merge && matches(compiler, p, tac_op_of(producer), tac_op_of(consumer)) &&
            (!p->most_readers || tac_use_count(rewriter, producer.id) <= p->most_readers))
            result = p->merge(consumer);
    return result;
}

void tac_merge_nodes(tac_compiler *c)
{
    c->changes += tac_rewrite(c->g, merge, c);
    tac_check_graph(c);
}

typedef enum grouping { JOIN, ABSORB } grouping;

static bool try_patterns(const tac_match *m, grouping how)
{
    tac_compiler *c = m->c;
    tac_id lead = tac_lead_of(m->producer);
    tac_op producer = tac_node_at(c, lead)->op;
    if (c->facts[lead].region != c->facts[m->consumer].region)
        return false;
    for (const pattern *p = patterns; p < patterns + TAC_COUNT(patterns); p++) {
        tac_group_fn *fuse = how == JOIN ? p->join : p->absorb;
        if (fuse && matches(c, p, producer, tac_node_at(c, m->consumer)->op) && fuse(m)) {
            c->changes++;
            return true;
        }
    }
    return false;
}

/* The group that the node may join, or the placeholder. A step passes on values one by one, so it
 * cannot give a member a view of its own results. */
static tac_group *latest_producer(const tac_compiler *c, const tac_node *node)
{
    tac_group *latest = c->groups;
    bool viewed = false;
    for (uint32_t i = 0; i < node->input_count; i++) {
        const tac_facts *operand = &c->facts[node->inputs[i]];
        tac_group *group = tac_group_of(c, operand->root);
        if (group < latest)
            continue;
        viewed = operand->is_alias || (viewed && group == latest);
        latest = group;
    }
    return viewed ? c->groups : latest;
}

static tac_group *add_group(tac_compiler *c)
{
    tac_group *group = TAC_APPEND(c, &c->scratch, c->groups, c->group_count);
    *group = (tac_group){0};
    return group;
}

static void mark_scores(tac_compiler *c)
{
    for (tac_id id = c->g->node_count - 1; id > 0; id--) {
        const tac_node *node = tac_node_at(c, id);
        for (uint32_t i = 0; i < node->input_count; i++) {
            tac_op op = tac_node_at(c, node->inputs[i])->op;
            bool reads_scores = node->op == TAC_OP_ATTEND
                                    ? i != 1
                                    : c->facts[id].is_score && node->op != TAC_OP_MATMUL;
            if (reads_scores && (op == TAC_OP_MATMUL || tac_op_is_elementwise(op)))
                c->facts[node->inputs[i]].is_score = true;
        }
    }
}

static void take_in_scores(tac_compiler *c, tac_group *group, tac_id reader)
{
    const tac_node *node = tac_node_at(c, reader);
    for (uint32_t i = 0; i < node->input_count; i++) {
        tac_id id = node->inputs[i];
        if (c->facts[id].is_score && !c->facts[id].group) {
            tac_assign_group(c, id, group);
            take_in_scores(c, group, id);
            tac_push_id(c, &group->prologue, id);
        }
    }
}

static void start_group(tac_compiler *c, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    tac_group *group = add_group(c);
    tac_assign_group(c, id, group);
    if (tac_op_is_elementwise(node->op)) {
        group->exact = tac_needs_exact_machine(c, node);
        tac_push_id(c, &group->members, id);
    } else {
        group->anchor = id;
    }
    if (tac_is_product(node)) {
        tac_push_id(c, &group->fused.terms, id);
        group->fused.result = id;
    }
    if (node->op == TAC_OP_ATTEND)
        take_in_scores(c, group, id);
    if (node->op == TAC_OP_LOOP && tac_runs_on_machine(c, id)) {
        group->prologue = c->loops[c->facts[id].loop].body;
        for (size_t i = 0; i < group->prologue.count; i++)
            tac_assign_group(c, group->prologue.items[i], group);
    }
}

static void find_escapes(tac_compiler *c)
{
    for (tac_id id = 1; id < c->g->node_count; id++) {
        const tac_node *node = tac_node_at(c, id);
        c->facts[id].escapes = c->facts[id].is_result;
        for (uint32_t i = 0; i < node->input_count; i++) {
            tac_facts *operand = &c->facts[node->inputs[i]];
            operand->escapes |= operand->group != c->facts[id].group;
            c->facts[operand->root].true_readers += !c->facts[id].is_alias;
        }
    }
}

static void group_node(tac_match *m)
{
    tac_compiler *c = m->c;
    const tac_node *node = tac_node_at(c, m->consumer);
    if (c->facts[m->consumer].is_alias || c->facts[m->consumer].is_score ||
        tac_op_is(node->op, TAC_SOURCE) || tac_op_is(node->op, TAC_NO_STEP))
        return;
    m->producer = latest_producer(c, node);
    if (!try_patterns(m, JOIN))
        start_group(c, m->consumer);
    for (uint32_t i = 0; i < node->input_count; i++) {
        m->producer = tac_group_of(c, node->inputs[i]);
        if (m->producer != tac_group_of(c, m->consumer) && try_patterns(m, ABSORB))
            *m->producer = (tac_group){0};
    }
}

void tac_group_nodes(tac_compiler *c)
{
    tac_match m = {.c = c, .read_counts = tac_scratch(c, c->g->node_count, sizeof *m.read_counts)};
    mark_scores(c);
    for (tac_planned_region *region = c->regions; region < c->regions + c->region_count; region++) {
        region->first_group = (uint32_t)c->group_count;
        add_group(c);
        for (size_t i = 0; i < region->nodes.count; i++) {
            m.consumer = region->nodes.items[i];
            group_node(&m);
        }
    }
    find_escapes(c);
    for (size_t i = 0; i < c->group_count; i++)
        tac_find_activation(c, &c->groups[i]);
}
