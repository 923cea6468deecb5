/* Operators and built-ins on numbers, strings and arrays. */
#include "base/numbers.h"
#include "io/nnef/read/reader.h"
#include "io/nnef/syntax/numbers.h"

#include <math.h>
#include <stdio.h>

const char *tac_nnef_operation_for(const nnef_term *term)
{
    if (term->form == NNEF_FORM_UNARY && !nnef_is(term->symbol, "+"))
        return nnef_is(term->symbol, "-") ? "neg" : "not";
    static const char *const names[][2] = {{"+", "add"}, {"-", "sub"}, {"*", "mul"}, {"/", "div"},
                                           {"^", "pow"}, {"<", "lt"},  {"<=", "le"}, {">", "gt"},
                                           {">=", "ge"}, {"==", "eq"}, {"!=", "ne"}, {"&&", "and"},
                                           {"||", "or"}};
    for (size_t i = 0; i < TAC_COUNT(names) && term->form == NNEF_FORM_BINARY; i++)
        if (nnef_is(term->symbol, names[i][0]))
            return names[i][1];
    return NULL;
}

static bool is_sequence(nnef_value value)
{
    return value.kind == NNEF_ARRAY || value.kind == NNEF_STRING;
}

/* Doubles hold every 32-bit integer, so one arithmetic serves all three kinds of number. */
static double number_of(nnef_value value)
{
    return value.kind == NNEF_SCALAR ? value.scalar : (double)value.integer;
}

static nnef_value number_as(nnef_reader *r, const nnef_term *term, nnef_kind kind, double number)
{
    if (kind == NNEF_SCALAR)
        return nnef_scalar(number);
    if (fabs(number) <= INT32_MAX)
        return nnef_integer((int64_t)number);
    nnef_error(r->doc, term->place, "'%s' here gives no integer that fits in 32 bits",
               term->symbol->text);
    return NNEF_NOTHING;
}

static nnef_value refuse_operand(nnef_reader *r, const nnef_term *term, nnef_value x)
{
    nnef_error(r->doc, term->place, "'%s' does not take a value of type %s", term->symbol->text,
               tac_nnef_type_name(x));
    return NNEF_NOTHING;
}

nnef_value tac_nnef_unary(nnef_reader *r, const nnef_term *term, nnef_value x)
{
    char sign = term->symbol->text[0];
    if (x.kind == NNEF_TENSOR && sign == '+')
        return x;
    if (x.kind == NNEF_LOGICAL && sign == '!')
        return nnef_logical(!x.integer);
    if ((x.kind == NNEF_INTEGER || x.kind == NNEF_SCALAR) && sign != '!')
        return number_as(r, term, x.kind, sign == '-' ? -number_of(x) : number_of(x));
    return refuse_operand(r, term, x);
}

static bool are_equal(nnef_reader *r, nnef_place place, nnef_value a, nnef_value b)
{
    if (a.kind != b.kind || a.count != b.count || !tac_nnef_count_terms(r->doc, place, a.count))
        return false;
    if (a.kind == NNEF_STRING)
        return strcmp(a.text, b.text) == 0;
    if (a.kind == NNEF_TENSOR)
        return a.tensor.id == b.tensor.id;
    if (a.kind < NNEF_STRING)
        return number_of(a) == number_of(b);
    if (!tac_nnef_descend(r->doc, place))
        return false;
    size_t i = 0;
    while (i < a.count && are_equal(r, place, a.items[i], b.items[i]))
        i++;
    nnef_ascend(r->doc);
    return i == a.count;
}

static bool contains(nnef_reader *r, nnef_place place, nnef_value array, nnef_value item)
{
    for (size_t i = 0; i < array.count && tac_nnef_count_terms(r->doc, place, 1); i++)
        if (are_equal(r, place, array.items[i], item))
            return true;
    return false;
}

