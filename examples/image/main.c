/* Runs one of the image demos: files in and out, and one graph between them. */
#include "app/messages.h"
#include "app/output.h"
#include "app/picture.h"
#include "app/words.h"
#include "demos.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>

enum { MOST_OUTPUTS = 4, MOST_MODELS = 2 };

static const struct demo {
    const char *name;
    demo_fn *build;
    int model_count;
} demos[] = {{"crop", demo_crop, 0},
             {"threshold", demo_threshold, 0},
             {"faces", demo_faces, 1},
             {"blur", demo_blur, 1},
             {"portraits", demo_portraits, 2}};

static int usage(FILE *to)
{
    fputs(
        "Usage: image_demo crop PHOTO OUT         the middle 640 x 640 pixels\n"
        "       image_demo threshold PHOTO OUT    white where brighter than the mean\n"
        "       image_demo top K LOGIT...         softmax, and its K greatest\n"
        "       image_demo faces MODEL PHOTO OUT  boxes around faces, by UltraFace\n"
        "       image_demo blur MODEL PHOTO OUT   a blurred background, by selfie segmentation\n"
        "       image_demo portraits DETECTOR MODEL PHOTO OUT\n"
        "                                         each face that YuNet finds, upright and cut out\n"
        "OUT ends in .png, .jpg or .bmp.\n",
        to);
    return to == stdout ? 0 : 2;
}

/* Runs a graph of one input, and frees it. Returns how many outputs it put in `args`. */
static size_t run(tac_graph *g, tac_tensor input, tac_tensor args[MOST_OUTPUTS + 1])
{
    tac_error error;
    tac_context *ctx = tac_compile(g, NULL, &error);
    tac_graph_free(g);
    if (!ctx)
        app_fail("%s", error.message);

    size_t count = tac_output_count(ctx);
    tac_shape greatest[MOST_OUTPUTS];
    tac_output_shapes(ctx, &input.shape, 1, greatest, count);
    for (size_t i = 0; i < count; i++) {
        args[i] = tac_tensor_wrap(NULL, tac_argument_dtype(ctx, i), greatest[i]);
        size_t bytes = tac_dtype_size(args[i].dtype);
        for (int axis = 0; axis < args[i].shape.rank; axis++)
            bytes *= (size_t)args[i].shape.dims[axis];
        args[i].data = app_allocate(bytes, 1);
    }
    args[count] = input;

    /* This is the only call that a camera's callback would make. */
    if (tac_execute(ctx, args, count + 1) != TAC_OK) {
        tac_context_error(ctx, &error);
        app_fail("%s", error.message);
    }
    for (size_t i = 0; i < count; i++)
        args[i].shape = tac_result_shape(ctx, i);
    tac_context_free(ctx);
    return count;
}

static void free_outputs(tac_tensor *outputs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(outputs[i].data);
}

static void print_faces(const tac_tensor *outputs)
{
    const float *box = outputs[1].data, *scores = outputs[2].data;
    for (int32_t i = 0; i < *(const int32_t *)outputs[0].data; i++, box += 4)
        printf("face from %.0f,%.0f to %.0f,%.0f, score %.3f\n", box[0], box[1], box[2], box[3],
               scores[i]);
}

static void print_boxes(const tac_tensor *boxes)
{
    const float *box = boxes->data;
    for (tac_dim i = 0; i < boxes->shape.dims[0]; i++, box += 4)
        printf("face from %.0f,%.0f to %.0f,%.0f\n", box[0], box[1], box[2], box[3]);
}

static int show_photo(const struct demo *demo, char **model_paths, const char *in, const char *out)
{
    if (!app_encoding_of(out))
        return usage(stderr);
    app_protect_input(out, in);

    app_picture photo = app_picture_read(in);
    tac_model *models[MOST_MODELS] = {0};
    const tac_graph *graphs[MOST_MODELS] = {0};
    for (int i = 0; i < demo->model_count; i++) {
        tac_error error;
        models[i] = tac_load(model_paths[i], NULL, &error);
        if (!models[i])
            app_fail("%s", error.message);
        graphs[i] = tac_model_graph(models[i]);
    }

    tac_graph *g = tac_graph_new();
    tac_value image = app_picture_input(g, &photo, TAC_PIXELS_RGB);
    tac_output("picture", tac_image_to_u8(demo->build(image, graphs)));

    tac_tensor pixels, outputs[MOST_OUTPUTS + 1];
    tac_image_wrap(&pixels, &photo.frame, &photo.format);
    size_t count = run(g, pixels, outputs);
    app_picture_write(out, &outputs[count - 1]);
    app_commit_outputs();
    if (demo->build == demo_faces)
        print_faces(outputs);
    if (demo->build == demo_portraits)
        print_boxes(outputs);

    free_outputs(outputs, count);
    for (int i = 0; i < MOST_MODELS; i++)
        tac_model_free(models[i]);
    app_picture_free(&photo);
    return 0;
}

static int show_top(const char *k, char **words, int count)
{
    float *logits = app_allocate((size_t)count, sizeof *logits);
    for (int i = 0; i < count; i++)
        logits[i] = (float)app_number("LOGIT", words[i], -INFINITY, INFINITY);

    tac_graph *g = tac_graph_new();
    demo_top(tac_input(g, "logits", TAC_F32, TAC_SHAPE(count)), app_integer("K", k, 1, count));
    tac_tensor outputs[MOST_OUTPUTS + 1] = {0};
    size_t output_count = run(g, tac_tensor_wrap(logits, TAC_F32, TAC_SHAPE(count)), outputs);
    for (tac_dim i = 0; i < outputs[0].shape.dims[0]; i++)
        printf("%d\t%.6f\n", ((int32_t *)outputs[1].data)[i], ((float *)outputs[0].data)[i]);
    free_outputs(outputs, output_count);
    free(logits);
    return 0;
}

int main(int argc, char **argv)
{
    app_watch_signals();
    if (argc > 3 && strcmp(argv[1], "top") == 0)
        return show_top(argv[2], argv + 3, argc - 3);
    for (size_t i = 0; i < sizeof demos / sizeof *demos; i++)
        if (argc == 4 + demos[i].model_count && strcmp(argv[1], demos[i].name) == 0)
            return show_photo(&demos[i], argv + 2, argv[argc - 2], argv[argc - 1]);
    return usage(argc == 2 && strcmp(argv[1], "--help") == 0 ? stdout : stderr);
}
