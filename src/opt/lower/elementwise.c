/* Writes programs for the machines of map.h. */
#include "opt/lower/lowerings.h"

#include <math.h>

static bool fits_in_float(tac_dtype dtype)
{
    return dtype == TAC_F32 || tac_item_size(dtype) <= 2;
}

bool tac_needs_exact_machine(const tac_compiler *c, const tac_node *node)
{
    tac_dtype from = tac_node_at(c, node->inputs[node->input_count - 1])->dtype;
    switch (node->op) {
    case TAC_OP_BITCAST:
        return true;
    case TAC_OP_CAST:
        return !tac_is_float(node->dtype) && !(fits_in_float(from) && fits_in_float(node->dtype));
    case TAC_OP_MIN:
    case TAC_OP_MAX:
    case TAC_OP_EQUAL:
    case TAC_OP_LESS:
    case TAC_OP_LESS_EQUAL:
    case TAC_OP_SELECT:
        return !fits_in_float(from);
    default:
        return tac_is_integer(from);
    }
}

bool tac_is_immediate(const tac_compiler *c, tac_id id, float *value)
{
    const tac_node *root = tac_node_at(c, c->facts[id].root);
    if (root->op != TAC_OP_CONSTANT || !tac_is_float(root->dtype) ||
        tac_element_count(c->g, &root->shape) != 1)
        return false;
    const void *data = root->attrs.constant.data;
    *value =
        root->dtype == TAC_F32 ? *(const float *)data : tac_half_to_float(*(const uint16_t *)data);
    return true;
}

typedef struct value {
    tac_id id;
    int slot;   /* Where it can be read, or -1. */
    int result; /* Where it is stored, or -1. */
    int reads;  /* Still to come. */
} value;

typedef struct coder {
    tac_compiler *c;
    tac_draft *step;
    tac_map_program program;
    bool exact;

    value values[4 * TAC_MAP_MAX_NODES + 1];
    int value_count;
    tac_map_instruction code[4 * TAC_MAP_MAX_NODES + 3];
    int length;
    float constants[3 * TAC_MAP_MAX_NODES];
    bool temporary_in_use[TAC_MAP_MAX_NODES];
    const value *held; /* By the accumulator. */
} coder;

static value *find(coder *k, tac_id id)
{
    uint32_t *mark = &k->c->facts[id].mark;
    if (!*mark) {
        k->values[k->value_count++] = (value){id, -1, -1, 0};
        *mark = (uint32_t)k->value_count;
    }
    return &k->values[*mark - 1];
}

static int first_constant(const coder *k)
{
    return k->program.operand_count + k->program.hosted;
}

static int first_temporary(const coder *k)
{
    return first_constant(k) + k->program.constant_count;
}

/* Numbers the slots. `made` lists what the host and the program compute. */
static void assign_slots(coder *k, const tac_id *made, int made_count, const tac_shape *shape)
{
    tac_compiler *c = k->c;
    tac_map_program *program = &k->program;
    for (int m = 0; m < made_count; m++) {
        value *v = find(k, made[m]);
        if (c->facts[v->id].escapes) {
            v->result = program->result_count++;
            tac_add_result(c, k->step, tac_view_of(c, v->id));
        }
    }
    for (int m = program->hosted; m < made_count; m++) {
        const tac_node *node = tac_node_at(c, made[m]);
        for (uint32_t i = 0; i < node->input_count; i++)
            find(k, node->inputs[i])->reads++;
    }

    float number;
    program->operand_count = program->result_count;
    for (value *v = k->values + made_count; v < k->values + k->value_count; v++) {
        if (k->exact || !tac_is_immediate(c, v->id, &number)) {
            v->slot = program->operand_count++;
            tac_add_source(c, k->step, tac_broadcast_view(tac_view_of(c, v->id), shape));
        }
    }
    if (program->hosted)
        k->values[0].slot = program->operand_count;
    for (value *v = k->values + made_count; v < k->values + k->value_count; v++)
        if (v->slot < 0 && tac_is_immediate(c, v->id, &k->constants[program->constant_count]))
            v->slot = first_constant(k) + program->constant_count++;
}

