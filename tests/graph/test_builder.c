/* Inference, the messages for mistakes, calls between graphs, and inspection. */
#include "support/building.h"

static void infers_fixed_shapes(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(2, 3, 4));
    tac_value indices = tac_input(g, "indices", TAC_U8, TAC_SHAPE(5, 2));
    assert_described(tac_less(x, ramp(g, TAC_SHAPE(7, 1, 3, 1))), "bool[7, 2, 3, 4]");
    assert_described(tac_reshape(x, TAC_SHAPE(-1, 8)), "f32[3, 8]");
    assert_described(tac_transpose(x, TAC_ALL_AXES), "f32[4, 3, 2]");
    assert_described(tac_unsqueeze(x, TAC_AXES(0, -1)), "f32[1, 2, 3, 4, 1]");
    assert_described(tac_unfold(x, 1, 2, 1), "f32[2, 2, 2, 4]");
    assert_described(tac_gather(x, indices, 1), "f32[2, 5, 2, 4]");
    assert_described(tac_gather_nd(x, indices, 0), "f32[5, 4]");
    assert_described(tac_reduce_mean(x, TAC_AXES(0, -1), TAC_KEEP_AXES), "f32[1, 3, 1]");
    assert_described(tac_reduce_max(x, TAC_ALL_AXES, TAC_DROP_AXES), "f32[]");
    assert_described(tac_top_k(x, 2, 1, TAC_DESCENDING).indices, "i32[2, 2, 4]");
    assert_described(tac_matmul(x, ramp(g, TAC_SHAPE(4))), "f32[2, 3]");
    assert_described(tac_matmul(ramp(g, TAC_SHAPE(3)), x), "f32[2, 4]");
    assert_described(tac_pad(x, TAC_SHAPE(0, -1, 2), TAC_SHAPE(1, 0, -1), NULL), "f32[3, 2, 5]");
    assert_described(tac_slice_axis(x, 2, 3, 1), "f32[2, 3, 0]");
}

static void carries_flexible_sizes(void **state)
{
    tac_graph *g = *state;
    tac_dim n = tac_dim_new(g, "n", TAC_UPTO(64));
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(1, 4, n)),
              filter = ramp(g, TAC_SHAPE(2, 4, 3));
    assert_described(tac_slice_axis(x, 2, 1, -1), "f32[1, 4, max(n - 2, 0)]");
    assert_described(tac_reshape(x, TAC_SHAPE(2, -1)), "f32[2, 2 * n]");
    assert_described(tac_concat((tac_value[]){x, x, x}, 3, -1), "f32[1, 4, 3 * n]");
    assert_described(tac_conv(x, filter, NULL), "f32[1, 2, n - 2]");
    assert_described(
        tac_conv(x, filter,
                 TAC_OPTIONS(tac_conv_options, .stride = {2}, .padding = TAC_PADDING_CAUSAL)),
        "f32[1, 2, (n + 1) / 2]");
    /* The convolution needs n >= 2, and so the clamp is idle. */
    assert_described(tac_slice_axis(x, 2, 1, -1), "f32[1, 4, n - 2]");
}

static void assert_refused(tac_graph *g, tac_status status, const char *part)
{
    tac_error error;
    assert_int_equal(tac_graph_error(g, &error), status);
    assert_contains(error.message, part);
}

static void names_operator_operands_and_cure(void **state)
{
    tac_graph *g = *state;
    tac_value level = tac_input(g, "level", TAC_F32, TAC_SHAPE(512));
    tac_value gate = tac_input(g, "gate", TAC_BOOL, TAC_SHAPE(512));
    tac_value failed = tac_tanh(tac_mul(level, gate));
    tac_reshape(level, TAC_SHAPE(3));

    tac_error error;
    assert_int_equal(tac_graph_error(g, &error), TAC_ERR_TYPE);
    assert_string_equal(error.message,
                        "mul (node 3): \"level\" is f32[512] but \"gate\" is bool[512]; types must "
                        "match. Convert \"gate\" with tac_cast.");
    assert_ptr_equal(failed.graph, g);
    assert_int_equal(failed.id, 0);
    assert_int_equal(tac_dtype_of(tac_neg(level)), 0);
}

static void names_the_public_call_and_its_label(void **state)
{
    tac_graph *g = *state;
    tac_value counts = tac_input(g, "counts", TAC_I32, TAC_SHAPE(2));
    tac_graph_set_label(g, "gate");
    tac_silu(counts);
    assert_refused(g, TAC_ERR_TYPE, "silu \"gate\" (node 2): \"counts\" is i32[2]");
}

