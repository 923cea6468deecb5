/* tac_compile: the passes, in order. */
#include "base/options.h"
#include "graph/compose/doubles.h"
#include "opt/compiler.h"

#include <stdlib.h>

enum { MOST_WORKERS = 1024, SHORTEST_CHUNK = 128, LONGEST_CHUNK = 8192 };

enum { BAND_BYTES = 256 << 10 }; /* Two tensors' bands fit a small L2 cache. */

static void simplify(tac_compiler *c)
{
    if (tac_pass_is_on(c, TAC_PASS_SIMPLIFY))
        c->changes = tac_simplify(c->g);
    else
        tac_graph_sweep(c->g);
}

static size_t find_time_input(tac_compiler *c)
{
    const char *name = c->options.time_input;
    for (size_t i = 0; i < c->g->inputs.count; i++)
        if (!name || strcmp(name, c->g->inputs.items[i].name) == 0)
            return i;
    tac_give_up(c, TAC_ERR_ARGUMENT, "cannot stream: the graph has no input%s%s%s",
                name ? " named \"" : "", name ? name : "", name ? "\"" : "");
}

/* Long enough to pay for each step's overhead, and short enough that the layers stay in cache. */
static int64_t choose_chunk(tac_compiler *c)
{
    const tac_graph *g = c->g;
    int64_t least, bound, chunk = tac_clamp64(c->stream.loop.gap, SHORTEST_CHUNK, LONGEST_CHUNK);
    tac_dim_range(g, c->stream.block, &least, &bound);
    for (size_t i = 0; i < g->outputs.count + g->inputs.count; i++)
        chunk = tac_max64(chunk, tac_min64(c->stream.arguments[i].hop, LONGEST_CHUNK / 16) * 16);

    /* The caller's own states move on once a call, so such a call cannot be cut up. */
    bool whole = bound <= 2 * chunk;
    for (size_t i = 0; i < g->states.count; i++)
        whole |= g->states.items[i].next && !c->stream.loop.owns_state[i] && bound != TAC_UNBOUNDED;
    return tac_max64(whole ? bound : chunk, 1);
}

static void cut_into_single_turns(tac_compiler *c)
{
    if (c->stream.loop.gap == 0)
        tac_give_up(
            c, TAC_ERR_UNSUPPORTED,
            "cannot stream each_frame: one input frame brings several of its own, while its "
            "states or joined results are used between them. Split the frames before "
            "raising the rate, and join them only once they are finished.");
    c->program->chunk = tac_min64(c->program->chunk, c->stream.loop.gap);
}

static void refuse_frames(tac_compiler *c)
{
    for (tac_id id = 1; id < c->g->node_count; id++)
        if (tac_node_at(c, id)->op == TAC_OP_EACH_FRAME ||
            tac_node_at(c, id)->op == TAC_OP_JOIN_FRAMES)
            tac_give_up(c, TAC_ERR_UNSUPPORTED,
                        "a graph with tac_each_frame can only stream. Set the option streaming.");
}

static void stream(tac_compiler *c)
{
    tac_count_draws(c->g);
    if (!c->options.streaming) {
        refuse_frames(c);
        return;
    }
    c->changes = tac_make_streaming(c->g, find_time_input(c), c->options.time_axis,
                                    tac_pass_is_on(c, TAC_PASS_SIMPLIFY), tac_long_filter_kernel(c),
                                    &c->stream);
    tac_check_graph(c);
    c->declared_block = c->g->sizes.items[tac_size_index(c->stream.block)].bound;
    c->program->chunk = choose_chunk(c);
    if (c->stream.loop.end && !tac_loop_over_frames(c->g, &c->stream.loop))
        cut_into_single_turns(c);
}

static void reorder_slices(tac_compiler *c)
{
    if (!tac_pass_is_on(c, TAC_PASS_SLICE_REORDERING))
        return;
    c->changes = tac_shrink_loops(c->g);
    if (!c->options.streaming)
        c->changes += tac_make_batches_by_turn(c->g);
    c->changes += tac_reorder_slices(c->g);
    if ((c->changes > 0 || c->stream.loop.end) && tac_pass_is_on(c, TAC_PASS_SIMPLIFY))
        tac_simplify(c->g);
}

static void use_integers(tac_compiler *c)
{
    if (tac_pass_is_on(c, TAC_PASS_FUSION))
        c->changes += tac_use_integers(c->g, c->options.precise_math);
    if (tac_spell_out_quantizers(c->g) + c->changes > 0 && tac_pass_is_on(c, TAC_PASS_SIMPLIFY))
        tac_simplify(c->g);
}

static void fuse(tac_compiler *c)
{
    use_integers(c);
    tac_transform_long_filters(c);
    if (tac_pass_is_on(c, TAC_PASS_FUSION))
        c->changes = tac_run_by_bands(c->g, BAND_BYTES);
    tac_expand_doubles(c->g);
    const uint32_t packing = TAC_PASS_SIMPLIFY | TAC_PASS_COPY_ELISION | TAC_PASS_WEIGHT_REPACKING;
    tac_decode_nibbles(c->g, tac_pass_is_on(c, packing));
    /* The portable kernels widen f16 a number at a time. */
    if (tac_pass_is_on(c, packing | TAC_PASS_FUSION) && strcmp(c->kernels.isa, "portable") != 0)
        tac_halve_weights(c->g);
    tac_merge_nodes(c);
    tac_run_by_strips(c);
    if (tac_pass_is_on(c, TAC_PASS_FUSION))
        c->changes += tac_recognise_attention(c->g, c->options.precise_math, c->options.streaming);
    tac_check_graph(c);
    tac_find_facts(c);
    tac_find_regions(c);
    tac_choose_types(c);
    tac_group_nodes(c);
}

