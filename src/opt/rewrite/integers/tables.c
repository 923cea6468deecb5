/* Codes that depend, element by element, on one other tensor of codes are looked up in a table. The
 * reference evaluator fills it, so the result is exact. */
#include "opt/rewrite/integers/integers.h"

enum { CODES = 256, MOST_VISITS = 256 };

typedef struct search {
    tac_shape shape;
    tac_value source;
    bool through_tables;
    int visits;
} search;

static tac_value table_constant(tac_graph *g, const uint8_t *entries, tac_dtype dtype)
{
    return tac_constant(g, tac_tensor_wrap(entries, dtype, TAC_SHAPE(CODES)));
}

static const uint8_t *entries_of(tac_value table)
{
    return tac_node_of(table)->attrs.constant.data;
}

static tac_value unchanging_table(tac_value codes)
{
    uint8_t entries[CODES];
    for (int i = 0; i < CODES; i++)
        entries[i] = (uint8_t)i;
    return table_constant(codes.graph, entries, tac_dtype_of(codes));
}

static tac_value every_code(tac_value codes, search *s)
{
    bool looks_up = s->through_tables && tac_op_of(codes) == TAC_OP_LOOK_UP;
    tac_value source = looks_up ? tac_operand(codes, 0) : codes;
    if (tac_is_given(s->source) && s->source.id != source.id)
        return TAC_NONE;
    s->source = source;
    return looks_up ? tac_operand(codes, 1) : unchanging_table(codes);
}

/* The value for each code of the source, or none if it depends on more. */
static tac_value for_every_code(tac_value value, search *s)
{
    const tac_node node = *tac_node_of(value);
    if (tac_fixed_count(value) == 1 && tac_known_data(value, NULL))
        return tac_reshaped(value, TAC_SCALAR);
    if (!tac_has_shape(value, &s->shape) || s->visits++ > MOST_VISITS)
        return TAC_NONE;
    if (tac_is_byte(node.dtype) && s->visits > 1)
        return every_code(value, s);
    if (!tac_op_is_elementwise(node.op))
        return TAC_NONE;
    tac_value operands[3];
    for (uint32_t i = 0; i < node.input_count; i++) {
        operands[i] = for_every_code(tac_operand(value, i), s);
        if (!tac_is_given(operands[i]))
            return TAC_NONE;
    }
    return tac_redo(value, operands, node.input_count);
}

static tac_value look_up(tac_value codes, tac_value table)
{
    tac_node node = {.op = TAC_OP_LOOK_UP, .dtype = tac_dtype_of(table)};
    return tac_is_constant(table) ? tac_emit(codes.graph, node, TAC_VALUES(codes, table)) : codes;
}

tac_value tac_copy_codes(tac_value codes)
{
    return look_up(codes, unchanging_table(codes));
}

static bool changes_nothing(tac_value table, tac_value codes)
{
    tac_value unchanging = unchanging_table(codes);
    return tac_is_constant(unchanging) && tac_dtype_of(table) == tac_dtype_of(codes) &&
           memcmp(entries_of(table), entries_of(unchanging), CODES) == 0;
}

/* x sigmoid(x) has two sources, unless the sigmoid's table is seen through. That is tried second,
 * since it gives the first source another reader. */
tac_value tac_as_table(tac_value value)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        search s = {.shape = tac_shape_of(value), .through_tables = attempt > 0};
        tac_value table = for_every_code(value, &s);
        if (tac_is_given(table) && tac_is_given(s.source) &&
            tac_is_constant(table = tac_fold(table)))
            return changes_nothing(table, s.source) ? s.source : look_up(s.source, table);
    }
    return value;
}

tac_value tac_tabulate(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    return tac_op_of(value) == TAC_OP_QUANTIZE ? tac_as_table(value) : value;
}

static tac_value compose(tac_value first, tac_value second)
{
    uint8_t entries[CODES];
    for (int i = 0; i < CODES; i++)
        entries[i] = entries_of(second)[entries_of(first)[i]];
    return table_constant(first.graph, entries, tac_dtype_of(second));
}

/* A table goes into the table or the product before it. */
tac_value tac_merge_tables(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)user;
    tac_value x = tac_operand(value, 0), table = tac_operand(value, 1);
    if (tac_op_of(value) != TAC_OP_LOOK_UP || !tac_read_once(rewriter, x))
        return value;
    tac_value first = tac_op_of(x) == TAC_OP_RESHAPE ? tac_operand(x, 0) : x;
    if (tac_op_of(first) == TAC_OP_LOOK_UP && tac_read_once(rewriter, first))
        return tac_reshaped(look_up(tac_operand(first, 0), compose(tac_operand(first, 1), table)),
                            tac_shape_of(value));
    if (!tac_op_is_integer_product(tac_op_of(x)) || tac_dtype_of(x) != tac_dtype_of(value))
        return value;

    tac_value operands[TAC_INTEGER_OPERANDS], earlier = tac_operand(x, TAC_INTEGER_TABLE);
    for (size_t i = 0; i < TAC_INTEGER_TABLE; i++)
        operands[i] = tac_operand(x, i);
    operands[TAC_INTEGER_TABLE] = earlier.id ? compose(earlier, table) : table;
    return tac_redo(x, operands, TAC_INTEGER_OPERANDS);
}