/* Each mistake is made in a graph of its own, which has x. */
#define MISTAKE(call, status, part)                                                                \
    do {                                                                                           \
        tac_graph *g = tac_graph_new();                                                            \
        tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(2, 3));                                 \
        (void)x;                                                                                   \
        call;                                                                                      \
        assert_refused(g, status, part);                                                           \
        tac_graph_free(g);                                                                         \
    } while (0)

static void refuses_wrong_shapes(void **state)
{
    (void)state;
    MISTAKE(tac_add(x, FLOATS(g, 1, 2)), TAC_ERR_SHAPE, "must match or be 1");
    MISTAKE(tac_reshape(x, TAC_SHAPE(4, -1)), TAC_ERR_SHAPE, "with 6 elements");
    MISTAKE(tac_reshape(x, TAC_SHAPE(-1, -1)), TAC_ERR_SHAPE, "only one size may be -1");
    MISTAKE(tac_reshape(x, TAC_SHAPE(-2, -3)), TAC_ERR_SHAPE, "negative size -2");
    MISTAKE(tac_softmax(x, 2), TAC_ERR_SHAPE, "no axis 2; its axes run from -2 to 1");
    MISTAKE(tac_squeeze(x, TAC_AXES(0)), TAC_ERR_SHAPE, "axis 0 must be 1");
    MISTAKE(tac_transpose(x, TAC_AXES(1)), TAC_ERR_SHAPE, "each of its axes");
    MISTAKE(tac_matmul(x, x), TAC_ERR_SHAPE, "tac_transpose");
    MISTAKE(tac_narrow(x, 1, 2, 2), TAC_ERR_SHAPE, "lacks 2 elements from 2");
    MISTAKE(tac_top_k(x, 4, 1, TAC_DESCENDING), TAC_ERR_SHAPE, "too few elements to pick 4");
    MISTAKE(tac_unfold(x, 1, 6, 2), TAC_ERR_SHAPE, "the window spans 6");
    MISTAKE(tac_split(x, 1, NULL, (tac_value[2]){0}, 2), TAC_ERR_SHAPE, "add up to 2");
    MISTAKE(tac_broadcast(x, TAC_SHAPE(1 << 20, 1 << 20, 2, 3)), TAC_ERR_LIMIT, "2^40");
    MISTAKE(tac_state_update(tac_state("s", FLOATS(g, 0)), x), TAC_ERR_SHAPE, "must be [1]");
}

static void refuses_wrong_arguments(void **state)
{
    tac_value foreign = FLOATS(*state, 1);
    MISTAKE(tac_add(x, foreign), TAC_ERR_ARGUMENT, "another graph");
    MISTAKE(tac_add(x, (tac_value){0}), TAC_ERR_ARGUMENT, "operand 2 is none");
    MISTAKE(tac_neg((tac_value){g, 99}), TAC_ERR_ARGUMENT, "not a value");
    MISTAKE(tac_gather(x, x, 0), TAC_ERR_TYPE, "an integer type");
    MISTAKE(tac_cast(x, (tac_dtype)77), TAC_ERR_TYPE, "77 is no element type");
    MISTAKE(tac_bitcast(x, TAC_I16), TAC_ERR_TYPE, "differ in size");
    MISTAKE(tac_reshape(x, TAC_SHAPE(TAC_UPTO(6))), TAC_ERR_ARGUMENT, "only for inputs");
    MISTAKE(tac_reverse(x, TAC_AXES(0, -2)), TAC_ERR_ARGUMENT, "axis 0 twice");
    MISTAKE(tac_input(g, "x", TAC_F32, TAC_SCALAR), TAC_ERR_ARGUMENT, "\"x\" is taken");
    MISTAKE(tac_state("s", x), TAC_ERR_ARGUMENT, "must be a constant");
    MISTAKE(tac_constant(g, tac_tensor_wrap(NULL, TAC_F32, TAC_SHAPE(1))), TAC_ERR_ARGUMENT,
            "NULL");
    MISTAKE(tac_pad(x, TAC_SHAPE(0, 0), TAC_SHAPE(0, 1), &(tac_pad_options){0}), TAC_ERR_ARGUMENT,
            "TAC_INIT");
}

