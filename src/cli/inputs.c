#include "cli/inputs.h"
#include "cli/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MADE_UP_ELEMENTS = 1 << 22 };

/* Both a name and a path may hold '=', so the files that exist decide where the name ends. */
static const char *find_separator(const char *operand)
{
    if (app_kind_of(operand) != APP_ABSENT)
        return NULL;
    for (const char *sign = strchr(operand, '='); sign; sign = strchr(sign + 1, '='))
        if (app_kind_of(sign + 1) != APP_ABSENT)
            return sign;
    return strchr(operand, '=');
}

cli_input_files cli_read_inputs(const char *const *operands, size_t count)
{
    cli_input_files files = {app_allocate(count, sizeof *files.items), count};
    for (size_t i = 0; i < count; i++) {
        cli_input_file *file = &files.items[i];
        const char *sign = find_separator(operands[i]);
        file->name = sign ? app_format("%.*s", (int)(sign - operands[i]), operands[i]) : NULL;
        file->path = sign ? sign + 1 : operands[i];
        file->array = cli_read_npy(file->path);
    }
    return files;
}

void cli_input_files_free(cli_input_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        free(files->items[i].name);
        free(files->items[i].array.tensor.data);
    }
    free(files->items);
}

/* Freezing a signal or a picture would have the reference evaluator run the network. */
void cli_load_for_inputs(cli_model *model, const char *path, const cli_input_files *files,
                         size_t setting_size)
{
    tac_input_binding *bindings = app_allocate(files->count, sizeof *bindings);
    for (size_t i = 0; i < files->count; i++) {
        const cli_input_file *file = &files->items[i];
        size_t count = app_element_count(file->array.tensor.shape);
        tac_bind how = setting_size && count <= setting_size ? TAC_BIND_AS_NEEDED : TAC_BIND_SHAPE;
        bindings[i] = (tac_input_binding){file->name, how, file->array.tensor};
    }
    if (!cli_model_try_load(model, path, bindings, files->count, NULL)) {
        for (size_t i = 0; i < files->count; i++)
            bindings[i].how = TAC_BIND_AS_NEEDED;
        cli_model_load(model, path, bindings, files->count);
    }
    free(bindings);
}

static const char *input_name(const tac_model_info *info, const cli_input_files *files, size_t i)
{
    const cli_input_file *file = &files->items[i];
    if (!file->name && i >= info->input_count)
        app_fail_usage("%s is one input too many: the model has %zu", file->path,
                       info->input_count);
    for (size_t k = 0; k < info->input_count; k++)
        if (file->name ? strcmp(file->name, info->input_names[k]) == 0 : k == i)
            return info->input_names[k];
    app_fail("the model has no input \"%s\". 'tactus inspect' lists its inputs.", file->name);
}

static cli_input_file *find_file(const tac_model_info *info, const cli_input_files *files,
                                 const char *name)
{
    cli_input_file *found = NULL;
    for (size_t i = 0; i < files->count; i++) {
        if (strcmp(input_name(info, files, i), name) != 0)
            continue;
        if (found)
            app_fail_usage("both %s and %s are given for the input \"%s\"", found->path,
                           files->items[i].path, name);
        found = &files->items[i];
    }
    return found;
}

static bool is_argument(const tac_graph *g, const char *name)
{
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; tac_graph_port(g, TAC_PORT_INPUT, i, &port); i++)
        if (strcmp(port.name, name) == 0)
            return true;
    return false;
}

cli_frozen cli_find_frozen(cli_model *model, const char *path, const cli_input_files *files)
{
    tac_error error;
    if (files->count == 0 || cli_model_loads_unaided(model, path, &error))
        return (cli_frozen){0};

    cli_frozen frozen = {.inputs = (const char **)app_allocate(files->count, sizeof(char *))};
    char *names = app_format("%s", "");
    for (size_t i = 0; i < files->count; i++) {
        const char *name = input_name(&model->info, files, i);
        if (is_argument(model->graph, name))
            continue;
        char *longer =
            app_format("%s%s\"%s\"", names, *names ? ", " : "", cli_printable(name).text);
        free(names);
        names = longer;
        frozen.inputs[frozen.input_count++] = name;
    }
    frozen.what = app_format("the model loads only with %s%s frozen as the files have %s, so a "
                             "call can give no other. Without the files: %s",
                             *names ? "the value of " : "its sizes", names,
                             frozen.input_count == 1 ? "it" : "them", cli_explain(&error));
    free(names);
    return frozen;
}

