/* Gives terms their values, and runs statements. */
#include "io/nnef/read/reader.h"

static nnef_value evaluate_name(nnef_reader *r, const nnef_term *term)
{
    const nnef_value *value = tac_nnef_lookup(r, term->symbol);
    if (value)
        return *value;
    nnef_error(r->doc, term->place, "%s has no value here. Assign it before it is used",
               term->symbol->text);
    return NNEF_NOTHING;
}

static nnef_value evaluate_list(nnef_reader *r, const nnef_term *term)
{
    nnef_value list;
    nnef_kind kind = term->form == NNEF_FORM_ARRAY ? NNEF_ARRAY : NNEF_TUPLE;
    nnef_value *item = tac_nnef_new_list(r, term->place, kind, term->count, &list);
    for (const nnef_term *operand = term->operands; item && operand; operand = operand->next)
        *item++ = tac_nnef_evaluate(r, operand);
    return list;
}

static bool evaluate_condition(nnef_reader *r, const nnef_term *condition)
{
    nnef_value value = tac_nnef_evaluate(r, condition);
    if (value.kind == NNEF_LOGICAL)
        return value.integer != 0;
    nnef_error(r->doc, condition->place,
               "this condition is of type %s, and must be logical. To choose by a tensor, use "
               "select",
               tac_nnef_type_name(value));
    return false;
}

static bool are_parallel_arrays(nnef_value sequences)
{
    for (size_t i = 0; i < sequences.count; i++)
        if (sequences.items[i].kind != NNEF_ARRAY ||
            sequences.items[i].count != sequences.items[0].count)
            return false;
    return sequences.count > 0;
}

static nnef_value evaluate_comprehension(nnef_reader *r, const nnef_term *term)
{
    const nnef_term *names = term->operands, *condition = names->next, *item = term->last;
    nnef_value sequences = tac_nnef_evaluate(r, names), result;
    if (!are_parallel_arrays(sequences)) {
        nnef_error(r->doc, term->place, "'for' takes arrays of one length");
        return NNEF_NOTHING;
    }

    uint32_t length = sequences.items[0].count, kept = 0;
    nnef_value *items = tac_nnef_new_list(r, term->place, NNEF_ARRAY, length, &result);
    for (size_t i = 0; i < length && nnef_ok(r->doc); i++) {
        const nnef_binding *mark = r->latest;
        const nnef_value *sequence = sequences.items;
        for (const nnef_term *name = names->operands; name; name = name->next, sequence++)
            tac_nnef_shadow(r, name->place, name->label, sequence->items[i]);
        if (evaluate_condition(r, condition))
            items[kept++] = tac_nnef_evaluate(r, item);
        tac_nnef_unbind(r, mark);
    }
    result.count = kept;
    return result;
}

static nnef_value evaluate_operator(nnef_reader *r, const nnef_term *term)
{
    nnef_value values[3] = {{.kind = NNEF_NONE}}, *value = values;
    for (const nnef_term *operand = term->operands; operand; operand = operand->next)
        *value++ = tac_nnef_evaluate(r, operand);
    if (!nnef_ok(r->doc))
        return NNEF_NOTHING;
    const char *operation = tac_nnef_operation_for(term);
    if (operation && (values[0].kind == NNEF_TENSOR || values[1].kind == NNEF_TENSOR))
        return tac_nnef_call_operator(r, term->place, operation, values[0], values[1]);
    switch (term->form) {
    case NNEF_FORM_UNARY:
        return tac_nnef_unary(r, term, values[0]);
    case NNEF_FORM_BINARY:
        return tac_nnef_binary(r, term, values[0], values[1]);
    case NNEF_FORM_BUILTIN:
        return tac_nnef_builtin(r, term, values[0]);
    default:
        return tac_nnef_subscript(r, term, values[0], values[1], values[2]);
    }
}

static nnef_value evaluate_form(nnef_reader *r, const nnef_term *term)
{
    switch (term->form) {
    case NNEF_FORM_LITERAL:
        return term->literal;
    case NNEF_FORM_NAME:
        return evaluate_name(r, term);
    case NNEF_FORM_ARRAY:
    case NNEF_FORM_TUPLE:
        return evaluate_list(r, term);
    case NNEF_FORM_CHOICE:
        return tac_nnef_evaluate(r, evaluate_condition(r, term->operands->next) ? term->operands
                                                                                : term->last);
    case NNEF_FORM_COMPREHENSION:
        return evaluate_comprehension(r, term);
    case NNEF_FORM_CALL:
        return tac_nnef_call(r, term);
    default:
        return evaluate_operator(r, term);
    }
}

nnef_value tac_nnef_evaluate(nnef_reader *r, const nnef_term *term)
{
    if (!tac_nnef_count_terms(r->doc, term->place, 1) || !tac_nnef_descend(r->doc, term->place))
        return NNEF_NOTHING;
    nnef_value value = evaluate_form(r, term);
    nnef_ascend(r->doc);
    return nnef_ok(r->doc) ? value : NNEF_NOTHING;
}

/* The parser has bounded how deep targets nest. */
static void assign(nnef_reader *r, const nnef_term *target, nnef_value value)
{
    if (target->form == NNEF_FORM_NAME) {
        tac_nnef_bind(r, target->place, target->symbol, value);
        return;
    }
    nnef_kind kind = target->form == NNEF_FORM_ARRAY ? NNEF_ARRAY : NNEF_TUPLE;
    if (value.kind != kind) {
        nnef_error(r->doc, target->place, "the left side is of type %s, but the right of type %s",
                   nnef_kind_name(kind), tac_nnef_type_name(value));
    } else if (value.count != target->count) {
        nnef_error(r->doc, target->place, "the left side has %u items, but the right has %u",
                   target->count, value.count);
    } else if (tac_nnef_count_terms(r->doc, target->place, value.count)) {
        const nnef_value *item = value.items;
        for (const nnef_term *part = target->operands; part; part = part->next)
            assign(r, part, *item++);
    }
}

void tac_nnef_execute(nnef_reader *r, const nnef_term *statement)
{
    assign(r, statement->operands, tac_nnef_evaluate(r, statement->last));
}