static void takes_a_null_graph(void **state)
{
    (void)state;
    tac_value x = tac_input(NULL, "x", TAC_F32, TAC_SHAPE(TAC_ANY));
    tac_output("y", tac_softmax(tac_slice_axis(tac_mul(x, tac_scalar(x, 2)), 0, 1, -1), 0));
    assert_refused(NULL, TAC_ERR_MEMORY, "out of memory");
}

static tac_graph *make_differences(void)
{
    tac_graph *callee = tac_graph_new();
    tac_value x = tac_input(callee, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(2)));
    tac_dim count = tac_dim_sub(callee, tac_dim_of(x, 0), 1);
    tac_value last = tac_state("offset", FLOATS(callee, 10));
    tac_state_update(last, tac_neg(last));
    tac_output("y", tac_add(tac_sub(tac_narrow(x, 0, 1, count), tac_narrow(x, 0, 0, count)), last));
    return callee;
}

static void calls_another_graph(void **state)
{
    tac_graph *g = *state, *callee = make_differences();
    tac_value y, x = FLOATS(g, 1, 4, 9, 16);
    assert_int_equal(tac_call(g, callee, &x, 1, &y, 1), TAC_OK);
    tac_graph_free(callee);
    tac_output("y", y);
    float out[3];
    tac_tensor arg = tac_tensor_wrap(out, TAC_F32, TAC_SHAPE(3));
    assert_int_equal(tac_evaluate(g, &arg, 1, NULL), TAC_OK);
    assert_memory_equal(out, ((float[]){13, 15, 17}), sizeof out);

    tac_port_info port = TAC_INIT(tac_port_info);
    assert_true(tac_graph_port(g, TAC_PORT_STATE, 0, &port));
    assert_string_equal(port.name, "offset");
    assert_int_not_equal(port.next, 0);
}

static void refuses_a_call_that_does_not_fit(void **state)
{
    (void)state;
    tac_graph *callee = make_differences();
    tac_value y;
    MISTAKE(tac_call(g, callee, &x, 1, &y, 1), TAC_ERR_SHAPE, "that it feeds is f32[x.0]");
    MISTAKE(tac_call(g, callee, &x, 1, &y, 0), TAC_ERR_ARGUMENT, "the callee has 1 and 1");
    MISTAKE(tac_call(g, callee, (tac_value[]){ramp(g, TAC_SHAPE(0))}, 1, &y, 1), TAC_ERR_SHAPE,
            "do not suit narrow");
    tac_graph_free(callee);
}

static void shows_nodes_and_attributes(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_input(g, "x", TAC_F16, TAC_SHAPE(4, TAC_UPTO(9), 6));
    tac_value y = tac_reduce_mean(x, TAC_AXES(-1, 0), TAC_KEEP_AXES);
    tac_node_info node = TAC_INIT(tac_node_info);
    assert_true(tac_graph_node(g, y.id, &node));
    assert_string_equal(node.op, "reduce");
    assert_int_equal(node.input_count, 1);
    assert_int_equal(node.inputs[0], x.id);
    assert_false(tac_graph_node(g, y.id + 1, &node));

    tac_shape axes = tac_node_dims(g, y.id, "axes");
    assert_true(axes.rank == 2 && axes.dims[0] == 0 && axes.dims[1] == 2);
    assert_true(tac_node_number(g, y.id, "mean") == 1);
    assert_true(tac_node_number(g, y.id, "combine") == TAC_SCATTER_ADD);
    assert_int_equal(tac_node_dims(g, y.id, "stride").rank, -1);
    assert_true(isnan(tac_node_number(g, y.id, "stride")));

    char text[24];
    assert_string_equal(
        tac_describe(NULL, TAC_U8, TAC_SHAPE(TAC_ANY, TAC_UPTO(8)), text, sizeof text),
        "u8[any, up to 8]");
    assert_string_equal(tac_describe(g, TAC_F16, tac_shape_of(x), text, 8), "f16[4, ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(infers_fixed_shapes),
        GRAPH_TEST(carries_flexible_sizes),
        GRAPH_TEST(names_operator_operands_and_cure),
        GRAPH_TEST(names_the_public_call_and_its_label),
        GRAPH_TEST(refuses_wrong_shapes),
        GRAPH_TEST(refuses_wrong_arguments),
        GRAPH_TEST(takes_a_null_graph),
        GRAPH_TEST(calls_another_graph),
        GRAPH_TEST(refuses_a_call_that_does_not_fit),
        GRAPH_TEST(shows_nodes_and_attributes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
