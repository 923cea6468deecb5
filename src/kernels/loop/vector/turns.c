/* Every instruction jumps straight to the next one's code, and has an entry for each source that
 * may be in the accumulator: going through memory would double the time round a feedback path. */
#include "kernels/loop/vector/turns.h"

#include "kernels/vec/maths.h"

#define SOURCE(i) vec_load(frame + at->in.from[i])
/* The comment is different each time, so that the compiler cannot merge the instructions' ends. */
#define FINISH(name, expression)                                                                   \
    held = (expression);                                                                           \
    vec_store((float *)(frame + at->in.to), held);                                                 \
    at++;                                                                                          \
    __asm__ volatile("/* " #name " */" : "+r"(at));                                                \
    goto * at->entry;

// clang-format off
#define UNARY(name, expression)                                                                    \
    name##_0: held = SOURCE(0);                                                                    \
    name##_1: { vec a = held; FINISH(name##_1, expression) }
#define BINARY(name, expression)                                                                   \
    name##_0: held = SOURCE(0);                                                                    \
    name##_1: { vec a = held, b = SOURCE(1); FINISH(name##_1, expression) }                        \
    name##_2: { vec a = SOURCE(0), b = held; FINISH(name##_2, expression) }
#define TERNARY(name, expression)                                                                  \
    name##_0: held = SOURCE(0);                                                                    \
    name##_1: { vec a = held, b = SOURCE(1), c = SOURCE(2); FINISH(name##_1, expression) }         \
    name##_2: { vec a = SOURCE(0), b = held, c = SOURCE(2); FINISH(name##_2, expression) }         \
    name##_3: { vec a = SOURCE(0), b = SOURCE(1), c = held; FINISH(name##_3, expression) }

#define AT(label) ((char *)(&&label) - (char *)(&&end))
#define ONE(name)   {AT(name##_0), AT(name##_1)}
#define TWO(name)   {AT(name##_0), AT(name##_1), AT(name##_2)}
#define THREE(name) {AT(name##_0), AT(name##_1), AT(name##_2), AT(name##_3)}
// clang-format on

/* vec_min and vec_max pass on only their second operand's NaN. */
TAC_INLINE vec with_nan_of(vec x, vec result)
{
    return (vec)((ivec)result | vec_is_nan(x));
}

static TAC_NOINLINE vec precisely(const tac_loop_instruction *in, vec a, vec b)
{
    vec result = vec_splat((float)tac_compute_real((tac_op)in->detail, a[0], b[0]));
    for (int i = 1; i < in->lanes; i++)
        result[i] = (float)tac_compute_real((tac_op)in->detail, a[i], b[i]);
    return result;
}

static TAC_NOINLINE vec run_lines(float *line, int32_t longest, int lanes, vec x, vec back)
{
    for (int i = 0; i < lanes; i++, line += tac_line_floats(longest))
        x[i] = tac_run_line(line, longest, x[i], back[i]);
    return x;
}

TAC_INLINE vec delayed(const tac_loop_program *program, float *const *lines,
                       const tac_loop_instruction *in, vec x, vec back)
{
    int32_t longest = program->lines[in->detail].longest;
    if (in->lanes > 1)
        return run_lines(lines[in->detail], longest, in->lanes, x, back);
    return vec_splat(tac_run_line(lines[in->detail], longest, x[0], back[0]));
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"

// clang-format off
// NOLINTNEXTLINE(readability-function-size)
void tac_run_turns(const tac_loop_program *program, tac_threaded *code, float *const *lines,
                   char *frame, const char *end) TAC_RT
{
    TAC_TRUST_BEGIN /* A constant table: nothing initialises it at run time. */
    static const int32_t targets[TAC_LOOP_OPCODES][4] = {
        [TAC_LOOP_MOVE] = ONE(move),        [TAC_OP_CAST] = ONE(to_bool),
        [TAC_OP_NEG] = ONE(neg),            [TAC_OP_ABS] = ONE(abs),
        [TAC_OP_SIGN] = ONE(sign),          [TAC_OP_NOT] = ONE(invert),
        [TAC_OP_FLOOR] = ONE(floor),        [TAC_OP_CEIL] = ONE(ceil),
        [TAC_OP_ROUND] = ONE(round),        [TAC_OP_SQRT] = ONE(sqrt),
        [TAC_OP_EXP] = ONE(exp),            [TAC_OP_TANH] = ONE(tanh),
        [TAC_OP_SIGMOID] = ONE(sigmoid),    [TAC_OP_ERF] = ONE(erf),
        [TAC_OP_ADD] = TWO(add),            [TAC_OP_SUB] = TWO(sub),
        [TAC_OP_MUL] = TWO(mul),            [TAC_OP_DIV] = TWO(div),
        [TAC_OP_MIN] = TWO(min),            [TAC_OP_MAX] = TWO(max),
        [TAC_OP_PRELU] = TWO(prelu),        [TAC_OP_EQUAL] = TWO(equal),
        [TAC_OP_LESS] = TWO(less),          [TAC_OP_LESS_EQUAL] = TWO(less_equal),
        [TAC_OP_AND] = TWO(mul),            [TAC_OP_OR] = TWO(max),
        [TAC_OP_XOR] = TWO(differ),         [TAC_OP_SELECT] = THREE(select),
        [TAC_LOOP_PRECISE] = TWO(precise),  [TAC_LOOP_DELAY] = TWO(delay),
        [TAC_LOOP_MULTIPLY_ADD] = THREE(multiply_add),
        [TAC_LOOP_MULTIPLY_SUBTRACT] = THREE(multiply_subtract),
        [TAC_LOOP_SUBTRACT_PRODUCT] = THREE(subtract_product),
    };
    TAC_TRUST_END
    if (!frame) {
        for (int i = 0; i <= program->length; i++) {
            tac_loop_instruction in = program->code[i];
            code[i] = (tac_threaded){(char *)(&&end) + targets[in.opcode][in.held], in};
        }
        return;
    }
    const tac_threaded *at = code;
    const int64_t frame_bytes = program->frame_bytes;
    vec held = vec_load(frame - frame_bytes + code[program->length - 1].in.to);
    goto *at->entry;

    UNARY(move, a)
    UNARY(to_bool, vec_from_mask(a != 0))
    UNARY(neg, -a)
    UNARY(abs, vec_abs(a))
    UNARY(sign, vec_sign(a))
    UNARY(invert, 1 - a)
    UNARY(floor, vec_floor(a))
    UNARY(ceil, vec_ceil(a))
    UNARY(round, vec_round(a))
    UNARY(sqrt, vec_sqrt(a))
    UNARY(exp, vec_exp(a))
    UNARY(tanh, vec_tanh(a))
    UNARY(sigmoid, vec_sigmoid(a))
    UNARY(erf, vec_erf(a))
    BINARY(add, a + b)
    BINARY(sub, a - b)
    BINARY(mul, a * b)
    BINARY(div, a / b)
    BINARY(min, with_nan_of(a, vec_min(a, b)))
    BINARY(max, with_nan_of(a, vec_max(a, b)))
    BINARY(prelu, vec_select(a < 0, a * b, a))
    BINARY(equal, vec_from_mask(a == b))
    BINARY(differ, vec_from_mask(a != b))
    BINARY(less, vec_from_mask(a < b))
    BINARY(less_equal, vec_from_mask(a <= b))
    BINARY(precise, precisely(&at->in, a, b))
    BINARY(delay, delayed(program, lines, &at->in, a, b))
    TERNARY(select, vec_select(a != 0, b, c))
    TERNARY(multiply_add, vec_fma(a, b, c))
    TERNARY(multiply_subtract, vec_fma(a, b, -c))
    TERNARY(subtract_product, vec_fma(-a, b, c))
end:
    frame += frame_bytes;
    if (frame == end)
        return;
    at = code;
    goto *at->entry;
}
// clang-format on

#pragma GCC diagnostic pop
