/* Moves what the passes made into the program's own memory, with only the sizes that it needs. */
#include "opt/lower/steps.h"

/* Of a size. One that is only bounded says how much memory or work there can be. */
enum { BOUNDED = 1, NEEDED = 2 | BOUNDED, SUPPLIED = 4, FROM_STRIDES = 8 };

static void flag(uint8_t *flags, const tac_dim *dims, int count, uint8_t which)
{
    for (int i = 0; i < count; i++)
        if (tac_is_flexible(dims[i]))
            flags[tac_size_index(dims[i])] |= which;
}

static void flag_view(uint8_t *flags, const tac_view *view)
{
    flag(flags, &view->offset, 1, NEEDED);
    flag(flags, view->dims, view->rank, NEEDED);
    flag(flags, view->strides, view->rank, NEEDED);
}

static void watch(tac_compiler *c, tac_program_step *step, tac_dim dim)
{
    bool is_new = tac_is_flexible(dim);
    for (int i = 0; is_new && i < step->watched_count; i++)
        is_new = step->watched[i] != dim;
    if (is_new)
        *TAC_APPEND(c, &c->program->pool, step->watched, step->watched_count) = dim;
}

static void find_length(tac_program_step *step)
{
    const tac_view *result = step->operands;
    int flexible = 0;
    for (int axis = 0; axis < result->rank; axis++) {
        if (tac_is_flexible(result->dims[axis])) {
            flexible++;
            step->length_axis = axis;
        }
    }
    step->length_axis = flexible == 1 ? step->length_axis : -1;
    step->length = flexible == 1 ? result->dims[step->length_axis] : 0;
}

/* Lists the sizes whose change can make the step's call stale. */
static void find_watched_sizes(tac_compiler *c, tac_program_step *step)
{
    find_length(step);
    for (const tac_view *view = step->operands; view < step->operands + step->operand_count;
         view++) {
        watch(c, step, view->offset);
        for (int axis = 0; axis < view->rank; axis++) {
            watch(c, step, view->strides[axis]);
            if (axis != step->length_axis ||
                !tac_dim_is_fixed(tac_dim_sub(c->g, view->dims[axis], step->length)))
                watch(c, step, view->dims[axis]);
        }
    }
    for (int i = 0; i < step->size_count; i++)
        watch(c, step, step->sizes[i]);
}

static void keep_loop(const tac_program *program, tac_program_loop *loop, uint8_t *flags)
{
    size_t used = 0;
    for (size_t i = 0; i < loop->cursor_count; i++) {
        if (program->bases[loop->cursors[i].base].first_step == UINT32_MAX)
            continue;
        flag(flags, &loop->cursors[i].step_bytes, 1, NEEDED);
        loop->cursors[used++] = loop->cursors[i];
    }
    loop->cursor_count = used;
    flag(flags, (tac_dim[]){loop->begin, loop->end}, 2, NEEDED);
}

static void keep_regions(tac_compiler *c, uint8_t *flags)
{
    tac_program *program = c->program;
    for (size_t r = 0; r < c->region_count; r++)
        *TAC_APPEND(c, &program->pool, program->regions, program->region_count) =
            c->regions[r].kept;
    for (size_t i = 0; i < c->loop_count; i++) {
        keep_loop(program, &c->loops[i].kept, flags);
        *TAC_APPEND(c, &program->pool, program->loops, program->loop_count) = c->loops[i].kept;
    }
    program->is_straight = c->region_count == 1 && c->loops->kept.swap_count == 0;
}

static void keep_steps(tac_compiler *c, uint8_t *flags)
{
    tac_program *program = c->program;
    program->step_count = c->draft_count;
    program->steps = tac_keep_memory(c, c->draft_count, sizeof *program->steps);
    for (size_t s = 0; s < c->draft_count; s++) {
        tac_program_step *step = &program->steps[s];
        *step = c->drafts[s].step;
        step->operands = tac_keep_copy(c, step->operands, step->operand_count, sizeof(tac_view));
        for (int i = 0; i < step->operand_count; i++)
            flag_view(flags, &step->operands[i]);
        flag(flags, step->sizes, step->size_count, NEEDED);
        flag(flags, &step->multiply_adds, 1, BOUNDED);
    }
}

static void keep_bases(tac_compiler *c, uint8_t *flags)
{
    tac_program *program = c->program;
    program->bases = tac_keep_copy(c, program->bases, program->base_count, sizeof *program->bases);
    for (uint32_t i = 0; i < program->base_count; i++) {
        tac_base *base = &program->bases[i];
        if (base->first_step == UINT32_MAX) {
            *base = (tac_base){.kind = base->kind, .first_step = UINT32_MAX};
        } else if (base->kind == TAC_BASE_ARENA) {
            base->name = tac_keep_string(c, base->name);
            flag(flags, &base->bytes, 1, BOUNDED);
            *TAC_APPEND(c, &program->pool, program->buffers, program->buffer_count) = i;
        } else if (base->kind == TAC_BASE_CONSTANT) {
            program->weight_bytes += (size_t)base->bytes;
            bool may_stay =
                c->options.not_real_time && tac_node_at(c, base->node)->attrs.constant.borrowed;
            if (base->node && !may_stay)
                base->data = tac_keep_copy(c, base->data, base->bytes, 1);
        }
    }
}

