#include "cli/session.h"
#include "app/output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_BLOCK = 1 << 20, MADE_UP_SIZE = 256, MADE_UP_FRAMES = 8192 };
enum { LARGEST_SETTING = 16 };

struct poptOption cli_session_options(cli_session *s)
{
    *s = (cli_session){0};
    return cli_model_options(&s->model);
}

struct poptOption cli_stream_options(cli_session *s)
{
    const struct poptOption table[] = {
        {"block", 0, POPT_ARG_STRING, &s->block_word, 0,
         "frames in a call; a model with a time axis is streamed", "N"},
        {"time-axis", 0, POPT_ARG_STRING, &s->time_axis_word, 0,
         "of the first input (default: its last axis of flexible size)", "AXIS"},
    };
    memcpy(s->stream_table, table, sizeof table);
    return (struct poptOption){
        .argInfo = POPT_ARG_INCLUDE_TABLE, .arg = s->stream_table, .descrip = "Streaming:"};
}

/* -1 if there is none. A flexible first axis of several is a batch. */
static int find_time_axis(const cli_session *s)
{
    tac_port_info first = TAC_INIT(tac_port_info);
    if (!tac_graph_port(s->model.graph, TAC_PORT_INPUT, 0, &first))
        return -1;
    int rank = first.shape.rank;
    if (s->time_axis_word) {
        int axis = (int)app_integer("--time-axis", s->time_axis_word, -rank, rank - 1);
        axis += axis < 0 ? rank : 0;
        if (tac_dim_is_fixed(first.shape.dims[axis]))
            app_fail("axis %d of \"%s\" has a fixed size, so it cannot be time", axis, first.name);
        return axis;
    }
    int stated = s->model.info.time_axis;
    if (stated >= 0)
        return tac_dim_is_fixed(first.shape.dims[stated]) ? -1 : stated;
    for (int axis = rank - 1; axis >= (rank > 1); axis--)
        if (!tac_dim_is_fixed(first.shape.dims[axis]))
            return axis;
    return -1;
}

static bool has_sizes_from_data(const tac_graph *g)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    for (uint32_t id = 1; tac_graph_node(g, id, &node); id++)
        if (strcmp(node.op, "measure") == 0)
            return true;
    return false;
}

/* Binding the inputs' shapes would fix the time axis, so a stream is loaded without them. */
static bool load_as_stream(cli_session *s)
{
    if (s->time_axis_word)
        cli_model_load(&s->model, s->path, NULL, 0);
    else if (!cli_model_try_load(&s->model, s->path, NULL, 0, NULL))
        return false;
    s->time_axis = find_time_axis(s);
    bool is_stated = s->time_axis_word || s->model.info.time_axis >= 0;
    if (s->time_axis < 0 || is_stated || !has_sizes_from_data(s->model.graph))
        return s->time_axis >= 0;
    app_note("not streamed, since data decides some of the model's sizes; --time-axis tries it");
    return false;
}

void cli_session_load(cli_session *s, const cli_line *line, cli_missing missing,
                      int64_t default_block)
{
    if (s->block_word)
        s->block = app_integer("--block", s->block_word, 1, LARGEST_BLOCK);
    else if (s->time_axis_word)
        app_fail_usage("--time-axis needs --block");
    s->path = line->operands[0];
    s->files = cli_read_inputs(line->operands + 1, line->count - 1);
    s->setting_size = missing == CLI_REQUIRE_INPUTS ? LARGEST_SETTING : 0;

    double start = app_now_ns();
    s->streams = s->block && load_as_stream(s);
    if (!s->streams) {
        start = app_now_ns();
        bool needs_inputs = s->block && !s->model.file;
        cli_load_for_inputs(&s->model, s->path, &s->files, s->setting_size);
        if (needs_inputs)
            app_note("not streamed, since the model loads only with its input files; "
                     "--time-axis shows why");
    }
    s->load_ns = app_now_ns() - start;
    if (!s->streams && missing != CLI_REQUIRE_INPUTS)
        s->frozen = cli_find_frozen(&s->model, s->path, &s->files);
    if (default_block && !s->block && !s->files.count && s->model.info.time_axis >= 0) {
        s->time_axis = find_time_axis(s);
        s->streams = s->time_axis >= 0;
        s->block = s->streams ? default_block : 0;
    }

    s->input_count = tac_graph_port_count(s->model.graph, TAC_PORT_INPUT);
    s->output_count = tac_graph_port_count(s->model.graph, TAC_PORT_OUTPUT);
    s->arg_count = s->output_count + s->input_count;
    int64_t frames = s->block * 2 > MADE_UP_FRAMES ? s->block * 2 : MADE_UP_FRAMES;
    if (s->streams) {
        s->inputs = cli_make_inputs(&s->model, &s->files, CLI_MAKE_UP_SIGNALS, frames);
        s->length = s->inputs[0].shape.dims[s->time_axis];
    } else {
        s->inputs = cli_make_inputs(&s->model, &s->files, missing, MADE_UP_SIZE);
    }
}

