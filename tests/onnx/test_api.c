/* tac_load, its bindings, and tac_save, from C. */
#include "support/heap.h"
#include "support/system.h"
#include "support/testing.h"

#include "io/common/protobuf.h"
#include "io/onnx/schema.h"

#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>

static char folder[TEST_PATH_BYTES];
static const char path[] = "model.onnx";

static int enter_scratch(void **state)
{
    (void)state;
    make_scratch_folder(folder);
    return !enter_folder(folder);
}

static int leave_scratch(void **state)
{
    (void)state;
    bool left = enter_folder("..");
    remove_tree(folder);
    return !left;
}

static void save_and_free(tac_graph *g)
{
    tac_error error;
    if (tac_save(g, path, &error) != TAC_OK)
        fail_msg("%s", error.message);
    tac_graph_free(g);
}

/* y = x * gain + z, where x and z have the size "time". */
static void save_mixer(void)
{
    tac_graph *g = tac_graph_new();
    tac_shape block = TAC_SHAPE(tac_dim_new(g, "time", TAC_ANY));
    tac_value x = tac_input(g, "x", TAC_F32, block);
    tac_value gain = tac_input(g, "gain", TAC_F32, TAC_SHAPE(1));
    tac_output("y", tac_fma(x, gain, tac_input(g, "z", TAC_F32, block)));
    save_and_free(g);
}

static tac_model *load(const tac_load_options *options)
{
    tac_error error;
    tac_model *model = tac_load(path, options, &error);
    if (!model)
        fail_msg("%s", error.message);
    return model;
}

static tac_context *compile_and_free(tac_model *model)
{
    tac_context *ctx = tac_compile(tac_model_graph(model), NULL, NULL);
    assert_non_null(ctx);
    tac_model_free(model);
    return ctx;
}

static tac_tensor floats(const float *data, tac_dim count)
{
    return tac_tensor_wrap(data, TAC_F32, TAC_SHAPE(count));
}

static void assert_refused(const tac_load_options *options, tac_status status, const char *words)
{
    tac_error error;
    assert_null(tac_load(path, options, &error));
    assert_int_equal(error.status, status);
    if (!strstr(error.message, words))
        fail_msg("%s", error.message);
}

static void a_dimension_takes_a_bound_and_an_input_a_constant(void **state)
{
    (void)state;
    save_mixer();
    float gain = 3, x[] = {1, 2}, y[2] = {0};
    tac_input_binding input = {"gain", TAC_BIND_CONSTANT, floats(&gain, 1)};
    tac_dim_binding dim = {"time", TAC_UPTO(8)};
    tac_model *model = load(TAC_OPTIONS(tac_load_options, .inputs = &input, .input_count = 1,
                                        .dims = &dim, .dim_count = 1));
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_model_query(model, &info);
    assert_string_equal(info.format, "onnx");
    assert_int_equal(info.input_count, 3);

    tac_context *ctx = compile_and_free(model);
    assert_true(tac_argument_shape(ctx, 2).dims[0] == TAC_UPTO(8));
    tac_tensor args[] = {floats(y, 2), floats(x, 2), floats(x, 2)};
    assert_int_equal(tac_execute(ctx, args, 3), TAC_OK);
    assert_true(y[0] == 4 && y[1] == 8);
    tac_context_free(ctx);
}

static void a_wrong_binding_is_named(void **state)
{
    (void)state;
    save_mixer();
    float two[2] = {0};
    tac_input_binding input = {"gain", TAC_BIND_SHAPE, floats(two, 2)};
    const tac_load_options *options =
        TAC_OPTIONS(tac_load_options, .inputs = &input, .input_count = 1);
    assert_refused(options, TAC_ERR_SHAPE, "\"gain\" needs f32[1] but was given f32[2]");
    input =
        (tac_input_binding){"gain", TAC_BIND_CONSTANT, tac_tensor_wrap(two, TAC_I32, TAC_SHAPE(1))};
    assert_refused(options, TAC_ERR_TYPE, "given i32[1]");
    input.name = "volume";
    assert_refused(options, TAC_ERR_ARGUMENT, "no input \"volume\"; it has \"x\", \"gain\", \"z\"");
    assert_refused(
        TAC_OPTIONS(tac_load_options, .dims = &(tac_dim_binding){"batch", 1}, .dim_count = 1),
        TAC_ERR_ARGUMENT, "\"batch\"");
    assert_refused(TAC_OPTIONS(tac_load_options, .input_count = 1), TAC_ERR_ARGUMENT, "NULL");
    assert_null(tac_load(NULL, NULL, NULL));
    assert_null(tac_load_memory(NULL, 4, NULL, NULL));
}

