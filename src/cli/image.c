/* tactus image: a photo, a model and what follows it, as one graph. */
#include "app/output.h"
#include "cli/image_graph.h"
#include "cli/image_labels.h"
#include "cli/model.h"
#include "cli/tensors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TOP = 5 };

typedef struct job {
    char *size, *mean, *deviation, *top, *labels, *output, *resize, *fit;
    int bgr, full_size;

    const char *model_path;
    cli_model model;
    app_picture photo;
    image_recipe recipe;
    tac_dim width, height, top_count; /* 0 if not given. */
    image_shape input;
    tac_dtype input_dtype;
} job;

static int choose(const char *option, const char *word, const char *const *names, int fallback)
{
    for (int i = 0; word && names[i]; i++)
        if (strcmp(word, names[i]) == 0)
            return i;
    if (word)
        app_fail_usage("%s has no choice '%s'. See 'tactus image --help'.", option, word);
    return fallback;
}

/* One number for all three channels, or R,G,B. */
static void parse_levels(const char *option, char *text, float fallback, bool bgr, float *levels)
{
    int count = 0;
    for (; text && count < 3; count++)
        levels[count] = (float)app_number(option, strsep(&text, ","), -1e30, 1e30);
    if (text || count == 2)
        app_fail_usage("%s takes one number, or three as R,G,B.", option);
    for (int channel = count; channel < 3; channel++)
        levels[channel] = count ? levels[0] : fallback;
    if (bgr) {
        float red = levels[0];
        levels[0] = levels[2];
        levels[2] = red;
    }
}

static void parse_size(job *j)
{
    char *height = j->size, *width = strsep(&height, "xX");
    if (!height)
        app_fail_usage("--size takes WIDTHxHEIGHT, such as 320x240, not '%s'.", width);
    j->width = app_integer("--size", width, 1, APP_MOST_PIXELS);
    j->height = app_integer("--size", height, 1, APP_MOST_PIXELS);
    if (j->width * j->height > APP_MOST_PIXELS)
        app_fail_usage("--size is past the limit of %d pixels.", APP_MOST_PIXELS);
}

static void parse_options(job *j)
{
    static const char *const methods[] = {
        "opencv-linear",   "opencv-nearest", "opencv-cubic",   "opencv-area",
        "pillow-bilinear", "pillow-nearest", "pillow-bicubic", NULL};
    static const char *const fits[] = {"stretch", "crop", "letterbox", NULL};
    image_recipe *recipe = &j->recipe;
    recipe->method = (tac_image_method)choose("--resize", j->resize, methods, TAC_PILLOW_BILINEAR);
    recipe->fit = (image_fit)choose("--fit", j->fit, fits, IMAGE_STRETCH);
    recipe->bgr = j->bgr;
    recipe->normalize = j->mean || j->deviation;
    parse_levels("--mean", j->mean, 0, j->bgr, recipe->mean);
    parse_levels("--std", j->deviation, 1, j->bgr, recipe->deviation);
    for (int channel = 0; channel < 3; channel++)
        if (!isnormal(recipe->deviation[channel]))
            app_fail_usage("--std divides each pixel, so it cannot be 0.");
    if (j->size)
        parse_size(j);
    if (j->top)
        j->top_count = app_integer("--top", j->top, 1, INT32_MAX);
    if (j->output && !app_has_ending(j->output, ".npy") && !app_encoding_of(j->output))
        app_fail_usage("cannot tell what to write to %s. End it in .png, .jpg, .bmp or .npy.",
                       j->output);
}

static tac_dim settle_side(const job *j, tac_dim of_model, tac_dim asked, tac_dim of_photo)
{
    if (!tac_dim_is_fixed(of_model))
        return asked ? asked : of_photo;
    if (asked && asked != of_model)
        app_fail("%s has a fixed side of %" PRId64 " pixels where --size has %" PRId64
                 ". Leave --size out, or make it agree.",
                 j->model_path, of_model, asked);
    return of_model;
}

static void check_levels(const job *j)
{
    const float *mean = j->recipe.mean, *deviation = j->recipe.deviation;
    if (!cli_is_float(j->input_dtype) && j->recipe.normalize)
        app_fail_usage("%s takes 8-bit pixels as they are. Leave --mean and --std out.",
                       j->model_path);
    for (int channel = 1; j->input.channels == 1 && channel < 3; channel++)
        if (mean[channel] != mean[0] || deviation[channel] != deviation[0])
            app_fail_usage("%s takes a grey picture. Give --mean and --std one number each.",
                           j->model_path);
}