void cli_frozen_free(cli_frozen *frozen)
{
    free(frozen->what);
    free((void *)frozen->inputs);
}

static bool holds_exactly(tac_dtype dtype, double value)
{
    double range = ldexp(1, 8 * (int)tac_dtype_size(dtype));
    if (cli_is_float(dtype))
        return fabs(value) <= (dtype == TAC_F16 ? 0x1p11 : 0x1p24);
    if (dtype == TAC_BOOL)
        return value == 0 || value == 1;
    if (dtype == TAC_I8 || dtype == TAC_I16 || dtype == TAC_I32)
        return value >= -range / 2 && value < range / 2;
    return value >= 0 && value < fmin(range, 0x1p53);
}

/* float64 and int64 are what NumPy makes unless told otherwise, so they stand for other types. */
static bool may_convert(const npy_array *array, tac_dtype dtype)
{
    if (array->was_f64)
        return cli_is_float(dtype);
    if (array->tensor.dtype != TAC_I64)
        return false;
    for (size_t i = 0, count = app_element_count(array->tensor.shape); i < count; i++)
        if (!holds_exactly(dtype, cli_element(&array->tensor, i)))
            return false;
    return true;
}

static bool shape_fits(tac_shape given, tac_shape wanted)
{
    for (int axis = 0; axis < wanted.rank; axis++)
        if (tac_dim_is_fixed(wanted.dims[axis]) && wanted.dims[axis] != given.dims[axis])
            return false;
    return given.rank == wanted.rank;
}

static tac_tensor take_file(const tac_graph *g, const tac_port_info *port, cli_input_file *file)
{
    tac_tensor given = file->array.tensor;
    bool converts = given.dtype != port->dtype;
    if (!shape_fits(given.shape, port->shape) ||
        (converts && !may_convert(&file->array, port->dtype))) {
        char wanted[256], got[256];
        app_fail("the input \"%s\" needs %s, but %s holds %s", port->name,
                 tac_describe(g, port->dtype, port->shape, wanted, sizeof wanted), file->path,
                 tac_describe(NULL, given.dtype, given.shape, got, sizeof got));
    }
    if (converts || file->array.was_f64)
        app_note("%s holds %s; converted to %s for the input \"%s\"", file->path,
                 file->array.was_f64 ? "float64" : "int64", tac_dtype_name(port->dtype),
                 port->name);
    if (!converts) {
        file->array.tensor.data = NULL;
        return given;
    }
    tac_tensor converted = cli_tensor_new(port->dtype, given.shape);
    for (size_t i = 0, count = app_element_count(given.shape); i < count; i++)
        cli_set_element(&converted, i, cli_element(&given, i));
    return converted;
}

static const tac_knob *find_knob(const tac_model_info *info, const char *name)
{
    for (size_t i = 0; i < info->knob_count; i++)
        if (strcmp(info->knobs[i].name, name) == 0)
            return &info->knobs[i];
    return NULL;
}

/* The size of a flexible `dim`: that of a given input which shares it, or else a guess. */
static int64_t choose_size(const tac_graph *g, const tac_tensor *inputs, tac_dim dim, int64_t size)
{
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; tac_graph_port(g, TAC_PORT_INPUT, i, &port); i++) {
        for (int axis = 0; axis < port.shape.rank; axis++) {
            if (port.shape.dims[axis] != dim)
                continue;
            if (inputs[i].data)
                return inputs[i].shape.dims[axis];
            if (axis == 0 && port.shape.rank > 1)
                size = 1;
        }
    }
    int64_t least, greatest;
    tac_dim_range(g, dim, &least, &greatest);
    return size < least ? least : size > greatest ? greatest : size;
}

/* Returns the most elements in an input that is still to be made. */
static size_t choose_shapes(const tac_graph *g, const tac_tensor *inputs, int64_t size,
                            tac_shape *shapes)
{
    size_t most = 0;
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; tac_graph_port(g, TAC_PORT_INPUT, i, &port); i++) {
        shapes[i] = inputs[i].data ? inputs[i].shape : port.shape;
        for (int axis = 0; axis < shapes[i].rank; axis++)
            if (!tac_dim_is_fixed(shapes[i].dims[axis]))
                shapes[i].dims[axis] = choose_size(g, inputs, shapes[i].dims[axis], size);
        if (!inputs[i].data && app_element_count(shapes[i]) > most)
            most = app_element_count(shapes[i]);
    }
    return most;
}