static void put_input(tac_buffer *out, const char *name, tac_dtype dtype)
{
    size_t value = tac_pb_begin(out, GRAPH_INPUT);
    tac_pb_put_string(out, VALUE_NAME, name);
    size_t type = tac_pb_begin(out, VALUE_TYPE), tensor = tac_pb_begin(out, TYPE_TENSOR);
    tac_pb_put_int(out, TENSOR_TYPE_ELEMENT, tac_onnx_element(dtype));
    tac_pb_end(out, tensor);
    tac_pb_end(out, type);
    tac_pb_end(out, value);
}

static void put_node(tac_buffer *out, const char *op, const char *a, const char *b, const char *y)
{
    size_t node = tac_pb_begin(out, GRAPH_NODE);
    tac_pb_put_string(out, NODE_INPUT, a);
    tac_pb_put_string(out, NODE_INPUT, b);
    tac_pb_put_string(out, NODE_OUTPUT, y);
    tac_pb_put_string(out, NODE_OPERATOR, op);
    tac_pb_end(out, node);
}

/* Reshape(Gather(x, picks), shape), with inputs of no declared shape. */
static tac_buffer picking_model(void)
{
    tac_buffer file = {0};
    tac_pb_put_int(&file, MODEL_IR_VERSION, 8);
    size_t graph = tac_pb_begin(&file, MODEL_GRAPH);
    put_node(&file, "Gather", "x", "picks", "picked");
    put_node(&file, "Reshape", "picked", "shape", "y");
    put_input(&file, "x", TAC_F32);
    put_input(&file, "picks", TAC_I64);
    put_input(&file, "shape", TAC_I64);
    size_t output = tac_pb_begin(&file, GRAPH_OUTPUT);
    tac_pb_put_string(&file, VALUE_NAME, "y");
    tac_pb_end(&file, output);
    tac_pb_end(&file, graph);
    size_t opset = tac_pb_begin(&file, MODEL_OPSET);
    tac_pb_put_int(&file, OPSET_VERSION, 13);
    tac_pb_end(&file, opset);
    return file;
}

static void only_inputs_that_decide_a_shape_are_bound(void **state)
{
    (void)state;
    float x[3] = {0};
    int64_t picks[] = {2, 0}, shape[] = {-1, 1};
    tac_input_binding inputs[] = {
        {NULL, TAC_BIND_AS_NEEDED, floats(x, 3)},
        {NULL, TAC_BIND_AS_NEEDED, tac_tensor_wrap(picks, TAC_I64, TAC_SHAPE(2))},
        {NULL, TAC_BIND_AS_NEEDED, tac_tensor_wrap(shape, TAC_I64, TAC_SHAPE(2))},
    };
    tac_buffer file = picking_model();
    tac_model *model =
        tac_load_memory(file.data, file.count,
                        TAC_OPTIONS(tac_load_options, .inputs = inputs, .input_count = 3), NULL);
    tac_buffer_free(&file);
    tac_context *ctx = compile_and_free(model);
    assert_int_equal(tac_argument_count(ctx), 3);
    assert_int_equal(tac_argument_position(ctx, "picks"), 2);
    assert_int_equal(tac_argument_shape(ctx, 0).rank, 2);
    tac_context_free(ctx);
}

