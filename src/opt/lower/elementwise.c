/* Writes programs for the machines of map.h. */
#include "opt/lower/schedule.h"

#include <math.h>

typedef struct coder {
    tac_compiler *c;
    tac_draft *step;
    tac_map_program program;
    bool exact;

    tac_schedule schedule;
    tac_map_instruction code[4 * TAC_MAP_MAX_NODES + 3];
    int length;
    float constants[3 * TAC_MAP_MAX_NODES];
    bool temporary_in_use[TAC_MAP_MAX_NODES];
    const tac_map_term *held; /* By the accumulator. */
} coder;

static int first_constant(const coder *k)
{
    return k->program.operand_count + k->program.hosted;
}

static int first_temporary(const coder *k)
{
    return first_constant(k) + k->program.constant_count;
}

static void assign_slots(coder *k, const tac_shape *shape)
{
    tac_compiler *c = k->c;
    tac_map_program *program = &k->program;
    tac_map_term *terms = k->schedule.terms, *read = terms + k->schedule.made_count;
    tac_map_term *end = terms + k->schedule.count;
    for (tac_map_term *t = terms; t < read; t++) {
        if (t->escapes) {
            t->result = program->result_count++;
            tac_add_result(c, k->step, tac_view_of(c, t->id));
        }
    }

    float number;
    program->operand_count = program->result_count;
    for (tac_map_term *t = read; t < end; t++) {
        if (k->exact || !tac_is_immediate(c, t->id, &number)) {
            t->slot = program->operand_count++;
            tac_add_source(c, k->step, tac_broadcast_view(tac_view_of(c, t->id), shape));
        }
    }
    if (program->hosted)
        terms->slot = program->operand_count;
    for (tac_map_term *t = read; t < end; t++)
        if (t->slot < 0 && tac_is_immediate(c, t->id, &k->constants[program->constant_count]))
            t->slot = first_constant(k) + program->constant_count++;
}

static void emit(coder *k, int opcode, tac_dtype from, tac_dtype to, int slot, int other)
{
    k->code[k->length++] = (tac_map_instruction){(uint8_t)opcode, (uint8_t)from, (uint8_t)to,
                                                 (uint16_t)slot, (uint16_t)other};
}

static void emit_move(coder *k, int opcode, const tac_map_term *t, int slot)
{
    tac_dtype dtype = tac_node_at(k->c, t->id)->dtype;
    emit(k, opcode, dtype, dtype, slot, 0);
    k->held = t;
}

/* The opcode for when the accumulator holds the second operand, or 0. */
static int reversed(int op)
{
    // clang-format off
    switch (op) {
    case TAC_OP_SUB:        return TAC_MAP_SUB_FROM;
    case TAC_OP_DIV:        return TAC_MAP_DIV_INTO;
    case TAC_OP_LESS:       return TAC_MAP_GREATER;
    case TAC_OP_LESS_EQUAL: return TAC_MAP_GREATER_EQUAL;
    case TAC_MAP_MULTIPLY_ADD: return op;
    default:                return tac_op_is((tac_op)op, TAC_COMMUTES) ? op : 0;
    }
    // clang-format on
}

/* Which input of a term is in the accumulator if that holds `held`; otherwise 0, to be loaded. */
static int accumulated(const tac_map_term *t, const tac_map_term *held)
{
    if (t->inputs[0] == held || !reversed(t->opcode))
        return 0;
    return t->inputs[1] == held ? 1 : t->input_count == 3 && t->inputs[2] == held ? 2 : 0;
}

static bool goes_out_of_line(const coder *k, int op)
{
    if (k->exact || op >= TAC_OP_COUNT || tac_op_is((tac_op)op, TAC_NATIVE))
        return false;
    return k->c->options.precise_math || !tac_op_is((tac_op)op, TAC_APPROXIMATED);
}

static bool is_single(const coder *k, const tac_map_term *t)
{
    return tac_element_count(k->c->g, &tac_node_at(k->c, t->id)->shape) == 1;
}