static bool gives_outputs(const tac_graph *g, const tac_shape *inputs, size_t input_count)
{
    size_t count = tac_graph_port_count(g, TAC_PORT_OUTPUT);
    tac_shape *outputs = app_allocate(count, sizeof *outputs);
    bool gives = tac_evaluate_shapes(g, inputs, input_count, outputs, count, NULL) == TAC_OK;
    for (size_t i = 0; gives && i < count; i++)
        gives = app_element_count(outputs[i]) > 0;
    free(outputs);
    return gives;
}

/* Unpadded convolutions need more input than their span, so the sizes grow until it is enough. */
static tac_shape *make_up_shapes(const tac_graph *g, const tac_tensor *inputs, size_t count,
                                 int64_t size)
{
    tac_shape *shapes = app_allocate(count, sizeof *shapes);
    for (int64_t trial = size; trial <= MOST_MADE_UP_ELEMENTS; trial *= 2)
        if (choose_shapes(g, inputs, trial, shapes) <= MOST_MADE_UP_ELEMENTS &&
            gives_outputs(g, shapes, count))
            return shapes;
    choose_shapes(g, inputs, size, shapes);
    return shapes;
}

/* From 0 to 1, by the formula of POSIX's drand48, so that it is the same on every system. */
static double next_random(uint64_t *state)
{
    *state = (*state * 0x5deece66d + 11) & 0xffffffffffff;
    return (double)*state * 0x1p-48;
}

/* Floats from 0 to 1 suit sound, pixels and logarithms alike; 0 and 1 are safe as indices. */
static tac_tensor make_up(tac_dtype dtype, tac_shape shape, uint64_t *seed)
{
    tac_tensor tensor = cli_tensor_new(dtype, shape);
    for (size_t i = 0, count = app_element_count(shape); i < count; i++) {
        double value = next_random(seed);
        if (!cli_is_float(dtype))
            value = floor(value * (dtype == TAC_U8 ? 256 : 2));
        cli_set_element(&tensor, i, value);
    }
    return tensor;
}

static void make_up_the_rest(const tac_graph *g, tac_tensor *inputs, size_t count, int64_t size,
                             bool notes)
{
    uint64_t seed = 0x300020001;
    tac_shape *shapes = make_up_shapes(g, inputs, count, size);
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; i < count && tac_graph_port(g, TAC_PORT_INPUT, i, &port); i++) {
        if (inputs[i].data)
            continue;
        inputs[i] = make_up(port.dtype, shapes[i], &seed);
        char text[256];
        if (notes &&
            memcmp(port.shape.dims, shapes[i].dims, port.shape.rank * sizeof(tac_dim)) != 0)
            app_note("made up %s for \"%s\"; a file or --dim sets its size",
                     tac_describe(NULL, port.dtype, shapes[i], text, sizeof text), port.name);
    }
    free(shapes);
}

tac_tensor *cli_make_inputs(const cli_model *model, cli_input_files *files, cli_missing missing,
                            int64_t size)
{
    const tac_graph *g = model->graph;
    size_t count = tac_graph_port_count(g, TAC_PORT_INPUT), lacking = 0;
    tac_tensor *inputs = app_allocate(count, sizeof *inputs);

    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; tac_graph_port(g, TAC_PORT_INPUT, i, &port); i++) {
        cli_input_file *file = find_file(&model->info, files, port.name);
        const tac_knob *knob = find_knob(&model->info, port.name);
        char text[256];
        if (file) {
            inputs[i] = take_file(g, &port, file);
        } else if (knob) {
            inputs[i] = cli_tensor_new(port.dtype, port.shape);
            cli_set_element(&inputs[i], 0, knob->initial);
        } else if (missing == CLI_REQUIRE_INPUTS) {
            app_fail_usage("no file is given for the input \"%s\", %s", port.name,
                           tac_describe(g, port.dtype, port.shape, text, sizeof text));
        } else {
            lacking++;
        }
    }
    if (lacking)
        make_up_the_rest(g, inputs, count, size, missing == CLI_MAKE_UP_INPUTS);
    return inputs;
}