static void emit(coder *k, int opcode, tac_dtype from, tac_dtype to, int slot, int other)
{
    k->code[k->length++] = (tac_map_instruction){(uint8_t)opcode, (uint8_t)from, (uint8_t)to,
                                                 (uint16_t)slot, (uint16_t)other};
}

static void emit_move(coder *k, int opcode, const value *v, int slot)
{
    tac_dtype dtype = tac_node_at(k->c, v->id)->dtype;
    emit(k, opcode, dtype, dtype, slot, 0);
    k->held = v;
}

/* The opcode for when the accumulator holds the second operand, or 0. */
static int reversed(tac_op op)
{
    // clang-format off
    switch (op) {
    case TAC_OP_SUB:        return TAC_MAP_SUB_FROM;
    case TAC_OP_DIV:        return TAC_MAP_DIV_INTO;
    case TAC_OP_LESS:       return TAC_MAP_GREATER;
    case TAC_OP_LESS_EQUAL: return TAC_MAP_GREATER_EQUAL;
    case TAC_OP_ADD: case TAC_OP_MUL: case TAC_OP_MIN: case TAC_OP_MAX: case TAC_OP_EQUAL:
    case TAC_OP_AND: case TAC_OP_OR: case TAC_OP_XOR:
        return (int)op;
    default:
        return 0;
    }
    // clang-format on
}

/* Which operand of the node is, or would be, in the accumulator if that holds `id`. */
static uint32_t accumulated(const tac_node *node, tac_id id)
{
    return node->inputs[0] != id && reversed(node->op) && node->inputs[1] == id;
}

static void emit_node(coder *k, const value *v)
{
    const tac_node *node = tac_node_at(k->c, v->id);
    uint32_t first = accumulated(node, k->held ? k->held->id : 0);
    value *a = find(k, node->inputs[first]);
    if (k->held != a)
        emit_move(k, TAC_MAP_LOAD, a, a->slot);

    int opcode = first ? reversed(node->op) : (int)node->op;
    int slot = node->input_count > 1 ? find(k, node->inputs[!first])->slot : 0;
    int other = node->input_count > 2 ? find(k, node->inputs[2])->slot : 0;
    bool by_number = slot >= first_constant(k) && slot < first_temporary(k) &&
                     !isnan(k->constants[slot - first_constant(k)]);
    if (by_number && (opcode == TAC_OP_MAX || opcode == TAC_OP_MIN))
        opcode = opcode == TAC_OP_MAX ? TAC_MAP_AT_LEAST : TAC_MAP_AT_MOST;

    /* The vector machine widens as it loads, and rounds to f16 as it stores. */
    bool is_free = !k->exact && opcode == TAC_OP_CAST &&
                   (node->dtype == TAC_F32 || (node->dtype == TAC_F16 && v->reads == 0));
    if (!is_free)
        emit(k, opcode, tac_node_at(k->c, node->inputs[node->input_count - 1])->dtype, node->dtype,
             slot, other);
    k->held = v;

    for (uint32_t i = 0; i < node->input_count; i++) {
        value *input = find(k, node->inputs[i]);
        if (--input->reads == 0 && input->slot >= first_temporary(k))
            k->temporary_in_use[input->slot - first_temporary(k)] = false;
    }
}

/* Keeps a value in a temporary, unless the next node takes it straight from the accumulator. */
static void keep_for_later(coder *k, value *v, const tac_node *next)
{
    if (v->reads == 0 || (v->reads == 1 && next->inputs[accumulated(next, v->id)] == v->id))
        return;
    int temporary = 0;
    while (k->temporary_in_use[temporary])
        temporary++;
    k->temporary_in_use[temporary] = true;
    k->program.temporary_count = (int)tac_max64(k->program.temporary_count, temporary + 1);
    v->slot = first_temporary(k) + temporary;
    emit_move(k, TAC_MAP_STORE, v, v->slot);
}

