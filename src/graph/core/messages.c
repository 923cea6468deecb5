#include "graph/core/messages.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <stdio.h>

/* Operators nested deeper than this are shown as "...". */
enum { DEEPEST_SHOWN = 12, PHRASE_BYTES = 240 };

/* Text that is cut where it no longer fits. */
typedef struct text_cursor {
    char *next;
    size_t left;
} text_cursor;

static void TAC_PRINTF(2, 0) append_list(text_cursor *t, const char *format, va_list values)
{
    int length = t->left ? vsnprintf(t->next, t->left, format, values) : 0;
    if (length > 0) {
        size_t written = (size_t)length < t->left ? (size_t)length : t->left - 1;
        t->next += written;
        t->left -= written;
    }
}

static void TAC_PRINTF(2, 3) append(text_cursor *t, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    append_list(t, format, values);
    va_end(values);
}

/* How tightly the place that a size is written in binds. */
typedef enum precedence { IN_SUM, IN_PRODUCT, IN_DIVISOR } precedence;

static const tac_size *find_size(const tac_graph *g, tac_dim dim)
{
    return g ? tac_size_of(&g->sizes, dim) : NULL;
}

static void append_number(text_cursor *t, tac_dim dim)
{
    if (tac_dim_is_fixed(dim))
        append(t, "%" PRId64, dim);
    else if (dim <= TAC_UPTO(0) && dim >= TAC_UPTO(TAC_MAX_ELEMENTS))
        append(t, "up to %" PRId64, TAC_UPTO(0) - dim);
    else
        append(t, "?");
}

/* DEEPEST_SHOWN bounds the depth. */
static void append_dim(text_cursor *t, const tac_graph *g, tac_dim dim, precedence place,
                       int depth);

static void append_scaled(text_cursor *t, const tac_graph *g, tac_dim dim, int64_t scale, int depth)
{
    if (scale == -1)
        append(t, "-");
    else if (scale != 1)
        append(t, "%" PRId64 " * ", scale);
    append_dim(t, g, dim, IN_PRODUCT, depth);
}

static void append_sum(text_cursor *t, const tac_graph *g, const tac_size *sum, int depth)
{
    append_dim(t, g, sum->a, IN_SUM, depth);
    const tac_size *term = find_size(g, sum->b);
    if (!term) {
        append(t, " %c %" PRId64, sum->b < 0 ? '-' : '+', tac_abs64(sum->b));
    } else if (term->kind == TAC_DIM_MUL && tac_dim_is_fixed(term->b)) {
        append(t, term->b < 0 ? " - " : " + ");
        append_scaled(t, g, term->a, tac_abs64(term->b), depth);
    } else {
        append(t, " + ");
        append_dim(t, g, sum->b, IN_SUM, depth);
    }
}

static void append_operation(text_cursor *t, const tac_graph *g, const tac_size *size, int depth)
{
    if (size->kind == TAC_DIM_ADD) {
        append_sum(t, g, size, depth);
    } else if (size->kind == TAC_DIM_MUL && tac_dim_is_fixed(size->b)) {
        append_scaled(t, g, size->a, size->b, depth);
    } else if (size->kind == TAC_DIM_MUL || size->kind == TAC_DIM_DIV) {
        append_dim(t, g, size->a, IN_PRODUCT, depth);
        append(t, size->kind == TAC_DIM_MUL ? " * " : " / ");
        append_dim(t, g, size->b, IN_DIVISOR, depth);
    } else {
        append(t, size->kind == TAC_DIM_MIN ? "min(" : "max(");
        append_dim(t, g, size->a, IN_SUM, depth);
        append(t, ", ");
        append_dim(t, g, size->b, IN_SUM, depth);
        append(t, ")");
    }
}

static void append_dim(text_cursor *t, const tac_graph *g, tac_dim dim, precedence place, int depth)
{
    const tac_size *size = find_size(g, dim);
    if (!size) {
        append_number(t, dim);
    } else if (size->kind == TAC_DIM_SYMBOL) {
        append(t, "%s", size->name);
    } else if (depth == DEEPEST_SHOWN || t->left <= 1) {
        append(t, "...");
    } else {
        bool is_loose = size->kind == TAC_DIM_ADD || size->kind == TAC_DIM_DIV;
        bool bracketed =
            is_loose ? place != IN_SUM : size->kind == TAC_DIM_MUL && place == IN_DIVISOR;
        append(t, "%s", bracketed ? "(" : "");
        append_operation(t, g, size, depth + 1);
        append(t, "%s", bracketed ? ")" : "");
    }
}