static void emit_term(coder *k, const tac_map_term *t)
{
    const tac_node *node = tac_node_at(k->c, t->id);
    int first = accumulated(t, k->held);
    if (k->held != t->inputs[first] && reversed(t->opcode) && is_single(k, t->inputs[0]))
        first = 1; /* A load can convert a row as it goes. */
    if (k->held != t->inputs[first])
        emit_move(k, TAC_MAP_LOAD, t->inputs[first], t->inputs[first]->slot);

    int opcode = first == 2 ? TAC_MAP_ADD_PRODUCT : first ? reversed(t->opcode) : t->opcode;
    int slot = t->input_count > 1 ? t->inputs[first == 0]->slot : 0;
    int other = t->input_count > 2 ? t->inputs[first == 2 ? 1 : 2]->slot : 0;
    bool by_number = slot >= first_constant(k) && slot < first_temporary(k) &&
                     !isnan(k->constants[slot - first_constant(k)]);
    if (by_number && (opcode == TAC_OP_MAX || opcode == TAC_OP_MIN))
        opcode = opcode == TAC_OP_MAX ? TAC_MAP_AT_LEAST : TAC_MAP_AT_MOST;
    if (goes_out_of_line(k, opcode)) {
        other = opcode;
        opcode = TAC_MAP_PRECISE;
    }

    /* The vector machine widens as it loads, and rounds to f16 as it stores. */
    bool is_free = !k->exact && opcode == TAC_OP_CAST &&
                   (node->dtype == TAC_F32 || (node->dtype == TAC_F16 && t->reads == 0));
    if (!is_free)
        emit(k, opcode, tac_node_at(k->c, node->inputs[node->input_count - 1])->dtype, node->dtype,
             slot, other);
    k->held = t;

    for (int i = 0; i < t->input_count; i++) {
        tac_map_term *input = t->inputs[i];
        if (--input->reads == 0 && input->slot >= first_temporary(k) && !input->invariant)
            k->temporary_in_use[input->slot - first_temporary(k)] = false;
    }
}

/* Keeps a term in a temporary, unless the next one takes it straight from the accumulator. */
static void keep_for_later(coder *k, tac_map_term *t, const tac_map_term *next)
{
    bool taken =
        t->reads == 1 && t->invariant == next->invariant && next->inputs[accumulated(next, t)] == t;
    if (t->reads == 0 || taken)
        return;
    int temporary = 0;
    while (k->temporary_in_use[temporary])
        temporary++;
    k->temporary_in_use[temporary] = true;
    k->program.temporary_count = (int)tac_max64(k->program.temporary_count, temporary + 1);
    t->slot = first_temporary(k) + temporary;
    emit_move(k, TAC_MAP_STORE, t, t->slot);
}

static void store_result(coder *k, const tac_map_term *t)
{
    if (k->held != t)
        emit_move(k, TAC_MAP_LOAD, t, t->slot);
    emit_move(k, TAC_MAP_STORE, t, t->result);
    for (int i = 0; i < k->schedule.count; i++) {
        const tac_map_term *source = &k->schedule.terms[i];
        if (source->reads == 0 && source->slot >= 0 && source->slot < k->program.operand_count)
            k->step->may_overwrite[t->result] |= 1U << source->slot;
    }
}

static float byte_gain_of(const coder *k)
{
    const tac_map_instruction *in = k->code + 1;
    bool scales = k->length == 5 && in->opcode == TAC_OP_MUL && in->slot == first_constant(k);
    in += scales;
    bool rounds = k->length == 4 + scales && in[0].opcode == TAC_OP_ROUND &&
                  in[1].opcode == TAC_OP_CAST && in[1].to == TAC_U8;
    if (!rounds || !k->program.hosted || k->program.operand_count != 1 ||
        k->program.constant_count != scales)
        return 0;
    return !scales ? 1 : isfinite(k->constants[0]) ? k->constants[0] : 0;
}