static void store_result(coder *k, const value *v)
{
    if (k->held != v)
        emit_move(k, TAC_MAP_LOAD, v, v->slot);
    emit_move(k, TAC_MAP_STORE, v, v->result);
    for (const value *source = k->values; source < k->values + k->value_count; source++)
        if (source->reads == 0 && source->slot >= 0 && source->slot < k->program.operand_count)
            k->step->may_overwrite[v->result] |= 1U << source->slot;
}

static const tac_map_program *keep_program(tac_compiler *c, tac_map_program program,
                                           const tac_map_instruction *code, int length)
{
    program.code = memcpy(tac_keep_memory(c, (size_t)length + 1, sizeof *code), code,
                          (size_t)length * sizeof *code);
    program.precise = c->options.precise_maths;
    c->program->tile_floats =
        (size_t)tac_max64((int64_t)c->program->tile_floats, tac_map_tile_floats(&program));
    return memcpy(tac_keep_memory(c, 1, sizeof program), &program, sizeof program);
}

static const tac_map_program *write_program(tac_compiler *c, tac_draft *step,
                                            const tac_group *group, tac_id raw, size_t first_member)
{
    tac_id made[TAC_MAP_MAX_NODES + 1] = {raw};
    int count = raw != 0;
    for (size_t m = first_member; m < group->members.count; m++)
        made[count++] = group->members.items[m];

    coder k = {.c = c, .step = step, .exact = group->exact, .program.hosted = raw != 0};
    assign_slots(&k, made, count, &tac_node_at(c, tac_lead_of(group))->shape);
    for (int m = 0; m < count; m++) {
        value *v = &k.values[m];
        if (v->id != raw)
            emit_node(&k, v);
        if (v->result >= 0)
            store_result(&k, v);
        if (v->id != raw && m + 1 < count)
            keep_for_later(&k, v, tac_node_at(c, made[m + 1]));
    }
    for (int i = 0; i < k.value_count; i++)
        c->facts[k.values[i].id].mark = 0;

    size_t bytes = (size_t)k.program.constant_count * sizeof(float);
    k.program.constants = memcpy(tac_keep_memory(c, 1, bytes), k.constants, bytes);
    return keep_program(c, k.program, k.code, k.length);
}

const tac_map_program *tac_add_epilogue(tac_compiler *c, tac_draft *step, const tac_group *group,
                                        tac_id raw, size_t first_member)
{
    return write_program(c, step, group, raw, first_member);
}

void tac_lower_elementwise(tac_compiler *c, const tac_group *group)
{
    const tac_kernel *kernel = group->exact ? &tac_kernel_exact_map : c->kernels->map;
    tac_draft *step = tac_add_step(c, group, kernel, NULL, 0);
    step->step.params = write_program(c, step, group, 0, 0);
}

void tac_add_copy(tac_compiler *c, const tac_group *group, tac_view to, tac_view from)
{
    tac_shape shape = tac_view_shape(&to);
    from = tac_broadcast_view(from, &shape);
    if (tac_same_view(&to, &from) || tac_element_count(c->g, &shape) == 0)
        return;

    bool by_map = to.dtype == TAC_F32 || to.dtype != from.dtype;
    tac_draft *step = tac_add_step(c, group, by_map ? c->kernels->map : &tac_kernel_copy, NULL, 0);
    tac_add_result(c, step, to);
    tac_add_source(c, step, from);
    step->may_overwrite[0] = 1 << 1;
    if (by_map) {
        const tac_map_instruction code[] = {{.opcode = TAC_MAP_LOAD, .slot = 1},
                                            {.opcode = TAC_MAP_STORE}};
        step->step.params =
            keep_program(c, (tac_map_program){.result_count = 1, .operand_count = 2}, code, 2);
    }
}