static void append_shape(text_cursor *t, const tac_graph *g, const tac_shape *shape,
                         const char *minus_one)
{
    append(t, "[");
    for (int axis = 0; axis < shape->rank && axis < TAC_MAX_RANK; axis++) {
        append(t, "%s", axis ? ", " : "");
        if (shape->dims[axis] == -1)
            append(t, "%s", minus_one);
        else
            append_dim(t, g, shape->dims[axis], IN_SUM, 0);
    }
    append(t, "]");
}

const char *tac_describe(const tac_graph *g, tac_dtype dtype, tac_shape shape, char *text,
                         size_t capacity)
{
    text_cursor t = {text, text ? capacity : 0};
    append(&t, "%s", tac_dtype_name(dtype));
    append_shape(&t, g, &shape, "any");
    return text;
}

static void append_name(text_cursor *t, tac_value value)
{
    const char *name = tac_node_of(value)->name;
    if (name)
        append(t, "\"%.100s\"", name);
    else
        append(t, "node %" PRIu32, value.id);
}

static void append_value(text_cursor *t, tac_value value)
{
    const tac_node *node = tac_node_of(value);
    append_name(t, value);
    append(t, " is %s", tac_dtype_name(node->dtype));
    append_shape(t, value.graph, &node->shape, "-1");
}

static const char *keep(tac_graph *g, const char *phrase)
{
    const char *kept = tac_ok(g) ? tac_graph_string(g, phrase) : NULL;
    return kept ? kept : "?";
}

const char *tac_show(tac_value value)
{
    char phrase[PHRASE_BYTES];
    append_value(&(text_cursor){phrase, sizeof phrase}, value);
    return keep(value.graph, phrase);
}

const char *tac_show_name(tac_value value)
{
    char phrase[PHRASE_BYTES];
    append_name(&(text_cursor){phrase, sizeof phrase}, value);
    return keep(value.graph, phrase);
}

const char *tac_show_dim(tac_graph *g, tac_dim dim)
{
    char phrase[PHRASE_BYTES];
    append_dim(&(text_cursor){phrase, sizeof phrase}, g, dim, IN_SUM, 0);
    return keep(g, phrase);
}

const char *tac_show_shape(tac_graph *g, tac_shape shape)
{
    char phrase[PHRASE_BYTES];
    append_shape(&(text_cursor){phrase, sizeof phrase}, g, &shape, "-1");
    return keep(g, phrase);
}

static void append_place(text_cursor *t, const tac_graph *g)
{
    const char *call = g->call.depth ? g->call.name : NULL;
    if (!call && g->call.adding)
        call = tac_op_name(g->call.adding->op);
    if (!call)
        return;
    append(t, "%s ", call);
    if (g->label)
        append(t, "\"%.100s\" ", g->label);
    append(t, "(node %" PRIu32 "): ", g->node_count);
}

/* Adds the call's operands that the message has not shown. */
static void append_operands(text_cursor *t, tac_graph *g, const char *message)
{
    const tac_node *adding = g->call.depth ? NULL : g->call.adding;
    bool any = false;
    for (size_t i = 0; i < TAC_COUNT(g->call.operands); i++) {
        tac_id id = adding ? tac_input_of(g, adding, i).id : g->call.operands[i];
        char phrase[PHRASE_BYTES];
        append_value(&(text_cursor){phrase, sizeof phrase}, tac_value_at(g, id));
        if (id && !strstr(message, phrase)) {
            append(t, "%s%s", any ? "; " : " Here ", phrase);
            any = true;
        }
    }
    append(t, "%s", any ? "." : "");
}

static void TAC_PRINTF(3, 0)
    write_message(tac_error *error, tac_graph *g, const char *format, va_list values)
{
    text_cursor t = {error->message, sizeof error->message};
    append_place(&t, g);
    append_list(&t, format, values);
    append_operands(&t, g, error->message);
}

const char *tac_check_message(tac_graph *g, const char *format, ...)
{
    tac_error made = {0};
    va_list values;
    va_start(values, format);
    write_message(&made, g, format, values);
    va_end(values);
    return tac_graph_string(g, made.message);
}

tac_value tac_refuse(tac_graph *g, tac_status status, const char *format, ...)
{
    if (tac_ok(g)) {
        va_list values;
        va_start(values, format);
        write_message(&g->error, g, format, values);
        va_end(values);
        g->error.status = status;
    }
    return tac_value_at(g, 0);
}