static void a_model_builds_into_a_larger_graph(void **state)
{
    (void)state;
    save_mixer();
    tac_model *model = load(NULL);
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(2)), mixed;
    tac_value inputs[] = {tac_neg(x), tac_narrow(x, 0, 1, 1), x};
    assert_int_equal(tac_call(g, tac_model_graph(model), inputs, 3, &mixed, 1), TAC_OK);
    tac_model_free(model);
    tac_output("sum", tac_reduce_sum(mixed, TAC_ALL_AXES, TAC_KEEP_AXES));

    float in[] = {1, 4}, sum = 0;
    assert_int_equal(tac_evaluate(g, (tac_tensor[]){floats(&sum, 1), floats(in, 2)}, 2, NULL),
                     TAC_OK);
    assert_true(sum == -15);
    tac_graph_free(g);
}

static void a_state_survives_saving(void **state)
{
    (void)state;
    float initial = 10, step = 2, total = 0;
    tac_graph *g = tac_graph_new();
    tac_value kept = tac_state("total", tac_constant(g, floats(&initial, 1)));
    tac_value next = tac_add(kept, tac_input(g, "step", TAC_F32, TAC_SHAPE(1)));
    tac_state_update(kept, next);
    tac_output("y", next);
    save_and_free(g);

    tac_context *ctx = compile_and_free(load(NULL));
    for (int call = 0; call < 3; call++)
        assert_int_equal(tac_execute(ctx, (tac_tensor[]){floats(&total, 1), floats(&step, 1)}, 2),
                         TAC_OK);
    assert_true(total == 16);
    tac_context_free(ctx);
}

static void the_extremes_of_nothing_survive_saving(void **state)
{
    (void)state;
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(0));
    const tac_dtype types[] = {TAC_BOOL, TAC_I8, TAC_U16, TAC_U32};
    tac_value ends[8];
    for (size_t i = 0; i < 8; i++) {
        tac_value end = (i % 2 ? tac_reduce_min : tac_reduce_max)(tac_cast(x, types[i / 2]),
                                                                  TAC_ALL_AXES, TAC_KEEP_AXES);
        ends[i] = tac_cast(end, TAC_I64);
    }
    tac_output("ends", tac_concat(ends, 8, 0));
    save_and_free(g);

    int64_t got[8], want[] = {0, 1, INT8_MIN, INT8_MAX, 0, UINT16_MAX, 0, UINT32_MAX};
    tac_context *ctx = compile_and_free(load(NULL));
    tac_tensor args[] = {tac_tensor_wrap(got, TAC_I64, TAC_SHAPE(8)), floats(NULL, 0)};
    assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);
    assert_memory_equal(got, want, sizeof want);
    tac_context_free(ctx);
}

/* The two things that ONNX has no words for: a state, and a suppression of fixed size. */
static void save_tally(void)
{
    tac_graph *g = tac_graph_new();
    tac_dim n = tac_dim_new(g, "n", TAC_ANY);
    tac_value boxes = tac_input(g, "boxes", TAC_F32, TAC_SHAPE(n, 4));
    tac_value scores = tac_input(g, "scores", TAC_F32, TAC_SHAPE(n));
    tac_value classes = tac_input(g, "classes", TAC_I32, TAC_SHAPE(n));
    tac_detections found = tac_suppress(
        boxes, scores, 4, 0.5F,
        TAC_OPTIONS(tac_suppress_options, .score_threshold = 0.2F, .classes = classes));
    tac_value seen = tac_state("seen", tac_scalar(found.count, 100));
    tac_value total = tac_add(seen, found.count);
    tac_state_update(seen, total);
    tac_output("indices", found.indices);
    tac_output("total", total);
    save_and_free(g);
}

