#include "kernels/vector/machine.h"

#include "kernels/vector/maths.h"

enum { WIDEST = 8 };
_Static_assert(WIDEST *VEC_LANES <= TAC_MAP_TILE, "a temporary holds a tile");

static const float ranges[][2] = {
    [TAC_I8] = {INT8_MIN, INT8_MAX},
    [TAC_U8] = {0, UINT8_MAX},
    [TAC_I16] = {INT16_MIN, INT16_MAX},
    [TAC_U16] = {0, UINT16_MAX},
};

TAC_INLINE vec cast_to(vec x, tac_dtype dtype)
{
    if (dtype == TAC_BOOL)
        return vec_from_mask(x != 0);
    if (dtype == TAC_F16) {
        uint16_t halves[VEC_LANES];
        vec_store_f16(halves, x);
        return vec_load_f16(halves);
    }
    vec number = (vec)((ivec)x & (x == x)); // NOLINT(misc-redundant-expression)
    /* Adding 0 makes -0 into 0. */
    return vec_trunc(vec_clamp(number, ranges[dtype][0], ranges[dtype][1])) + 0;
}

TAC_INLINE vec sign_of(vec x)
{
    return vec_select(x > 0, vec_splat(1), vec_select(x < 0, vec_splat(-1), x));
}

TAC_INLINE vec keep_nan(vec x, vec result)
{
    return vec_select(x == x, result, x); // NOLINT(misc-redundant-expression)
}

TAC_INLINE float *locate(const tac_slot *slot, int64_t at)
{
    return (float *)((char *)slot->data + (at * (int64_t)sizeof(float) & slot->kind));
}

/* Vector i of a slot, of which only `lanes` may exist if the tile is a single vector. */
TAC_INLINE vec fetch(const float *p, int i, int width, int64_t lanes)
{
    return width == 1 && lanes < VEC_LANES ? vec_load_first(p, lanes) : vec_load(p + i * VEC_LANES);
}

TAC_INLINE vec fetch_any(const tac_slot *slot, int64_t at, int i, int width, int64_t lanes)
{
    return slot->kind == TAC_SLOT_SCALAR ? vec_splat(*slot->data)
                                         : fetch(locate(slot, at), i, width, lanes);
}

/* Sets each vector `a` of the accumulator to the expression, in which `b` is the slot's. */
#define UNARY(expression)                                                                          \
    TAC_UNROLLED(i, width) {                                                                       \
        vec a = acc[i];                                                                            \
        acc[i] = (expression);                                                                     \
    }                                                                                              \
    continue
#define BINARY(expression)                                                                         \
    if (slot->kind == TAC_SLOT_SCALAR) {                                                           \
        vec b = vec_splat(*slot->data);                                                            \
        UNARY(expression);                                                                         \
    }                                                                                              \
    TAC_UNROLLED(i, width) {                                                                       \
        vec a = acc[i], b = fetch(locate(slot, at), i, width, lanes);                              \
        acc[i] = (expression);                                                                     \
    }                                                                                              \
    continue
#define UNLESS_PRECISE(expression)                                                                 \
    if (program->precise)                                                                          \
        break;                                                                                     \
    UNARY(expression)

