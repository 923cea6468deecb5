/* Reading and adding primitives through tactus/primitives.h. */
#include "graph/ops/attributes.h"
#include "support/testing.h"

#include <string.h>

static void fill_attribute(const tac_attribute *a, tac_node *node, int length)
{
    void *field = node->attrs.bytes + a->offset;
    for (int i = 0; i < length; i++) {
        if (a->type == TAC_ATTRIBUTE_INT)
            ((int *)field)[i] = -3 - i;
        else if (a->type == TAC_ATTRIBUTE_BOOL)
            ((bool *)field)[i] = true;
        else if (a->type == TAC_ATTRIBUTE_I64 || a->type == TAC_ATTRIBUTE_DIM)
            ((int64_t *)field)[i] = INT64_MAX - 1 - i;
        else if (a->type == TAC_ATTRIBUTE_FLOAT)
            ((float *)field)[i] = 0.1F;
        else if (a->type == TAC_ATTRIBUTE_DOUBLE)
            ((double *)field)[i] = 0.1;
        else if (a->type == TAC_ATTRIBUTE_MASK)
            ((uint32_t *)field)[i] = 0x15;
        else if (a->type == TAC_ATTRIBUTE_COMBINE)
            ((tac_op *)field)[i] = TAC_OP_MIN;
        else
            fail_msg("\"%s\" is of a type that this test does not know", a->name);
    }
}

/* The C writer has no other rule for a primitive. A list of reals, a list of over TAC_MAX_RANK
 * numbers, or a name that a row has twice would fail here. */
static void every_attribute_of_every_primitive_is_carried_over(void **state)
{
    (void)state;
    enum { RANK = TAC_MAX_SPATIAL + 2 };
    tac_graph *g = tac_graph_new();
    for (int op = TAC_OP_NONE + 1; op < TAC_OP_COUNT; op++) {
        tac_node node = {.op = (tac_op)op, .shape.rank = RANK}, copy = node;
        for (const tac_attribute *a = tac_attributes_of(node.op); a->name; a++) {
            assert_true(a->length <= TAC_MAX_RANK);
            fill_attribute(a, &node,
                           a->length == TAC_PER_AXIS           ? RANK
                           : a->length == TAC_PER_SPATIAL_AXIS ? TAC_MAX_SPATIAL
                                                               : a->length);
        }
        tac_node_attribute attribute;
        for (size_t i = 0; tac_read_attribute(&node, i, &attribute); i++)
            tac_write_attribute(g, &copy, &attribute);
        if (memcmp(node.attrs.bytes, copy.attrs.bytes, sizeof node.attrs.bytes) != 0)
            fail_msg("an attribute of %s is lost", tac_op_name(node.op));
    }
    assert_int_equal(tac_graph_error(g, NULL), TAC_OK);
    tac_graph_free(g);
}

static void assert_refused(const char *op, uint32_t input, tac_node_attribute attribute,
                           const char *words)
{
    tac_graph *g = tac_graph_new();
    tac_input(g, "x", TAC_I64, TAC_SHAPE(2, 3));
    const uint32_t inputs[] = {input, input};
    const tac_node_info node = {.size = sizeof node,
                                .op = op,
                                .dtype = TAC_I64,
                                .shape = TAC_SHAPE(2, 3),
                                .inputs = inputs,
                                .input_count = op && strcmp(op, "loop_last") == 0 ? 2 : 1};
    assert_int_equal(tac_graph_add_node(g, &node, &attribute, attribute.name != NULL).id, 0);
    tac_error error;
    tac_graph_error(g, &error);
    if (!strstr(error.message, words))
        fail_msg("%s", error.message);
    tac_graph_free(g);
}

static void mistakes_stick_to_the_graph(void **state)
{
    (void)state;
    const tac_node_attribute no = {.name = NULL};
    assert_refused("teleport", 1, no, "no primitive \"teleport\"");
    assert_refused(NULL, 1, no, "no primitive");
    assert_refused("neg", 2, no, "operand 1 is missing");
    assert_refused("state", 1, no, "the name is NULL");
    assert_refused("loop_last", 1, no, "no loop");
    assert_refused("measure", 1, no, "tac_dim_new_measured");
    assert_refused("neg", 1, (tac_node_attribute){"axis", TAC_SHAPE(0), 0}, "\"axis\"");
    assert_refused("transpose", 1, (tac_node_attribute){"order", TAC_SHAPE(0), 0}, "\"order\"");
    assert_refused("reduce", 1, (tac_node_attribute){"axes", TAC_SHAPE(2), 0}, "\"axes\"");
    assert_refused("reduce", 1, (tac_node_attribute){"combine", TAC_SHAPE(TAC_SCATTER_SUB), 0},
                   "\"combine\"");
    assert_refused("concat", 1, (tac_node_attribute){"axis", TAC_SHAPE((tac_dim)1 << 32), 0},
                   "\"axis\"");
    assert_refused("slice", 1, (tac_node_attribute){"start", TAC_SHAPE(0, TAC_UPTO(1)), 0},
                   "neither a number nor a flexible size");
    assert_int_equal(tac_graph_add_node(NULL, NULL, NULL, 0).id, 0);
    assert_int_equal(tac_dim_new_measured(NULL, 0, 1), 0);
    tac_graph_add_check(NULL, (tac_dim_check){0, false, NULL});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_attribute_of_every_primitive_is_carried_over),
        cmocka_unit_test(mistakes_stick_to_the_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
