/* The vector machine with an accumulator of WIDTH vectors: machine.c includes this once for each.
 * Every instruction jumps straight to the next one's code, which a switch does not promise. A tile
 * of one vector may be partial. */

#define LANES (WIDTH == 1 ? tac_min64(count - at, VEC_LANES) : VEC_LANES)
#define ROW(s) ((float *)((char *)(s)->data + (at * (int64_t)sizeof(float) & (s)->position_mask)))
#define FETCH(p) (LANES < VEC_LANES ? vec_load_first(p, LANES) : vec_load((p) + i * VEC_LANES))
#define DISPATCH()                                                                                 \
    slot = &slots[in->slot];                                                                       \
    goto *((char *)(&&end) + targets[in->opcode + slot->opcode_offset])

/* clang cannot unroll a loop that a computed goto jumps straight into, so an empty statement stands
 * between them. */
#define EACH_VECTOR(i)                                                                             \
    __asm__ volatile("");                                                                          \
    TAC_UNROLLED(i, WIDTH)

/* Sets each vector `a` of the accumulator to an expression. `b` is the slot's, `c` the other's. */
#define APPLY(expression, ...)                                                                     \
    EACH_VECTOR(i) {                                                                               \
        vec a = acc[i] __VA_ARGS__;                                                                \
        acc[i] = (expression);                                                                     \
    }                                                                                              \
    in++;                                                                                          \
    DISPATCH();
#define UNARY(name, expression)                                                                    \
    name:                                                                                          \
    APPLY(expression, )
#define WITH_SLOT(name, body, expression)                                                          \
    name:                                                                                          \
    row = ROW(slot);                                                                               \
    body(expression, FETCH(row)) name##_scalar : scalar = vec_splat(*slot->data);                  \
    body(expression, scalar)
#define ONE_MORE(expression, first) APPLY(expression, , b = first)
#define TWO_MORE(expression, first)                                                                \
    if (slots[in->other].opcode_offset) {                                                          \
        vec other = vec_splat(*slots[in->other].data);                                             \
        APPLY(expression, , b = first, c = other)                                                  \
    } else {                                                                                       \
        const float *other = ROW(&slots[in->other]);                                               \
        APPLY(expression, , b = first, c = FETCH(other))                                           \
    }
#define BINARY(name, expression) WITH_SLOT(name, ONE_MORE, expression)
#define TERNARY(name, expression) WITH_SLOT(name, TWO_MORE, expression)

/* Offsets take an eighth of the room of addresses with their relocations. */
#define AT(label) ((char *)(&&label) - (char *)(&&end))
#define SAME(opcode, name)                                                                         \
    [opcode] = AT(name), [(opcode) + TAC_MAP_OPCODES] = AT(name),                                  \
    [(opcode) + 2 * TAC_MAP_OPCODES] = AT(name)
#define BOTH(opcode, name) [opcode] = AT(name), [(opcode) + TAC_MAP_OPCODES] = AT(name##_scalar)

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"