static void elide_copies(tac_compiler *c)
{
    tac_declare_arguments(c);
    tac_declare_state(c);
    tac_declare_loops(c);
    tac_place_values(c);
}

static const struct {
    const char *name, *unit;
    void (*run)(tac_compiler *c);
    uint32_t flag; /* A pass that is switched off still does what later ones need. */
} passes[TAC_PROGRAM_PASSES] = {
    {"simplify", "nodes rewritten", simplify, TAC_PASS_SIMPLIFY},
    {"streaming", "nodes streamed", stream, 0},
    {"slice reordering", "nodes cut down", reorder_slices, TAC_PASS_SLICE_REORDERING},
    {"fusion", "nodes fused", fuse, TAC_PASS_FUSION},
    {"layout", "tensors reordered", tac_choose_layouts, TAC_PASS_LAYOUT},
    {"copy elision", "copies avoided", elide_copies, TAC_PASS_COPY_ELISION},
    {"weight repacking", "weights packed", tac_lower, TAC_PASS_WEIGHT_REPACKING},
    {"memory sharing", "results written in place", tac_share_memory, TAC_PASS_MEMORY_SHARING},
};

static void check_options(tac_compiler *c)
{
    tac_compile_options *options = &c->options;
    const char *isa = options->isa ? options->isa : getenv("TACTUS_ISA");
    if (!tac_choose_kernels(isa && *isa ? isa : NULL, &c->kernels))
        tac_give_up(c, TAC_ERR_ARGUMENT, "%s is \"%s\", but must be one of %s",
                    options->isa ? "the option isa" : "TACTUS_ISA", isa, tac_instruction_sets());
    if (options->parallel.workers > MOST_WORKERS)
        tac_give_up(c, TAC_ERR_LIMIT, "there are %zu workers, but the limit is %d",
                    options->parallel.workers, MOST_WORKERS);
    if (options->prewarm < 0 || (options->prewarm > 0 && !options->streaming))
        tac_give_up(c, TAC_ERR_ARGUMENT, "prewarm must not be negative, and needs streaming");
    if (options->prewarm > TAC_LONGEST_PREWARM)
        tac_give_up(c, TAC_ERR_LIMIT, "prewarm is %lld frames, but the limit is %d",
                    (long long)options->prewarm, TAC_LONGEST_PREWARM);
    /* No allocation is larger, and the sum of two that are within it fits a size_t. */
    const uint64_t most = PTRDIFF_MAX / 2,
                   wanted = options->memory_limit ? options->memory_limit : (uint64_t)1 << 32;
    options->memory_limit = (size_t)(wanted < most ? wanted : most);
}

static void build_program(tac_compiler *c, const tac_graph *source)
{
    const tac_playback *stated = &source->stated.playback;
    if (stated->time_input && !c->options.time_input && c->options.time_axis == 0) {
        c->options.time_input = stated->time_input;
        c->options.time_axis = stated->time_axis;
    }
    check_options(c);
    if (source->outputs.count == 0)
        tac_give_up(c, TAC_ERR_ARGUMENT, "the graph has no output. Declare one with tac_output.");

    tac_pool pool = {.allocator = c->options.allocator};
    c->program = tac_pool_take(&pool, 1, sizeof *c->program);
    if (c->program)
        c->program->pool = pool;
    c->g = tac_graph_copy(source, &c->options.allocator, false);
    if (!c->program || !c->g)
        tac_give_up(c, TAC_ERR_MEMORY, "out of memory while compiling");

    for (size_t i = 0; i < TAC_COUNT(passes); i++) {
        c->changes = 0;
        passes[i].run(c);
        tac_check_graph(c);
        bool on = passes[i].flag ? tac_pass_is_on(c, passes[i].flag) : c->options.streaming;
        c->program->passes[i] = (tac_pass_info){
            .name = passes[i].name, .unit = passes[i].unit, .changes = c->changes, .enabled = on};
        if (on)
            tac_logf(&c->options.logger, TAC_LOG_INFO, "%s: %zu %s", passes[i].name, c->changes,
                     passes[i].unit);
    }
    tac_keep_playback(c, stated);
    tac_assemble(c);
}

/* Nothing is local to the function that calls setjmp, so nothing is lost by the jump. */
static void try_to_build(tac_compiler *c, const tac_graph *source)
{
    if (setjmp(c->on_failure) == 0)
        build_program(c, source);
}

tac_context *tac_compile(const tac_graph *g, const tac_compile_options *options, tac_error *error)
{
    tac_compiler c = {0};
    if (!tac_read_options(&c.options, sizeof c.options, options)) {
        tac_error_set(error, TAC_ERR_ARGUMENT,
                      "the options were not made with TAC_INIT or TAC_OPTIONS, or are for a newer "
                      "release of tactus");
        return NULL;
    }
    c.scratch.allocator = c.options.allocator;
    if (tac_graph_error(g, &c.error) == TAC_OK)
        try_to_build(&c, g);
    tac_graph_free(c.g);
    tac_pool_free(&c.scratch);

    tac_context *ctx = NULL;
    if (c.error.status == TAC_OK)
        ctx = tac_start_program(c.program, &c.error);
    else if (c.program)
        tac_pool_free(&c.program->pool);
    if (!ctx)
        tac_logf(&c.options.logger, TAC_LOG_ERROR, "%s", c.error.message);
    if (error)
        *error = c.error;
    return ctx;
}