/* `count` items of the endless sequence a, b, a, b... from item `first`. */
static nnef_value splice(nnef_reader *r, nnef_place place, nnef_value a, nnef_value b,
                         uint64_t first, uint64_t count)
{
    nnef_value result = NNEF_NOTHING;
    nnef_value *items = NULL;
    char *text = NULL;
    if (a.kind == NNEF_ARRAY)
        items = tac_nnef_new_list(r, place, NNEF_ARRAY, count, &result);
    else if (tac_nnef_count_terms(r->doc, place, count))
        text = tac_nnef_allocate(r->doc, count + 1, 1);
    if (text)
        result = (nnef_value){.kind = NNEF_STRING, .count = (uint32_t)count, .text = text};

    for (size_t i = 0; i < result.count; i++) {
        uint64_t at = (first + i) % ((uint64_t)a.count + b.count);
        if (text)
            text[i] = *(at < a.count ? &a.text[at] : &b.text[at - a.count]);
        else if (items)
            items[i] = at < a.count ? a.items[at] : b.items[at - a.count];
    }
    return result;
}

static nnef_value compare(const nnef_term *term, double a, double b)
{
    const char *op = term->symbol->text;
    return nnef_logical((op[0] == '<' ? a < b : a > b) || (op[1] == '=' && a == b));
}

static nnef_value arithmetic(nnef_reader *r, const nnef_term *term, nnef_value a, nnef_value b)
{
    double x = number_of(a), y = number_of(b);
    switch (term->symbol->text[0]) {
    case '+':
        return number_as(r, term, a.kind, x + y);
    case '-':
        return number_as(r, term, a.kind, x - y);
    case '*':
        return number_as(r, term, a.kind, x * y);
    case '/':
        return number_as(r, term, a.kind, x / y);
    case '^':
        return number_as(r, term, a.kind, pow(x, y));
    case '<':
    case '>':
        return compare(term, x, y);
    default:
        return NNEF_NOTHING;
    }
}

/* Of no kind if the operator does not take the two. */
static nnef_value apply_to_same_kinds(nnef_reader *r, const nnef_term *term, nnef_value a,
                                      nnef_value b)
{
    char op = term->symbol->text[0];
    if (op == '=' || op == '!')
        return nnef_logical(are_equal(r, term->place, a, b) == (op == '='));
    if (a.kind == NNEF_INTEGER || a.kind == NNEF_SCALAR)
        return arithmetic(r, term, a, b);
    if (a.kind == NNEF_LOGICAL && (op == '&' || op == '|'))
        return nnef_logical(op == '&' ? a.integer && b.integer : a.integer || b.integer);
    if (a.kind == NNEF_STRING && (op == '<' || op == '>') &&
        tac_nnef_count_terms(r->doc, term->place, a.count))
        return compare(term, strcmp(a.text, b.text) > 0, strcmp(b.text, a.text) > 0);
    if (is_sequence(a) && op == '+')
        return splice(r, term->place, a, b, 0, (uint64_t)a.count + b.count);
    return NNEF_NOTHING;
}

nnef_value tac_nnef_binary(nnef_reader *r, const nnef_term *term, nnef_value a, nnef_value b)
{
    bool is_in = nnef_is(term->symbol, "in");
    nnef_value result = NNEF_NOTHING;
    if (is_in && b.kind == NNEF_ARRAY)
        result = nnef_logical(contains(r, term->place, b, a));
    else if (!is_in && a.kind == b.kind)
        result = apply_to_same_kinds(r, term, a, b);
    else if (nnef_is(term->symbol, "*") && is_sequence(a) && b.kind == NNEF_INTEGER)
        result = splice(r, term->place, a, a, 0, a.count * (uint64_t)tac_max64(b.integer, 0));

    if (result.kind == NNEF_NONE)
        nnef_error(r->doc, term->place,
                   "'%s' does not take values of types %s and %s. Nothing converts without "
                   "scalar() or integer()",
                   term->symbol->text, tac_nnef_type_name(a), tac_nnef_type_name(b));
    return result;
}

static nnef_value range_of(nnef_reader *r, nnef_place place, uint32_t count)
{
    nnef_value range;
    nnef_value *items = tac_nnef_new_list(r, place, NNEF_ARRAY, count, &range);
    for (uint32_t i = 0; i < range.count; i++)
        items[i] = nnef_integer(i);
    return range;
}

