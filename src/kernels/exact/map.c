/* The exact machine of map.h. Its accumulator is a strip of wide elements, so an instruction is
 * decoded once for the strip. */
#include "kernels/map/map.h"
#include "kernels/exact/wide.h"
#include "kernels/loops.h"
#include "kernels/table.h"

enum { TASK_ELEMENTS = 4096, TEMPORARY_BYTES = TAC_WIDE_STRIP * sizeof(int64_t) };

static int64_t remainder_of(int64_t a, int64_t b, tac_dtype dtype)
{
    if (b == 0)
        return 0;
    return dtype == TAC_U64 ? (int64_t)((uint64_t)a % (uint64_t)b) : b == -1 ? 0 : a % b;
}

static int64_t power(int64_t base, int64_t exponent, tac_dtype dtype)
{
    if (tac_wide_less(exponent, 0, dtype) && base != 1 && base != -1)
        return 0;
    uint64_t result = 1, factor = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, factor *= factor)
        if (bits & 1)
            result *= factor;
    return (int64_t)result;
}

static int64_t shift_right(int64_t a, uint64_t places, tac_dtype dtype)
{
    if (dtype == TAC_U64)
        return places < 64 ? (int64_t)((uint64_t)a >> places) : 0;
    return a >> (places < 64 ? places : 63);
}

static void wrap(int64_t *acc, int64_t count, tac_dtype dtype)
{
    if (tac_item_size(dtype) == 8)
        return;
    uint64_t least = tac_is_float(dtype) ? 0 : (uint64_t)tac_wide_least(dtype);
    uint64_t mask = dtype == TAC_BOOL ? 1 : UINT64_MAX >> (64 - 8 * tac_item_size(dtype));
    for (int64_t i = 0; i < count; i++)
        acc[i] = (int64_t)((((uint64_t)acc[i] - least) & mask) + least);
}

/* Sets each element `a` of the accumulator to the expression, in which `b` is the slot's. */
#define APPLY(expression)                                                                          \
    for (int64_t i = 0; i < count; i++) {                                                          \
        int64_t a = acc[i], b = slot[i];                                                           \
        (void)b;                                                                                   \
        acc[i] = (expression);                                                                     \
    }                                                                                              \
    break
#define COMBINE(op, x, y) tac_combine_integers(TAC_OP_##op, x, y, type)
#define LESS(x, y) tac_wide_less(x, y, type)

static void apply_to_integers(tac_op op, tac_dtype type, int64_t *restrict acc,
                              const int64_t *restrict slot, int64_t count)
{
    // clang-format off
    switch (op) {
    case TAC_OP_NEG:         APPLY(COMBINE(SUB, 0, a));
    case TAC_OP_ABS:         APPLY(LESS(a, 0) ? COMBINE(SUB, 0, a) : a);
    case TAC_OP_SIGN:        APPLY(LESS(0, a) - LESS(a, 0));
    case TAC_OP_NOT:         APPLY(~a);
    case TAC_OP_ADD:         APPLY(COMBINE(ADD, a, b));
    case TAC_OP_SUB:         APPLY(COMBINE(SUB, a, b));
    case TAC_OP_MUL:         APPLY(COMBINE(MUL, a, b));
    case TAC_OP_DIV:         APPLY(COMBINE(DIV, a, b));
    case TAC_OP_REM:         APPLY(remainder_of(a, b, type));
    case TAC_OP_POW:         APPLY(power(a, b, type));
    case TAC_OP_MIN:         APPLY(COMBINE(MIN, a, b));
    case TAC_OP_MAX:         APPLY(COMBINE(MAX, a, b));
    case TAC_OP_PRELU:       APPLY(LESS(a, 0) ? COMBINE(MUL, a, b) : a);
    case TAC_OP_EQUAL:       APPLY(a == b);
    case TAC_OP_LESS:        APPLY(LESS(a, b));
    case TAC_OP_LESS_EQUAL:  APPLY(!LESS(b, a));
    case TAC_OP_AND:         APPLY(a & b);
    case TAC_OP_OR:          APPLY(a | b);
    case TAC_OP_XOR:         APPLY(a ^ b);
    case TAC_OP_SHIFT_LEFT:  APPLY((uint64_t)b < 64 ? (int64_t)((uint64_t)a << b) : 0);
    case TAC_OP_SHIFT_RIGHT: APPLY(shift_right(a, (uint64_t)b, type));
    default:                 break;
    }
    // clang-format on
}

