#include "cli/image/network.h"
#include "cli/tensors.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static tac_dim settle_side(const image_network *n, tac_dim of_model, tac_dim asked,
                           tac_dim of_photo)
{
    if (!tac_dim_is_fixed(of_model))
        return asked ? asked : of_photo;
    if (asked && asked != of_model)
        app_fail("%s has a fixed side of %" PRId64 " pixels where --size has %" PRId64
                 ". Leave --size out, or make it agree.",
                 n->path, of_model, asked);
    return of_model;
}

static void check_levels(const image_network *n)
{
    const float *mean = n->recipe->mean, *deviation = n->recipe->deviation;
    if (!cli_is_float(n->input_dtype) && n->recipe->normalize)
        app_fail_usage("%s takes 8-bit pixels as they are. Leave --mean and --std out.", n->path);
    for (int channel = 1; n->input.channels == 1 && channel < 3; channel++)
        if (mean[channel] != mean[0] || deviation[channel] != deviation[0])
            app_fail_usage("%s takes a grey picture. Give --mean and --std one number each.",
                           n->path);
}

static void check_short_side(const image_network *n)
{
    int64_t side = n->recipe->short_side;
    if (side && (side < n->input.width || side < n->input.height))
        app_fail_usage("--short-side %" PRId64
                       " leaves too little to crop the model's input of %" PRId64 "x%" PRId64
                       " from. Raise it, or give a smaller --size.",
                       side, n->input.width, n->input.height);
}

/* Loads the model, and again for one picture of a settled size if it leaves any size open. */
static void load_model(image_network *n)
{
    cli_model_load(&n->model, n->path, NULL, 0);
    const tac_graph *graph = n->model.graph;
    tac_port_info port = TAC_INIT(tac_port_info);
    if (tac_graph_port_count(graph, TAC_PORT_INPUT) != 1)
        app_fail("%s has %zu inputs, and a photo fills one. Give the others with --bind.", n->path,
                 tac_graph_port_count(graph, TAC_PORT_INPUT));
    tac_graph_port(graph, TAC_PORT_INPUT, 0, &port);
    n->input_dtype = port.dtype;
    char text[200];
    if (!image_input_shape(port.shape, &n->input) ||
        !(cli_is_float(port.dtype) || port.dtype == TAC_U8 || port.dtype == TAC_I8))
        app_fail(
            "%s takes %s, which is no picture: that is f32, f16, u8 or i8, NCHW or NHWC, with 1 or "
            "3 channels. Use 'tactus run'.",
            n->path, tac_describe(graph, port.dtype, port.shape, text, sizeof text));
    check_levels(n);

    n->input.width = settle_side(n, n->input.width, n->width, app_picture_width(n->photo));
    n->input.height = settle_side(n, n->input.height, n->height, app_picture_height(n->photo));
    check_short_side(n);
    tac_shape shape = image_tensor_shape(&n->input);
    if (memcmp(shape.dims, port.shape.dims, (size_t)shape.rank * sizeof(tac_dim)) == 0)
        return;

    char *name = app_format("%s", port.name);
    tac_input_binding binding = {name, TAC_BIND_SHAPE, tac_tensor_wrap(NULL, port.dtype, shape)};
    tac_error error;
    if (!cli_model_try_load(&n->model, n->path, &binding, 1, &error))
        app_fail("the model cannot take %" PRId64 "x%" PRId64 " pixels; try another --size. %s",
                 n->input.width, n->input.height, cli_explain(&error));
    free(name);
}

/* The photo's way to the input and the model, as one graph. */
static tac_graph *build(image_network *n)
{
    n->output_count = tac_graph_port_count(n->model.graph, TAC_PORT_OUTPUT);
    if (n->output_count == 0)
        app_fail("%s has no output", n->path);
    tac_graph *g = tac_graph_new();
    tac_value input = image_prepare(g, n->photo, n->recipe, &n->input, n->input_dtype);
    tac_value *outputs = app_allocate(n->output_count, sizeof *outputs);
    tac_call(g, n->model.graph, &input, 1, outputs, n->output_count);
    for (size_t i = 0; i < n->output_count; i++) {
        char *name = app_format("output %zu", i);
        tac_output(name, outputs[i]);
        free(name);
        tac_shape shape = tac_shape_of(outputs[i]);
        for (int axis = 0; axis < shape.rank; axis++)
            n->sized_by_data |= !tac_dim_is_fixed(shape.dims[axis]);
    }
    free(outputs);
    return g;
}

/* Makes room for the outputs, and calls the context. */
static tac_status execute(tac_context *ctx, tac_tensor input, tac_tensor **outputs)
{
    size_t count = tac_output_count(ctx);
    tac_shape *shapes = app_allocate(count, sizeof *shapes);
    cli_require_ok(ctx, tac_output_shapes(ctx, &input.shape, 1, shapes, count));
    tac_tensor *args = *outputs = app_allocate(count + 1, sizeof *args);
    for (size_t i = 0; i < count; i++)
        args[i] = cli_tensor_new(tac_argument_dtype(ctx, i), shapes[i]);
    free(shapes);
    args[count] = input;

    tac_status status = tac_execute(ctx, args, count + 1);
    for (size_t i = 0; status == TAC_OK && i < count; i++)
        args[i] = tac_tensor_wrap(args[i].data, args[i].dtype, tac_result_shape(ctx, i));
    return status;
}

void image_network_run(image_network *n)
{
    tac_tensor pixels;
    tac_image_wrap(&pixels, &n->photo->frame, &n->photo->format);
    tac_compile_options how = cli_compile_options(&n->model, CLI_OFFLINE);
    tac_error failure = {0};
    for (bool again = true; again;) {
        load_model(n);
        tac_graph *g = build(n);
        tac_context *ctx = cli_compile(g, &how);
        tac_status status = execute(ctx, pixels, &n->outputs);
        again = cli_model_raise_limit(&n->model, ctx, status, &failure);
        if (again)
            cli_tensors_free(n->outputs, n->output_count);
        else
            cli_require_ok(ctx, status);
        tac_context_free(ctx);
        tac_graph_free(g);
    }
}

void image_network_free(image_network *n)
{
    cli_tensors_free(n->outputs, n->output_count);
    cli_model_free(&n->model);
}

const char *image_output_name(const image_network *n, size_t index)
{
    tac_port_info port = TAC_INIT(tac_port_info);
    tac_graph_port(n->model.graph, TAC_PORT_OUTPUT, index, &port);
    return port.name;
}

tac_tensor *image_run(tac_graph *g, tac_tensor input)
{
    tac_context *ctx = cli_compile(g, NULL);
    tac_tensor *outputs;
    cli_require_ok(ctx, execute(ctx, input, &outputs));
    tac_context_free(ctx);
    tac_graph_free(g);
    return outputs;
}

tac_tensor image_run_for_one(tac_graph *g, tac_tensor input)
{
    tac_tensor *outputs = image_run(g, input), only = outputs[0];
    free(outputs);
    return only;
}