/* Loads the model, and again for one picture of a settled size if it leaves any size open. */
static void load_model(job *j)
{
    cli_model_load(&j->model, j->model_path, NULL, 0);
    const tac_graph *graph = j->model.graph;
    tac_port_info port = TAC_INIT(tac_port_info);
    if (tac_graph_port_count(graph, TAC_PORT_INPUT) != 1)
        app_fail("%s has %zu inputs, and a photo fills one. Give the others with --bind.",
                 j->model_path, tac_graph_port_count(graph, TAC_PORT_INPUT));
    tac_graph_port(graph, TAC_PORT_INPUT, 0, &port);
    j->input_dtype = port.dtype;
    char text[200];
    if (!image_input_shape(port.shape, &j->input) ||
        !(cli_is_float(port.dtype) || port.dtype == TAC_U8 || port.dtype == TAC_I8))
        app_fail(
            "%s takes %s, which is no picture: that is f32, f16, u8 or i8, NCHW or NHWC, with 1 or "
            "3 channels. Use 'tactus run'.",
            j->model_path, tac_describe(graph, port.dtype, port.shape, text, sizeof text));
    check_levels(j);

    bool turned = j->photo.orientation >= TAC_FLIP_DIAGONAL;
    const tac_pixels *frame = &j->photo.frame;
    j->input.width =
        settle_side(j, j->input.width, j->width, turned ? frame->height : frame->width);
    j->input.height =
        settle_side(j, j->input.height, j->height, turned ? frame->width : frame->height);
    tac_shape shape = image_tensor_shape(&j->input);
    if (memcmp(shape.dims, port.shape.dims, (size_t)shape.rank * sizeof(tac_dim)) == 0)
        return;

    char *name = app_format("%s", port.name);
    tac_input_binding binding = {name, TAC_BIND_SHAPE, tac_tensor_wrap(NULL, port.dtype, shape)};
    tac_error error;
    if (!cli_model_try_load(&j->model, j->model_path, &binding, 1, &error))
        app_fail("the model cannot take %" PRId64 "x%" PRId64 " pixels; try another --size. %s",
                 j->input.width, j->input.height, cli_explain(&error));
    free(name);
}

static void require_built(const tac_graph *g)
{
    tac_error error;
    if (tac_graph_error(g, &error) != TAC_OK)
        cli_fail(&error);
}

/* The model's first output, and the photo as an image. */
static tac_value build_model(tac_graph *g, const job *j, tac_value *photo)
{
    tac_pixel_layout layout = j->bgr && j->input.channels == 3 ? TAC_PIXELS_BGR : TAC_PIXELS_RGB;
    if (j->input.channels == 1 && j->photo.format.layout == TAC_PIXELS_GRAY)
        layout = TAC_PIXELS_GRAY;
    *photo = app_picture_input(g, &j->photo, layout);
    tac_value input = image_prepare(*photo, &j->recipe, &j->input, j->input_dtype);

    size_t count = tac_graph_port_count(j->model.graph, TAC_PORT_OUTPUT);
    if (count == 0)
        app_fail("%s has no output", j->model_path);
    tac_value *outputs = app_allocate(count, sizeof *outputs);
    tac_call(g, j->model.graph, &input, 1, outputs, count);
    tac_value first = outputs[0];
    free(outputs);
    require_built(g);
    return first;
}

/* How many classes a result scores, or 0 if it is not a vector. */
static tac_dim count_classes(tac_value result)
{
    tac_shape shape = tac_shape_of(result);
    tac_dim count = (tac_dim)app_element_count(shape);
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] == count)
            return count;
    return shape.rank == 0;
}

_Noreturn static void refuse_result(const job *j, tac_value result, const char *wanted)
{
    char text[200];
    tac_describe(result.graph, tac_dtype_of(result), tac_shape_of(result), text, sizeof text);
    app_fail("the first output of %s is %s, which is no %s. Save it with -o OUT.npy%s.",
             j->model_path, text, wanted,
             j->output ? "" : ", or a mask or picture with -o OUT.png");
}

static tac_value build_file(const job *j, tac_value result, tac_value photo)
{
    if (app_has_ending(j->output, ".npy"))
        return result;
    image_shape output;
    if (!image_output_shape(tac_shape_of(result), &j->input, &output))
        refuse_result(j, result, "picture or mask");
    return image_render(result, &output, &j->recipe, &j->input,
                        j->full_size ? photo : (tac_value){0});
}

static void write_file(const char *path, const tac_tensor *tensor)
{
    if (app_has_ending(path, ".npy"))
        npy_write(app_open_output(path), *tensor);
    else
        app_picture_write(path, tensor);
    app_commit_outputs();
}