/* The operator that an opcode is with its operands exchanged, or none. */
static tac_op exchanged(int opcode)
{
    // clang-format off
    switch (opcode) {
    case TAC_MAP_SUB_FROM:      return TAC_OP_SUB;
    case TAC_MAP_DIV_INTO:      return TAC_OP_DIV;
    case TAC_MAP_GREATER:       return TAC_OP_LESS;
    case TAC_MAP_GREATER_EQUAL: return TAC_OP_LESS_EQUAL;
    default:                    return TAC_OP_NONE;
    }
    // clang-format on
}

static void apply(tac_op op, tac_dtype from, tac_dtype to, int64_t *acc, const int64_t *slot,
                  int64_t count)
{
    if (op == TAC_OP_CAST) {
        tac_cast_wide(acc, count, from, to);
    } else if (from != TAC_F64) {
        apply_to_integers(op, from, acc, slot, count);
    } else if (op != TAC_OP_BITCAST) {
        for (int64_t i = 0; i < count; i++) {
            double y = tac_compute_real(op, tac_wide_to_real(acc[i], from),
                                        tac_wide_to_real(slot[i], from));
            acc[i] = to == TAC_BOOL ? y != 0 : tac_wide_from_real(y, from);
        }
    }
    wrap(acc, count, to); /* That is all that a bitcast does. */
}

/* Where the slots of one strip lie, and room for an instruction's operands. */
typedef struct strip {
    const tac_step *step;
    const tac_worker *worker;
    int64_t offsets[TAC_MAX_LOOP_OPERANDS], start, count;
    int64_t values[3][TAC_WIDE_STRIP];
} strip;

static tac_plane locate(const strip *t, int slot)
{
    int temporary = slot - t->step->operand_count;
    if (temporary >= 0)
        return (tac_plane){t->worker->scratch + temporary * TEMPORARY_BYTES, 0, 1, TAC_I64};
    const tac_view *operand = &t->step->operands[slot];
    int64_t stride = tac_stretch_stride(tac_plan_of(t->step), slot);
    int64_t at = t->offsets[slot] + t->start * stride;
    return (tac_plane){tac_data_at(t->worker, operand, at), 0, stride, operand->dtype};
}

static void fetch(const strip *t, int slot, int64_t *to)
{
    tac_plane from = locate(t, slot);
    tac_read_wide(to, from.data, from.column_stride, t->count, from.dtype);
}

static void run_strip(const tac_map_program *program, strip *t)
{
    int64_t *acc = t->values[0], *slot = t->values[1], *other = t->values[2];
    for (const tac_map_instruction *in = program->code; in->opcode != TAC_MAP_END; in++) {
        if (in->opcode == TAC_MAP_LOAD) {
            fetch(t, in->slot, acc);
        } else if (in->opcode == TAC_MAP_STORE) {
            tac_plane to = locate(t, in->slot);
            tac_write_wide(to.data, to.column_stride, acc, t->count, to.dtype);
        } else if (in->opcode == TAC_OP_SELECT) {
            fetch(t, in->slot, slot);
            fetch(t, in->other, other);
            for (int64_t i = 0; i < t->count; i++)
                acc[i] = acc[i] ? slot[i] : other[i];
        } else if (exchanged(in->opcode)) {
            int64_t *second = acc;
            acc = slot;
            slot = second;
            fetch(t, in->slot, acc);
            apply(exchanged(in->opcode), in->from, in->to, acc, slot, t->count);
        } else {
            if (!tac_op_is_unary((tac_op)in->opcode))
                fetch(t, in->slot, slot);
            apply((tac_op)in->opcode, in->from, in->to, acc, slot, t->count);
        }
    }
}

static void bind_exact_map(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    tac_stretches *stretches = tac_plan_of(step);
    tac_plan_loops(&stretches->loops, step->operands, step->operand_count, ~0U);
    tac_lengthen_stretches(&stretches->loops);
    call->tasks = tac_cut_stretches(stretches, TASK_ELEMENTS);
    call->cost = 4 * tac_loop_count(&stretches->loops, 0);
}

static void run_exact_map(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end)
    TAC_RT
{
    strip t = {.step = step, .worker = worker};
    for (int64_t task = begin; task < end; task++) {
        int64_t length = tac_locate_stretch(tac_plan_of(step), task, t.offsets);
        for (t.start = 0; t.start < length; t.start += TAC_WIDE_STRIP) {
            t.count = tac_min64(TAC_WIDE_STRIP, length - t.start);
            run_strip(step->params, &t);
        }
    }
}

static int64_t exact_map_scratch_bytes(const tac_step *step) TAC_RT
{
    return ((const tac_map_program *)step->params)->temporary_count * (int64_t)TEMPORARY_BYTES;
}

TAC_SCALAR_KERNEL(exact_map, .plan_bytes = sizeof(tac_stretches),
                  .scratch_bytes = exact_map_scratch_bytes, .bind = bind_exact_map,
                  .variants = TAC_ONE_VARIANT(run_exact_map));