// clang-format off
/* Runs whole tiles from element `at`, and returns where they end. */
// NOLINTNEXTLINE(readability-function-size)
static TAC_NOINLINE int64_t TAC_PASTE(run_by, WIDTH)(const tac_map_program *program,
                                                     const tac_slot *slots, int64_t at, int64_t count) TAC_RT
{
    TAC_TRUST_BEGIN /* A constant table: nothing initialises it at run time. */
    static const int32_t targets[3 * TAC_MAP_OPCODES] = {
        SAME(TAC_MAP_END, end),               BOTH(TAC_MAP_LOAD, load),
        [TAC_MAP_STORE] = AT(store),          SAME(TAC_OP_CAST, cast),
        BOTH(TAC_OP_ADD, add),                BOTH(TAC_OP_MUL, mul),
        BOTH(TAC_OP_SUB, sub),                BOTH(TAC_MAP_SUB_FROM, sub_from),
        BOTH(TAC_OP_DIV, div),                BOTH(TAC_MAP_DIV_INTO, div_into),
        BOTH(TAC_MAP_MULTIPLY_ADD, mul_add),  BOTH(TAC_MAP_ADD_PRODUCT, add_product),
        BOTH(TAC_OP_MAX, max),                BOTH(TAC_MAP_AT_LEAST, at_least),
        BOTH(TAC_OP_MIN, min),                BOTH(TAC_MAP_AT_MOST, at_most),
        BOTH(TAC_OP_LESS, less),              BOTH(TAC_OP_LESS_EQUAL, less_equal),
        BOTH(TAC_MAP_GREATER, greater),       BOTH(TAC_MAP_GREATER_EQUAL, greater_equal),
        BOTH(TAC_OP_EQUAL, equal),            BOTH(TAC_OP_SELECT, select),
        BOTH(TAC_OP_AND, both),               BOTH(TAC_OP_OR, either),
        BOTH(TAC_OP_XOR, differ),             SAME(TAC_OP_NOT, invert),
        BOTH(TAC_OP_PRELU, prelu),            SAME(TAC_OP_NEG, neg),
        SAME(TAC_OP_ABS, abs),                SAME(TAC_OP_SIGN, sign),
        SAME(TAC_OP_FLOOR, floor),            SAME(TAC_OP_CEIL, ceil),
        SAME(TAC_OP_ROUND, round),            SAME(TAC_OP_SQRT, sqrt),
        SAME(TAC_OP_EXP, exp),                SAME(TAC_OP_TANH, tanh),
        SAME(TAC_OP_SIGMOID, sigmoid),        SAME(TAC_OP_ERF, erf),
        SAME(TAC_MAP_PRECISE, precise),
        [TAC_MAP_LOAD + 2 * TAC_MAP_OPCODES] = AT(load_half),
        [TAC_MAP_STORE + 2 * TAC_MAP_OPCODES] = AT(store_half),
    };
    TAC_TRUST_END
    const tac_map_instruction *in = program->code;
    const tac_slot *slot;
    float *row;
    uint16_t *halves;
    vec acc[WIDTH], scalar;
    TAC_UNROLLED(i, WIDTH)
        acc[i] = vec_zero();
    DISPATCH();

    BINARY(load, ((void)a, b))
    BINARY(add, a + b)
    BINARY(sub, a - b)
    BINARY(sub_from, b - a)
    BINARY(mul, a * b)
    BINARY(div, a / b)
    BINARY(div_into, b / a)
    BINARY(at_least, vec_max(b, a))
    BINARY(at_most, vec_min(b, a))
    BINARY(max, keep_nan(b, vec_max(b, a)))
    BINARY(min, keep_nan(b, vec_min(b, a)))
    BINARY(prelu, vec_select(a < 0, a * b, a))
    BINARY(equal, vec_from_mask(a == b))
    BINARY(less, vec_from_mask(a < b))
    BINARY(less_equal, vec_from_mask(a <= b))
    BINARY(greater, vec_from_mask(a > b))
    BINARY(greater_equal, vec_from_mask(a >= b))
    BINARY(both, (vec)((ivec)a & (ivec)b))
    BINARY(either, (vec)((ivec)a | (ivec)b))
    BINARY(differ, (vec)((ivec)a ^ (ivec)b))
    TERNARY(mul_add, vec_fma(a, b, c))
    TERNARY(add_product, vec_fma(b, c, a))
    TERNARY(select, vec_select(a != 0, b, c))
    UNARY(invert, 1 - a)
    UNARY(neg, -a)
    UNARY(abs, vec_abs(a))
    UNARY(sign, vec_sign(a))
    UNARY(floor, vec_floor(a))
    UNARY(ceil, vec_ceil(a))
    UNARY(round, vec_round(a))
    UNARY(sqrt, vec_sqrt(a))
    UNARY(exp, vec_exp(a))
    UNARY(tanh, vec_tanh(a))
    UNARY(sigmoid, vec_sigmoid(a))
    UNARY(erf, vec_erf(a))
cast:
    if (in->to == TAC_BOOL) {
        APPLY(vec_from_mask(a != 0), )
    } else if (in->to == TAC_F16) {
        APPLY(round_to_f16(a), )
    } else {
        vec least = vec_splat(ranges[in->to][0]), greatest = vec_splat(ranges[in->to][1]);
        APPLY(saturate(a, least, greatest), )
    }
precise: {
    _Alignas(vec) float x[WIDTH * VEC_LANES], y[WIDTH * VEC_LANES];
    EACH_VECTOR(i)
        vec_store(x + i * VEC_LANES, acc[i]);
    for (int i = 0; i < WIDTH && !tac_op_is_unary((tac_op)in->other); i++)
        vec_store(y + i * VEC_LANES, slot->opcode_offset ? vec_splat(*slot->data) : FETCH(ROW(slot)));
    tac_precise_maths((tac_op)in->other, x, y, WIDTH);
    APPLY(((void)a, vec_load(x + i * VEC_LANES)), )
}
store:
    row = ROW(slot);
    EACH_VECTOR(i)
        vec_store_first(row + i * VEC_LANES, acc[i], slot->position_mask ? LANES : VEC_LANES);
    in++;
    DISPATCH();
load_half:
    halves = (uint16_t *)slot->data + at;
    APPLY(((void)a, load_halves(halves + i * VEC_LANES, LANES)), )
store_half:
    halves = (uint16_t *)slot->data + at;
    EACH_VECTOR(i)
        store_halves(halves + i * VEC_LANES, acc[i], LANES);
    in++;
    DISPATCH();
end:
    at += WIDTH * VEC_LANES;
    if (count - at < (WIDTH == 1 ? 1 : WIDTH * VEC_LANES))
        return at;
    in = program->repeated;
    DISPATCH();
}
// clang-format on

#pragma GCC diagnostic pop
#undef WIDTH