/* Runs the program on `width` vectors from element `at`. */
TAC_INLINE void run_tile(const tac_map_program *program, const tac_slot *slots, int64_t at,
                         int width, int64_t lanes)
{
    vec acc[WIDEST];
    TAC_UNROLLED(i, width)
        acc[i] = vec_zero();

    for (const tac_map_instruction *in = program->code;; in++) {
        const tac_slot *slot = &slots[in->slot];
        // clang-format off
        switch (in->opcode) {
        case TAC_MAP_END:           return;
        case TAC_MAP_LOAD:          BINARY(((void)a, b));
        case TAC_OP_ADD:            BINARY(a + b);
        case TAC_OP_SUB:            BINARY(a - b);
        case TAC_MAP_SUB_FROM:      BINARY(b - a);
        case TAC_OP_MUL:            BINARY(a * b);
        case TAC_OP_DIV:            BINARY(a / b);
        case TAC_MAP_DIV_INTO:      BINARY(b / a);
        case TAC_MAP_AT_LEAST:      BINARY(vec_max(b, a));
        case TAC_MAP_AT_MOST:       BINARY(vec_min(b, a));
        case TAC_OP_MAX:            BINARY(keep_nan(b, vec_max(b, a)));
        case TAC_OP_MIN:            BINARY(keep_nan(b, vec_min(b, a)));
        case TAC_OP_PRELU:          BINARY(vec_select(a < 0, a * b, a));
        case TAC_OP_EQUAL:          BINARY(vec_from_mask(a == b));
        case TAC_OP_LESS:           BINARY(vec_from_mask(a < b));
        case TAC_OP_LESS_EQUAL:     BINARY(vec_from_mask(a <= b));
        case TAC_MAP_GREATER:       BINARY(vec_from_mask(a > b));
        case TAC_MAP_GREATER_EQUAL: BINARY(vec_from_mask(a >= b));
        case TAC_OP_AND:            BINARY((vec)((ivec)a & (ivec)b));
        case TAC_OP_OR:             BINARY((vec)((ivec)a | (ivec)b));
        case TAC_OP_XOR:            BINARY((vec)((ivec)a ^ (ivec)b));
        case TAC_OP_NOT:            UNARY(1 - a);
        case TAC_OP_NEG:            UNARY(-a);
        case TAC_OP_ABS:            UNARY(vec_abs(a));
        case TAC_OP_SIGN:           UNARY(sign_of(a));
        case TAC_OP_FLOOR:          UNARY(vec_floor(a));
        case TAC_OP_CEIL:           UNARY(vec_ceil(a));
        case TAC_OP_ROUND:          UNARY(vec_round(a));
        case TAC_OP_SQRT:           UNARY(vec_sqrt(a));
        case TAC_OP_CAST:           UNARY(cast_to(a, (tac_dtype)in->to));
        case TAC_OP_EXP:            UNLESS_PRECISE(vec_exp(a));
        case TAC_OP_TANH:           UNLESS_PRECISE(vec_tanh(a));
        case TAC_OP_SIGMOID:        UNLESS_PRECISE(vec_sigmoid(a));
        case TAC_OP_ERF:            UNLESS_PRECISE(vec_erf(a));
        // clang-format on
        case TAC_OP_SELECT:
            UNARY(vec_select(a != 0, fetch_any(slot, at, i, width, lanes),
                             fetch_any(&slots[in->other], at, i, width, lanes)));
        case TAC_MAP_STORE: {
            float *to = locate(slot, at);
            if (width == 1)
                vec_store_first(to, acc[0], lanes);
            else
                TAC_UNROLLED(i, width)
                    vec_store(to + i * VEC_LANES, acc[i]);
            continue;
        }
        default:
            break;
        }

        _Alignas(vec) float x[WIDEST * VEC_LANES], y[WIDEST * VEC_LANES];
        TAC_UNROLLED(i, width)
            vec_store(x + i * VEC_LANES, acc[i]);
        if (!tac_op_is_unary((tac_op)in->opcode))
            for (int i = 0; i < width; i++)
                vec_store(y + i * VEC_LANES, fetch_any(slot, at, i, width, lanes));
        TAC_ISA(tac_precise_maths)((tac_op)in->opcode, x, y, width);
        TAC_UNROLLED(i, width)
            acc[i] = vec_load(x + i * VEC_LANES);
    }
}

/* Each width is its own function, so that it has all the registers to itself. */
#define DEFINE_WIDTH(width)                                                                        \
    static TAC_NOINLINE int64_t run_by_##width(const tac_map_program *program,                     \
                                               const tac_slot *slots, int64_t at, int64_t count)   \
    {                                                                                              \
        int64_t least = (width) == 1 ? 1 : (width) * VEC_LANES;                                    \
        for (; count - at >= least; at += (width) * VEC_LANES)                                     \
            run_tile(program, slots, at, width, tac_min64(count - at, VEC_LANES));                 \
        return at;                                                                                 \
    }

DEFINE_WIDTH(8)
DEFINE_WIDTH(4)
DEFINE_WIDTH(2)
DEFINE_WIDTH(1)

void TAC_ISA(tac_run_machine)(const tac_map_program *program, const tac_slot *slots, int64_t count)
    TAC_RT
{
    int64_t at = 0;
    if (count >= 8 * VEC_LANES)
        at = run_by_8(program, slots, at, count);
    if (count - at >= 4 * VEC_LANES)
        at = run_by_4(program, slots, at, count);
    if (count - at >= 2 * VEC_LANES)
        at = run_by_2(program, slots, at, count);
    if (count > at)
        run_by_1(program, slots, at, count);
}