static void print_classes(const tac_tensor *chances, const tac_tensor *indices,
                          const image_labels *labels)
{
    for (size_t i = 0; i < app_element_count(chances->shape); i++) {
        size_t index = (size_t)cli_element(indices, i);
        printf("%zu\t%.6f", index, cli_element(chances, i));
        if (labels->count)
            printf("\t%s", labels->names[index]);
        putchar('\n');
    }
}

/* Runs the graph on the photo, and returns its outputs. */
static tac_tensor *run(job *j, const tac_graph *g)
{
    tac_compile_options how = cli_compile_options(&j->model, CLI_OFFLINE);
    tac_context *ctx = cli_compile(g, &how);
    size_t count = tac_output_count(ctx);
    tac_tensor *args = app_allocate(count + 1, sizeof *args);
    for (size_t i = 0; i < count; i++)
        args[i] = cli_tensor_new(tac_argument_dtype(ctx, i), tac_argument_shape(ctx, i));
    tac_image_wrap(&args[count], &j->photo.frame, &j->photo.format);
    cli_execute(ctx, args, count + 1);
    tac_context_free(ctx);
    return args;
}

static void answer(job *j)
{
    tac_graph *g = tac_graph_new();
    tac_value photo, result = build_model(g, j, &photo);

    bool classify = j->top || j->labels || !j->output;
    image_labels labels = {0};
    if (classify) {
        tac_dim classes = count_classes(result), top = j->top ? j->top_count : DEFAULT_TOP;
        if (classes == 0)
            refuse_result(j, result, "list of classes");
        if (j->labels)
            labels = image_labels_read(j->labels, (size_t)classes);
        tac_ranked best = image_classify(result, top < classes ? top : classes);
        tac_output("chances", best.values);
        tac_output("classes", best.indices);
    }
    if (j->output)
        tac_output("file", build_file(j, result, photo));

    size_t count = tac_graph_port_count(g, TAC_PORT_OUTPUT);
    tac_tensor *outputs = run(j, g);
    if (j->output)
        write_file(j->output, &outputs[count - 1]);
    if (classify)
        print_classes(&outputs[0], &outputs[1], &labels);
    cli_tensors_free(outputs, count);
    image_labels_free(&labels);
    tac_graph_free(g);
}

int cli_image(int argc, const char **argv)
{
    job j = {0};
    struct poptOption options[] = {
        {"output", 'o', POPT_ARG_STRING, &j.output, 0,
         "write a picture (.png, .jpg, .bmp), or the first output (.npy)", "OUT"},
        {"size", 0, POPT_ARG_STRING, &j.size, 0,
         "the input's size, if the model leaves it open (default: the photo's)", "WxH"},
        {"mean", 0, POPT_ARG_STRING, &j.mean, 0, "subtract this from pixels of 0..1", "R,G,B"},
        {"std", 0, POPT_ARG_STRING, &j.deviation, 0, "then divide them by this", "R,G,B"},
        {"bgr", 0, POPT_ARG_NONE, &j.bgr, 0, "the model takes blue first", NULL},
        {"resize", 0, POPT_ARG_STRING, &j.resize, 0,
         "pillow-bilinear (the default), pillow-nearest, pillow-bicubic, opencv-linear, "
         "opencv-nearest, opencv-cubic or opencv-area",
         "METHOD"},
        {"fit", 0, POPT_ARG_STRING, &j.fit, 0, "stretch (the default), crop or letterbox", "HOW"},
        {"top", 0, POPT_ARG_STRING, &j.top, 0, "print the likeliest classes (default: 5)", "K"},
        {"labels", 0, POPT_ARG_STRING, &j.labels, 0, "their names, one on each line", "FILE"},
        {"full-size", 0, POPT_ARG_NONE, &j.full_size, 0, "give the picture the photo's size", NULL},
        cli_model_options(&j.model),
        POPT_TABLEEND};
    cli_line line;
    cli_parse(&line, argc, argv, (cli_syntax){"MODEL IMAGE", 2, 2, options});
    parse_options(&j);
    j.model_path = line.operands[0];
    const char *inputs[] = {j.model_path, line.operands[1], j.labels};
    for (size_t i = 0; j.output && i < 3 && inputs[i]; i++)
        app_protect_input(j.output, inputs[i]);

    j.photo = app_picture_read(line.operands[1]);
    load_model(&j);
    answer(&j);

    app_picture_free(&j.photo);
    cli_model_free(&j.model);
    cli_line_free(&line);
    return 0;
}