static const tac_map_program *keep_program(tac_compiler *c, tac_map_program program,
                                           const tac_map_instruction *code, int length, int once)
{
    program.code =
        memcpy(tac_keep_memory(c, length + 1, sizeof *code), code, (size_t)length * sizeof *code);
    program.repeated = program.code + once;
    program.only_moved = (1U << program.operand_count) - 1;
    for (const tac_map_instruction *in = code; in < code + length; in++) {
        bool ternary = in->opcode == TAC_OP_SELECT || in->opcode == TAC_MAP_MULTIPLY_ADD ||
                       in->opcode == TAC_MAP_ADD_PRODUCT;
        if (in->opcode != TAC_MAP_LOAD && in->opcode != TAC_MAP_STORE &&
            in->slot < program.operand_count && in->slot >= program.result_count)
            program.only_moved &= ~(1U << in->slot);
        if (ternary && in->other < program.operand_count)
            program.only_moved &= ~(1U << in->other);
    }
    return tac_keep_copy(c, &program, 1, sizeof program);
}

const tac_map_program *tac_add_epilogue(tac_compiler *c, tac_draft *step, const tac_group *group,
                                        tac_id raw, size_t first_member)
{
    coder *k = &(coder){.c = c, .step = step, .program.hosted = raw != 0, .exact = group->exact};
    const tac_schedule *s = &k->schedule;
    tac_make_schedule(c, &k->schedule, group, raw, first_member);
    assign_slots(k, &tac_node_at(c, tac_lead_of(group))->shape);

    int once = 0;
    for (int i = 0; i < s->length; i++) {
        tac_map_term *t = s->order[i];
        if (t->opcode)
            emit_term(k, t);
        if (t->escapes)
            store_result(k, t);
        if (t->opcode && i + 1 < s->length)
            keep_for_later(k, t, s->order[i + 1]);
        if (t->invariant && !s->order[i + 1]->invariant) {
            once = k->length;
            k->held = NULL;
        }
    }
    k->program.constants = tac_keep_copy(c, k->constants, k->program.constant_count, sizeof(float));
    k->program.byte_gain = byte_gain_of(k);
    return keep_program(c, k->program, k->code, k->length, once);
}

void tac_lower_elementwise(tac_compiler *c, const tac_group *group)
{
    const tac_kernel *kernel = group->exact ? &tac_kernel_exact_map : c->kernels.map;
    tac_draft *step = tac_add_step(c, group, kernel, NULL, 0);
    step->step.params = tac_add_epilogue(c, step, group, 0, 0);
}

void tac_add_copy(tac_compiler *c, const tac_group *group, tac_view to, tac_view from)
{
    tac_shape shape = tac_view_shape(&to);
    from = tac_broadcast_view(from, &shape);
    if (tac_same_view(&to, &from) || tac_element_count(c->g, &shape) == 0)
        return;

    bool by_map = to.dtype == TAC_F32 || to.dtype != from.dtype;
    tac_draft *step = tac_add_step(c, group, by_map ? c->kernels.map : &tac_kernel_copy, NULL, 0);
    tac_add_result(c, step, to);
    tac_add_source(c, step, from);
    step->may_overwrite[0] = 1 << 1;
    if (by_map) {
        const tac_map_instruction code[] = {{.opcode = TAC_MAP_LOAD, .slot = 1},
                                            {.opcode = TAC_MAP_STORE}};
        step->step.params = keep_program(
            c, (tac_map_program){.result_count = 1, .operand_count = 2, .is_copy = true}, code, 2,
            0);
    }
}

void tac_add_plain_copy(tac_compiler *c, tac_id id, tac_view to, tac_view from)
{
    size_t before = c->draft_count;
    tac_add_copy(c, &(tac_group){.anchor = id}, to, from);
    if (c->draft_count > before) {
        c->drafts[before].step.operators = "copy";
        c->drafts[before].step.node_count = 0;
    }
}