static void keep_stream(tac_compiler *c, uint8_t *flags)
{
    tac_program *program = c->program;
    const tac_stream_plan *plan = &c->stream;
    program->block = plan->block;
    program->ended = plan->ended;
    flag(flags, &plan->ended, 1, NEEDED | SUPPLIED);

    program->counter_count = plan->counter_count;
    program->counters =
        tac_keep_copy(c, plan->counters, plan->counter_count, sizeof *program->counters);
    for (size_t i = 0; i < plan->counter_count; i++) {
        const tac_counter *counter = &plan->counters[i];
        flag(flags, &counter->symbol, 1, NEEDED | SUPPLIED);
        flag(flags, &counter->next, 1, NEEDED);
    }
    for (const tac_ring *ring = program->rings; ring < program->rings + program->ring_count;
         ring++) {
        flag(flags, &ring->count, 1, NEEDED);
        flag(flags, ring->backs, (int)ring->window_count, NEEDED);
    }
}

/* Those that so many measures decide. */
static void keep_checks(tac_compiler *c, const uint32_t *deciders, uint32_t measures)
{
    tac_program *program = c->program;
    for (size_t i = 0; i < c->g->sizes.check_count; i++) {
        tac_size_check check = c->g->sizes.checks[i];
        if (tac_decider_of(deciders, check.slack) != measures)
            continue;
        check.message = tac_keep_string(c, check.message);
        *TAC_APPEND(c, &program->pool, program->checks, program->check_count) = check;
    }
}

static bool is_supplied(const tac_size *size)
{
    return size->kind == TAC_DIM_SYMBOL && !size->from_data;
}

static uint8_t flags_of(const uint8_t *flags, tac_dim dim)
{
    return tac_is_flexible(dim) ? flags[tac_size_index(dim)] : 0;
}

/* Those that are needed, or only bounded; and that so many measures decide, if `deciders` is given.
 */
static void keep_size_steps(tac_compiler *c, uint8_t *flags, uint8_t use, const uint32_t *deciders,
                            uint32_t measures)
{
    tac_program *program = c->program;
    for (uint32_t i = 0; i < c->g->sizes.count; i++) {
        const tac_size *size = &c->g->sizes.items[i];
        if ((flags[i] & NEEDED) != use || is_supplied(size) ||
            (deciders && deciders[i] != measures))
            continue;
        *TAC_APPEND(c, &program->pool, program->size_steps, program->size_step_count) =
            (tac_size_step){i, size->kind, size->a, size->b};
        program->sizes_follow_strides |=
            ((flags_of(flags, size->a) | flags_of(flags, size->b)) & FROM_STRIDES) != 0;
    }
}

static void keep_phases(tac_compiler *c, uint8_t *flags)
{
    tac_program *program = c->program;
    uint32_t *deciders = tac_scratch(c, c->g->sizes.count, sizeof *deciders);
    tac_find_deciders(c->g, &c->nesting, deciders);
    program->phases = tac_keep_memory(c, program->measure_count + 1, sizeof *program->phases);
    for (uint32_t measures = 0; measures <= program->measure_count; measures++) {
        keep_size_steps(c, flags, NEEDED, deciders, measures);
        keep_checks(c, deciders, measures);
        program->phases[measures] =
            (tac_phase_ends){program->size_step_count, program->check_count};
    }
    keep_size_steps(c, flags, BOUNDED, NULL, 0);
}

static void keep_sizes(tac_compiler *c, uint8_t *flags)
{
    tac_program *program = c->program;
    const tac_sizes *sizes = &c->g->sizes;
    for (size_t i = 0; i < program->argument_count; i++) {
        const tac_view *view = &program->arguments[i].view;
        flag_view(flags, view);
        flag(flags, program->arguments[i].room.dims, view->rank, NEEDED);
        flag(flags, view->dims, i < program->output_count ? 0 : view->rank, SUPPLIED);
        flag(flags, view->strides, program->arguments[i].packed ? 0 : view->rank,
             SUPPLIED | FROM_STRIDES);
    }
    for (size_t i = 0; i < sizes->check_count; i++)
        flag(flags, &sizes->checks[i].slack, 1, NEEDED);
    for (size_t i = sizes->count; i-- > 0;) {
        flags[i] |= sizes->items[i].measure ? NEEDED : 0;
        if (flags[i] & NEEDED && !is_supplied(&sizes->items[i]))
            flag(flags, (tac_dim[]){sizes->items[i].a, sizes->items[i].b}, 2, flags[i] & NEEDED);
    }

    keep_phases(c, flags);
    program->size_count = sizes->count;
    for (uint32_t i = 0; i < sizes->count; i++) {
        const tac_size *size = &sizes->items[i];
        if (!(flags[i] & NEEDED) || !is_supplied(size))
            continue;
        if (flags[i] & SUPPLIED)
            *TAC_APPEND(c, &program->pool, program->symbols, program->symbol_count) =
                (tac_symbol){i, size->bound};
        else
            tac_give_up(c, TAC_ERR_SHAPE,
                        "no input has the flexible size \"%s\" as one of its own, so a call could "
                        "not tell it. Use it in an input's shape.",
                        size->name);
    }
}

void tac_assemble(tac_compiler *c)
{
    tac_program *program = c->program;
    program->options = c->options;
    program->options.isa = program->options.time_input = NULL; /* The caller's strings. */
    program->isa = c->kernels.isa;

    for (size_t s = 0; s < c->draft_count; s++)
        find_watched_sizes(c, &c->drafts[s].step);
    tac_check_graph(c);

    uint8_t *flags = tac_scratch(c, c->g->sizes.count, sizeof *flags);
    keep_regions(c, flags);
    keep_steps(c, flags);
    keep_bases(c, flags);
    keep_stream(c, flags);
    keep_sizes(c, flags);

    if (c->options.keep_plan) {
        program->plan = tac_graph_copy(c->g, &c->options.allocator, true);
        program->free_plan = tac_graph_free;
        if (!program->plan)
            tac_give_up(c, TAC_ERR_MEMORY, "out of memory for the plan");
    }
}
