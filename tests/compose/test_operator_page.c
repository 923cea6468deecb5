/* docs/operators.md ends in tables made from the operator table and from what each composite call
 * builds. With TACTUS_UPDATE_DOCS=1 this test writes them; otherwise it checks them. */
#include "graph/ops/operators.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>

#define PAGE SOURCE_DIR "/docs/operators.md"
static const char marker[] =
    "<!-- The rest is written by tests/compose/test_operator_page.c. -->\n";

typedef struct text {
    char bytes[1 << 16];
    size_t length;
} text;

static void TAC_PRINTF(2, 3) print(text *t, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    t->length +=
        (size_t)vsnprintf(t->bytes + t->length, sizeof t->bytes - t->length, format, values);
    va_end(values);
    assert_true(t->length < sizeof t->bytes);
}

static text *read_text(const char *path)
{
    text *t = test_calloc(1, sizeof *t);
    FILE *file = fopen(path, "r");
    if (file) {
        t->length = fread(t->bytes, 1, sizeof t->bytes - 1, file);
        fclose(file);
    }
    assert_int_not_equal(t->length, 0);
    return t;
}

static void print_types(text *t, uint32_t types)
{
    static const struct {
        uint32_t types;
        const char *name;
    } groups[] = {{TAC_ALL_TYPES, "any"},
                  {TAC_FLOATS, "floats"},
                  {TAC_INTEGERS, "integers"},
                  {TAC_SIGNED_INTEGERS, "signed integers"}};
    const char *separator = "";
    for (size_t i = 0; i < TAC_COUNT(groups); i++) {
        if ((types & groups[i].types) == groups[i].types) {
            print(t, "%s%s", separator, groups[i].name);
            types &= ~groups[i].types;
            separator = ", ";
        }
    }
    for (tac_dtype dtype = TAC_F32; dtype <= TAC_F64; dtype++) {
        if (types >> dtype & 1) {
            print(t, "%s%s", separator, tac_dtype_name(dtype));
            separator = ", ";
        }
    }
}

static const char *streaming_of(tac_op op)
{
#define RULE(ID, name, least, most, types, traits, infer, evaluate, attributes, stream, lower)     \
    [TAC_OP_##ID] = #stream,
    static const char *const rules[TAC_OP_COUNT] = {TAC_OPERATORS(RULE)};
    if (strcmp(rules[op], "never") == 0)
        return "no";
    if (strcmp(rules[op], "across") == 0)
        return "on other axes";
    return strcmp(rules[op], "by_element") == 0 ? "yes" : "by its own rule";
}

static void print_primitive(text *t, tac_op op)
{
    const tac_operator *row = tac_operator_of(op);
    print(t, "| `%s` | %u", tac_op_name(op), row->least_operands);
    if (row->most_operands == TAC_MANY_OPERANDS)
        print(t, " or more");
    else if (row->most_operands > row->least_operands)
        print(t, " to %u", row->most_operands);
    print(t, " | ");
    print_types(t, row->types);
    print(t, " | %s |", row->least_operands ? streaming_of(op) : "");
    for (const tac_attribute *a = row->attributes; a->name; a++)
        print(t, "%s `%s`", a == row->attributes ? "" : ",", a->name);
    print(t, " |\n");
}

/* Each composite call on x, which is [2, 2, 2], with its default options. */
// clang-format off
#define COMPOSITES(X) \
    X(mod, x, x) X(clip, x, x, x) X(fma, x, x, x) X(reciprocal, x) X(rsqrt, x) X(exp2, x) \
    X(not_equal, x, x) X(greater, x, x) X(greater_equal, x, x) X(is_nan, x) X(is_inf, x) \
    X(relu, x) X(relu6, x) X(leaky_relu, x, 2) X(thresholded_relu, x, 2) X(elu, x, 2) \
    X(hard_sigmoid, x, 2, 2) X(hard_swish, x) X(silu, x) X(softplus, x) X(softsign, x) \
    X(scaled_tanh, x, 2, 2) X(gelu, x, TAC_GELU_EXACT) X(quantize, x, x, bytes) \
    X(dequantize, bytes, x, bytes) X(squeeze, one, TAC_AXES(0)) X(unsqueeze, x, TAC_AXES(0)) \
    X(tile, x, TAC_SHAPE(1, 1, 2)) X(reverse, x, TAC_AXES(0)) X(slice_axis, x, 0, 0, 1) \
    X(narrow, x, 0, 0, 1) X(triangular, x, TAC_UPPER, TAC_NONE) \
    X(scatter, x, tac_iota(g, 2), x, 0, TAC_SCATTER_ADD) X(reduce_sum, OVER) X(reduce_mean, OVER) \
    X(reduce_product, OVER) X(reduce_min, OVER) X(reduce_max, OVER) X(reduce_sum_square, OVER) \
    X(reduce_l1, OVER) X(reduce_l2, OVER) X(reduce_log_sum, OVER) X(reduce_log_sum_exp, OVER) \
    X(argmin, x, 0, TAC_KEEP_AXES) X(argmax, x, 0, TAC_KEEP_AXES) \
    X(top_k, x, 1, 0, TAC_DESCENDING) X(sort, x, 0, TAC_DESCENDING) X(cumulative_sum, x, 0, NULL) \
    X(cumulative_product, x, 0, NULL) X(log_softmax, x, 0) X(linear, x, matrix, vector) \
    X(einsum, "bij,bkj->ik", TAC_VALUES(x, x)) \
    X(conv_transpose, x, x, TAC_OPTIONS(tac_conv_options, .stride = {2})) X(max_pool, WINDOW) \
    X(average_pool, WINDOW) X(l2_pool, WINDOW) X(batch_norm, x, vector, vector, 1, NULL) \
    X(instance_norm, x, 1, NULL) X(group_norm, x, 1, 2, NULL) X(layer_norm, x, TAC_AXES(2), NULL) \
    X(rms_norm, x, TAC_AXES(2), NULL) X(l2_normalize, x, TAC_AXES(2), 1) \
    X(local_response_norm, x, 1, 1, 1, 2, 2, 2) X(attention, x, x, x, NULL) X(rnn, CELL(1)) \
    X(gru, CELL(3)) X(lstm, CELL(4)) X(stft, x, vector, 1) X(inverse_stft, x, vector, 1)
// clang-format on
#define OVER x, TAC_AXES(0), TAC_KEEP_AXES
#define WINDOW x, TAC_OPTIONS(tac_pool_options, .window = {2})
#define CELL(gates) x, cells[gates], cells[gates], NULL

/* Lists the primitives from node `*first` on, and moves that past them. */
static void print_composite(text *t, const char *name, const tac_graph *g, tac_id *first)
{
    assert_string_equal(g->error.message, "");
    bool used[TAC_OP_COUNT] = {false};
    for (; *first < g->node_count; ++*first)
        used[g->nodes[*first].op] = true;
    print(t, "| `tac_%s` |", name);
    const char *separator = "";
    for (tac_op op = 1; op < TAC_OP_COUNT; op++) {
        if (used[op] && tac_operator_of(op)->least_operands > 0) {
            print(t, "%s %s", separator, tac_op_name(op));
            separator = ",";
        }
    }
    print(t, " |\n");
}

static void print_composites(text *t)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(2, 2, 2)), bytes = tac_cast(x, TAC_U8);
    tac_value matrix = tac_input(g, "matrix", TAC_F32, TAC_SHAPE(2, 2));
    tac_value vector = tac_input(g, "vector", TAC_F32, TAC_SHAPE(2));
    tac_value one = tac_narrow(x, 0, 0, 1), cells[5] = {0};
    for (int gates = 1; gates <= 4; gates++)
        cells[gates] = tac_tile(one, TAC_SHAPE(1, gates, 1));

    tac_id first = g->node_count;
