/* The loop machine's kernel: it fills a strip of frames, runs them, and takes out their results.
 * The scratch has the addresses of the delay lines, the frame before the strip, and the strip. */
#include "kernels/loop/vector/turns.h"

enum { STRIP_BYTES = 1 << 13, LONGEST_STRIP = 64 };

static int64_t strip_turns(const tac_loop_program *program)
{
    return tac_clamp64(STRIP_BYTES / program->frame_bytes, 2, LONGEST_STRIP);
}

static int64_t table_bytes(const tac_loop_program *program)
{
    return tac_round_up(program->line_count * (int64_t)sizeof(float *), 64);
}

static int64_t scratch_bytes(const tac_step *step) TAC_RT
{
    const tac_loop_program *program = step->params;
    return table_bytes(program) + (strip_turns(program) + 1) * program->frame_bytes;
}

/* After the ports' offsets, the plan has the code as the interpreter takes it. */
static size_t plan_bytes(const void *params)
{
    const tac_loop_program *program = params;
    return (size_t)program->port_starts[TAC_ROLES] * sizeof(int64_t) +
           ((size_t)program->length + 1) * sizeof(tac_threaded);
}

static tac_threaded *code_of(const tac_step *step)
{
    const tac_loop_program *program = step->params;
    return (tac_threaded *)((int64_t *)tac_plan_of(step) + program->port_starts[TAC_ROLES]);
}

static void bind_loop(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_loop_program *program = step->params;
    int64_t *offsets = tac_plan_of(step);
    for (int p = 0; p < program->port_starts[TAC_ROLES]; p++) {
        const tac_view *view = &step->operands[program->ports[p].operand];
        int64_t element = program->ports[p].element;
        offsets[p] = 0;
        for (int axis = view->rank - 1; element > 0; axis--)
            offsets[p] += tac_take_digit(&element, view->dims[axis]) * view->strides[axis];
    }
    if (!code_of(step)->entry)
        tac_run_turns(program, code_of(step), NULL, NULL, NULL);
    call->variant = program->comb_count > 0;
    call->tasks = tac_max64(program->comb_count, 1);
    call->any_length = program->turns_are_length && *step->length > 1;
    call->cost = tac_times(tac_turns_of(step), 5 * ((int64_t)program->length + 1));
}

/* Frames, and the turn that the first of them is for. */
typedef struct strip {
    char *frames;
    int64_t first, count;
} strip;

/* A register's first lane comes first, and fills the others. */
TAC_INLINE void fill_port(char *to, int64_t frame_bytes, int lane, const char *from, int64_t stride,
                          int64_t count, tac_dtype dtype)
{
    for (; count > 0; count--, to += frame_bytes, from += stride) {
        float x = dtype == TAC_F32 ? *(const float *)from : (float)(*from != 0);
        if (lane == 0)
            vec_store((float *)to, vec_splat(x));
        else
            ((float *)to)[lane] = x;
    }
}

static void fill(const tac_step *step, const tac_worker *worker, tac_port_role role, strip s)
{
    const tac_loop_program *program = step->params;
    for (int p = program->port_starts[role]; p < program->port_starts[role + 1]; p++) {
        const tac_loop_port *port = &program->ports[p];
        const tac_view *view = &step->operands[port->operand];
        int64_t stride;
        const char *from = tac_port_data(step, worker, p, s.first, &stride);
        char *to = s.frames + port->at;
        if (view->dtype == TAC_F32 && port->lane == 0)
            fill_port(to, program->frame_bytes, 0, from, stride * 4, s.count, TAC_F32);
        else
            fill_port(to, program->frame_bytes, port->lane, from, stride * view->item, s.count,
                      view->dtype);
    }
}

static void drain(const tac_step *step, const tac_worker *worker, tac_port_role role, strip s)
{
    const tac_loop_program *program = step->params;
    const int64_t pitch = program->frame_bytes / 4;
    for (int p = program->port_starts[role]; p < program->port_starts[role + 1]; p++) {
        const tac_loop_port *port = &program->ports[p];
        const tac_view *view = &step->operands[port->operand];
        int64_t stride;
        char *to = tac_port_data(step, worker, p, s.first, &stride);
        const float *from = (const float *)(s.frames + port->at) + port->lane;
        if (view->dtype == TAC_F32)
            for (int64_t i = 0; i < s.count; i++)
                ((float *)to)[i * stride] = from[i * pitch];
        else
            for (int64_t i = 0; i < s.count; i++)
                to[i * stride] = (char)(from[i * pitch] != 0);
    }
}

static void run_loop(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    (void)begin, (void)end;
    const tac_loop_program *program = step->params;
    float **lines = (float **)worker->scratch;
    for (int i = 0; i < program->line_count; i++)
        lines[i] = tac_lines_data(step, worker, i);

    int64_t turns = tac_turns_of(step), frame_bytes = program->frame_bytes;
    strip before = {worker->scratch + table_bytes(program), 0, 1};
    strip s = {before.frames + frame_bytes, step->sizes[0], strip_turns(program)};
    s.count = tac_min64(s.count, turns - s.first);
    fill(step, worker, TAC_ROLE_FIXED, s);
    fill(step, worker, TAC_ROLE_CARRIED, before);
    for (; s.count > 0; s.first += s.count, s.count = tac_min64(s.count, turns - s.first)) {
        char *last = s.frames + (s.count - 1) * frame_bytes;
        fill(step, worker, TAC_ROLE_EACH, s);
        if (program->length > 0)
            tac_run_turns(program, code_of(step), lines, s.frames, last + frame_bytes);
        drain(step, worker, TAC_ROLE_JOINED, s);
        for (int64_t at = 0; at < frame_bytes; at += (int64_t)sizeof(vec))
            vec_store((float *)(before.frames + at), vec_load(last + at));
    }
    drain(step, worker, TAC_ROLE_CARRIED, before);
}

TAC_VECTOR_KERNEL(loop, .plan_tail_bytes = plan_bytes, .scratch_bytes = scratch_bytes,
                  .bind = bind_loop,
                  .variants = TAC_VARIANTS({"machine", run_loop}, {"combs", tac_run_combs}));