/* The model with blocks for inputs: time is bounded, and every other size is fixed. */
static tac_graph *build_block_graph(const cli_session *s)
{
    const tac_graph *model = s->model.graph;
    tac_graph *g = tac_graph_new();
    tac_value *values = app_allocate(s->arg_count, sizeof *values);
    tac_value *inputs = values + s->output_count;

    tac_port_info port = TAC_INIT(tac_port_info);
    tac_graph_port(model, TAC_PORT_INPUT, 0, &port);
    tac_dim time = port.shape.dims[s->time_axis];
    tac_dim frames = tac_dim_new(g, "frames", TAC_UPTO(s->block));
    for (size_t i = 0; tac_graph_port(model, TAC_PORT_INPUT, i, &port); i++) {
        tac_shape shape = s->inputs[i].shape;
        for (int axis = 0; axis < shape.rank; axis++)
            if (port.shape.dims[axis] == time)
                shape.dims[axis] = frames;
        inputs[i] = tac_input(g, port.name, port.dtype, shape);
    }
    tac_call(g, model, inputs, s->input_count, values, s->output_count);
    for (size_t i = 0; tac_graph_port(model, TAC_PORT_OUTPUT, i, &port); i++)
        tac_output(port.name, values[i]);
    free(values);
    return g;
}

static tac_shape *shapes_of(const tac_tensor *tensors, size_t count)
{
    tac_shape *shapes = app_allocate(count, sizeof *shapes);
    for (size_t i = 0; i < count; i++)
        shapes[i] = tensors[i].shape;
    return shapes;
}

void cli_session_compile(cli_session *s, tac_compile_options options)
{
    tac_graph *blocks = s->streams ? build_block_graph(s) : NULL;
    options.streaming = s->streams;
    options.time_axis = s->streams ? s->time_axis : 0;
    tac_shape *shapes = shapes_of(s->inputs, s->input_count);

    tac_error error;
    double start = app_now_ns();
    s->ctx = cli_compile(blocks ? blocks : s->model.graph, &options);
    if (!s->streams && tac_reserve(s->ctx, shapes, s->input_count, &error) != TAC_OK)
        cli_fail(&error);
    s->compile_ns = app_now_ns() - start;

    free(shapes);
    tac_graph_free(blocks);
    s->args = app_allocate(s->arg_count, sizeof *s->args);
}

static void drop_context(cli_session *s)
{
    tac_context_free(s->ctx);
    cli_tensors_free(s->args, s->arg_count);
    s->ctx = NULL;
    s->args = NULL;
}

tac_status cli_session_run(cli_session *s, tac_compile_options options)
{
    for (tac_error failure = {0};;) {
        cli_session_compile(s, options);
        cli_session_next_call(s, 0);
        tac_status status = tac_execute(s->ctx, s->args, s->arg_count);
        if (!cli_model_raise_limit(&s->model, s->ctx, status, &failure))
            return status;
        drop_context(s);
        cli_load_for_inputs(&s->model, s->path, &s->files, s->setting_size);
    }
}

void cli_session_fit_limit(cli_session *s, tac_compile_options options)
{
    if (s->streams || s->frozen.what || s->model.size_limit_word ||
        !has_sizes_from_data(s->model.graph))
        return;
    tac_status status = cli_session_run(s, options);
    cli_require_ok(s->ctx, status);
    drop_context(s);
    if (s->model.size_limit)
        app_note("these inputs pass the default size limit, so this is with --size-limit %" PRId64,
                 s->model.size_limit);
}

tac_tensor cli_session_result(const cli_session *s, size_t position)
{
    tac_tensor result = s->args[position];
    result.shape = tac_result_shape(s->ctx, position);
    return result;
}

tac_stream_info cli_session_stream(const cli_session *s, size_t position)
{
    tac_stream_info info = TAC_INIT(tac_stream_info);
    if (tac_stream_query(s->ctx, position, &info) != TAC_OK)
        info.time_axis = -1;
    return info;
}

/* Returns whether the argument has new memory. */
static bool shape_argument(cli_session *s, size_t position, tac_shape shape)
{
    tac_tensor *arg = &s->args[position];
    if (arg->data && memcmp(arg->shape.dims, shape.dims, shape.rank * sizeof(tac_dim)) == 0)
        return false;
    free(arg->data);
    *arg = cli_tensor_new(tac_argument_dtype(s->ctx, position), shape);
    return true;
}

static void next_input(cli_session *s, size_t index, int64_t frames)
{
    size_t position = s->output_count + index;
    const tac_tensor *whole = &s->inputs[index];
    tac_tensor *arg = &s->args[position];
    int axis = cli_session_stream(s, position).time_axis;
    tac_shape shape = whole->shape;
    if (axis < 0) {
        if (shape_argument(s, position, shape))
            memcpy(arg->data, whole->data, cli_tensor_bytes(whole));
        return;
    }
    shape.dims[axis] = frames;
    shape_argument(s, position, shape);
    memset(arg->data, 0, cli_tensor_bytes(arg));
    cli_copy_frames(arg, whole, axis, -s->position);
}

void cli_session_next_call(cli_session *s, int64_t frames)
{
    for (size_t i = 0; i < s->input_count; i++)
        next_input(s, i, frames);
    s->position += frames;

    tac_shape *shapes = shapes_of(s->args, s->arg_count);
    cli_require_ok(s->ctx, tac_output_shapes(s->ctx, shapes + s->output_count, s->input_count,
                                             shapes, s->output_count));
    for (size_t i = 0; i < s->output_count; i++)
        shape_argument(s, i, shapes[i]);
    free(shapes);
}

void cli_session_next_block(cli_session *s)
{
    if (s->position + s->block > s->length)
        s->position = 0;
    cli_session_next_call(s, s->block);
}

void cli_session_protect(const cli_session *s, const char *output)
{
    app_protect_input(output, s->path);
    for (size_t i = 0; i < s->files.count; i++)
        app_protect_input(output, s->files.items[i].path);
}

void cli_session_free(cli_session *s)
{
    drop_context(s);
    cli_tensors_free(s->inputs, s->input_count);
    cli_frozen_free(&s->frozen);
    cli_input_files_free(&s->files);
    cli_model_free(&s->model);
}