#define PRINT(name, ...) (tac_##name(__VA_ARGS__), print_composite(t, #name, g, &first));
    COMPOSITES(PRINT)
    tac_graph_free(g);
}

static void print_tables(text *t)
{
    print(t, "\n## Primitives\n\n"
             "| operator | operands | first operand | streams | attributes |\n"
             "| --- | --- | --- | --- | --- |\n");
    for (tac_op op = 1; op < TAC_OP_COUNT; op++)
        print_primitive(t, op);
    print(t, "\n## Composite calls\n\n| call | builds |\n| --- | --- |\n");
    print_composites(t);
}

static void the_tables_have_not_drifted(void **state)
{
    (void)state;
    text *page = read_text(PAGE), *fresh = read_text(PAGE);
    const char *found = strstr(page->bytes, marker);
    assert_non_null(found);
    fresh->length = (size_t)(found - page->bytes) + strlen(marker);
    print_tables(fresh);
    if (getenv("TACTUS_UPDATE_DOCS")) {
        FILE *file = fopen(PAGE, "w");
        assert_true(file && fputs(fresh->bytes, file) >= 0 && fclose(file) == 0);
    } else if (strcmp(page->bytes, fresh->bytes) != 0) {
        fail_msg("docs/operators.md is out of date. Run this test with TACTUS_UPDATE_DOCS=1.");
    }
    test_free(page);
    test_free(fresh);
}

static void expect_listed(const text *page, const char *header_path)
{
    text *header = read_text(header_path);
    for (const char *at = header->bytes; (at = strstr(at, "\nTAC_API ")); at++) {
        char name[64] = "", primitive[80], call[80];
        assert_int_equal(sscanf(at, " TAC_API %*s tac_%63[a-z0-9_]", name), 1);
        snprintf(primitive, sizeof primitive, "| `%s` |", name);
        snprintf(call, sizeof call, "`tac_%s`", name);
        if (!strstr(page->bytes, primitive) && !strstr(page->bytes, call))
            fail_msg("docs/operators.md lacks tac_%s", name);
    }
    test_free(header);
}

static void every_operator_call_is_listed(void **state)
{
    (void)state;
    text *page = read_text(PAGE);
    expect_listed(page, SOURCE_DIR "/include/tactus/elementwise.h");
    expect_listed(page, SOURCE_DIR "/include/tactus/shape.h");
    expect_listed(page, SOURCE_DIR "/include/tactus/reduce.h");
    expect_listed(page, SOURCE_DIR "/include/tactus/nn.h");
    expect_listed(page, SOURCE_DIR "/include/tactus/spectral.h");
    test_free(page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tables_have_not_drifted),
        cmocka_unit_test(every_operator_call_is_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