static nnef_value string_of(nnef_reader *r, nnef_place place, nnef_value x)
{
    nnef_number_text number;
    if (x.kind == NNEF_SCALAR)
        number = tac_nnef_format_number((float)x.scalar);
    else if (x.kind == NNEF_INTEGER)
        snprintf(number.text, sizeof number.text, "%d", (int)x.integer);
    else
        snprintf(number.text, sizeof number.text, "%s", x.integer ? "true" : "false");
    nnef_value text = {NNEF_STRING, (uint32_t)strlen(number.text), .text = number.text};
    return splice(r, place, text, text, 0, text.count);
}

static nnef_value convert_string(nnef_reader *r, const nnef_term *term, nnef_value x)
{
    if (nnef_is(term->symbol, "string"))
        return x;
    if (nnef_is(term->symbol, "logical"))
        return nnef_logical(x.count > 0);

    bool negative = x.text[0] == '-';
    const char *digits = x.text + negative;
    if (x.count > NNEF_MAX_NUMBER_LENGTH || !nnef_is_digit(digits[0]) ||
        digits[strspn(digits, "0123456789.eE+-")] != '\0') {
        nnef_error(r->doc, term->place, "the string '%.40s' is not a number", x.text);
        return NNEF_NOTHING;
    }
    double number = tac_nnef_parse_number(digits) * (negative ? -1 : 1);
    return nnef_is(term->symbol, "scalar") ? nnef_scalar(number)
                                           : number_as(r, term, NNEF_INTEGER, floor(number));
}

nnef_value tac_nnef_builtin(nnef_reader *r, const nnef_term *term, nnef_value x)
{
    if (nnef_is(term->symbol, "length_of"))
        return is_sequence(x) ? nnef_integer(x.count) : refuse_operand(r, term, x);
    if (nnef_is(term->symbol, "range_of"))
        return is_sequence(x) ? range_of(r, term->place, x.count) : refuse_operand(r, term, x);
    if (x.kind > NNEF_STRING)
        return refuse_operand(r, term, x);
    if (x.kind == NNEF_STRING)
        return convert_string(r, term, x);
    if (nnef_is(term->symbol, "string"))
        return string_of(r, term->place, x);
    if (nnef_is(term->symbol, "logical"))
        return nnef_logical(number_of(x) != 0);
    if (nnef_is(term->symbol, "scalar"))
        return nnef_scalar(number_of(x));
    return number_as(r, term, NNEF_INTEGER, floor(number_of(x)));
}

nnef_value tac_nnef_subscript(nnef_reader *r, const nnef_term *term, nnef_value sequence,
                              nnef_value begin, nnef_value end)
{
    bool range = term->form == NNEF_FORM_RANGE;
    if (!is_sequence(sequence) && (range || sequence.kind != NNEF_TUPLE))
        return refuse_operand(r, term, sequence);
    if (begin.kind > NNEF_INTEGER || end.kind > NNEF_INTEGER)
        return refuse_operand(r, term, begin.kind > NNEF_INTEGER ? begin : end);

    int64_t first = begin.kind == NNEF_NONE ? 0 : begin.integer;
    int64_t last = end.kind == NNEF_NONE ? sequence.count : end.integer;
    if (!range)
        last = first + 1;
    if (first < 0 || last < 0 || last > sequence.count) {
        nnef_error(r->doc, term->place, "the index %d is outside this %s of length %u",
                   (int)(range && first >= 0 ? last : first), nnef_kind_name(sequence.kind),
                   sequence.count);
        return NNEF_NOTHING;
    }
    first = tac_min64(first, last);
    if (sequence.kind == NNEF_STRING)
        return splice(r, term->place, sequence, sequence, (uint64_t)first,
                      (uint64_t)(last - first));
    if (!range)
        return sequence.items[first];
    return (nnef_value){NNEF_ARRAY, (uint32_t)(last - first), .items = sequence.items + first};
}