static void check_tally(const char *file)
{
    /* Box 1 loses to box 2, box 3 is of another class, and box 4 scores too little. */
    const float boxes[] = {0, 0, 4, 4, 10, 10, 20, 20, 11, 10, 20, 20, 10, 10, 20, 20, 5, 5, 6, 6};
    const float scores[] = {0.5F, 0.7F, 0.9F, 0.6F, 0.1F};
    const int32_t classes[] = {0, 0, 0, 1, 0}, kept[] = {2, 3, 0, -1};
    int32_t indices[4] = {0}, total = 0;
    tac_tensor args[] = {tac_tensor_wrap(indices, TAC_I32, TAC_SHAPE(4)),
                         tac_tensor_wrap(&total, TAC_I32, TAC_SCALAR),
                         tac_tensor_wrap(boxes, TAC_F32, TAC_SHAPE(5, 4)), floats(scores, 5),
                         tac_tensor_wrap(classes, TAC_I32, TAC_SHAPE(5))};

    tac_error error;
    tac_dim_binding n = {"n", TAC_UPTO(8)};
    tac_model *model =
        tac_load(file, TAC_OPTIONS(tac_load_options, .dims = &n, .dim_count = 1), &error);
    if (!model)
        fail_msg("%s", error.message);
    tac_context *ctx = compile_and_free(model);
    for (int call = 0; call < 2; call++)
        assert_int_equal(tac_execute(ctx, args, 5), TAC_OK);
    assert_memory_equal(indices, kept, sizeof kept);
    assert_int_equal(total, 106);
    tac_context_free(ctx);
}

static void a_suppression_survives_saving(void **state)
{
    (void)state;
    save_tally();
    check_tally(path);
}

/* Each is save_tally's file as a release wrote it, and must never be written again. */
static void files_of_earlier_releases_still_load(void **state)
{
    (void)state;
    check_tally(STORED "/tally-1.0.onnx");
}

static void what_cannot_be_saved_is_refused(void **state)
{
    (void)state;
    tac_error error;
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(4)));
    tac_output("y", x);
    tac_context *ctx = tac_compile(g, NULL, NULL);
    assert_int_equal(tac_save_plan(ctx, NULL, path, &error), TAC_ERR_ARGUMENT);
    assert_non_null(strstr(error.message, "keep_plan"));
    assert_int_equal(tac_save(g, "model.txt", NULL), TAC_ERR_ARGUMENT);
    assert_int_equal(tac_save(g, "missing/model.onnx", NULL), TAC_ERR_SYSTEM);
    tac_output("z", tac_join_frames(tac_each_frame(x, 0), 0));
    assert_int_equal(tac_save(g, path, &error), TAC_ERR_UNSUPPORTED);
    assert_non_null(strstr(error.message, "each_frame"));
    tac_context_free(ctx);
    tac_graph_free(g);
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    static const float weights[64 * 64] = {1};
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_ANY, 1, 64));
    tac_value w = tac_constant(g, tac_tensor_wrap(weights, TAC_F32, TAC_SHAPE(1, 64, 64)));
    for (int layer = 0; layer < 8; layer++)
        x = tac_squeeze(tac_rnn(x, w, w, NULL).sequence, TAC_AXES(1));
    tac_output("y", x);
    save_and_free(g);

    tac_model *model = NULL;
    for (long allowed = 0; !model; allowed++) {
        test_heap heap = {.allowed = allowed};
        tac_error error;
        model = tac_load(path, TAC_OPTIONS(tac_load_options, .allocator = heap_allocator(&heap)),
                         &error);
        if (!model && error.status != TAC_ERR_MEMORY)
            fail_msg("after %ld allocations: %s", allowed, error.message);
        tac_model_free(model);
        assert_int_equal(heap.live, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dimension_takes_a_bound_and_an_input_a_constant),
        cmocka_unit_test(a_wrong_binding_is_named),
        cmocka_unit_test(only_inputs_that_decide_a_shape_are_bound),
        cmocka_unit_test(a_model_builds_into_a_larger_graph),
        cmocka_unit_test(a_state_survives_saving),
        cmocka_unit_test(the_extremes_of_nothing_survive_saving),
        cmocka_unit_test(a_suppression_survives_saving),
        cmocka_unit_test(what_cannot_be_saved_is_refused),
        cmocka_unit_test(every_allocation_may_fail),
    };
    /* First, since a cross build's paths name no drive, and scratch may be on another. */
    const struct CMUnitTest stored[] = {cmocka_unit_test(files_of_earlier_releases_still_load)};
    int failures = cmocka_run_group_tests(stored, NULL, NULL);
    return failures + cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
