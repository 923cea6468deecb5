/* image_save_filters FILTER WIDTH HEIGHT SIGMA BORDER FILL runs a filter for test_filters.py, with
 * flexible sizes. x.npy holds an image, and y.npy gets it filtered as it is; levels.npy gets what
 * comes of its levels, if it is bytes. The graph and its plan are written as ONNX. */
#include "app/npy.h"

#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>
#include <tactus/tactus.h>

static void require(bool good, const char *what)
{
    if (good)
        return;
    fprintf(stderr, "image_save_filters: %s\n", what);
    exit(1);
}

static tac_value filtered(tac_value x, char **words, float unit)
{
    int64_t width = strtol(words[1], NULL, 10), height = strtol(words[2], NULL, 10);
    tac_pad_mode border = (tac_pad_mode)strtol(words[4], NULL, 10);
    float fill = strtof(words[5], NULL) * unit;
    if (strcmp(words[0], "gaussian") == 0)
        return tac_image_gaussian_blur(x, width, height, strtod(words[3], NULL), border, fill);
    if (strcmp(words[0], "box") == 0)
        return tac_image_box_blur(x, width, height, border, fill);
    if (strcmp(words[0], "erode") == 0)
        return tac_image_erode(x, width, height, border, fill);
    if (strcmp(words[0], "dilate") == 0)
        return tac_image_dilate(x, width, height, border, fill);
    /* A chain, which a large image takes by strips. */
    x = tac_image_dilate(tac_image_erode(x, width, height, border, fill), width, height, border,
                         fill);
    return tac_image_orient(tac_image_resize(x, tac_dim_of(x, 1), 130, TAC_OPENCV_LINEAR),
                            TAC_TURN_HALF);
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"y.npy", "levels.npy"};
    npy_array x;
    FILE *file = argc == 7 ? fopen("x.npy", "rb") : NULL;
    require(file && !npy_read(file, &x) && fclose(file) == 0, "it needs six words and x.npy");

    const tac_dim *dims = x.tensor.shape.dims;
    tac_graph *g = tac_graph_new();
    tac_value image =
        tac_input(g, "x", x.tensor.dtype, TAC_SHAPE(TAC_UPTO(dims[0]), TAC_UPTO(dims[1]), dims[2]));
    tac_output("y", filtered(image, argv + 1, 1));
    if (x.tensor.dtype == TAC_U8) {
        tac_value wide = tac_cast(image, TAC_F32);
        tac_value levels = tac_mul(wide, tac_scalar(wide, 1 / 255.0));
        tac_output("levels", tac_image_to_u8(filtered(levels, argv + 1, 1 / 255.0F)));
    }
    tac_error error;
    tac_context *ctx = tac_compile(g, TAC_OPTIONS(tac_compile_options, .keep_plan = true), &error);
    require(ctx && tac_save(g, "graph.onnx", &error) == TAC_OK &&
                tac_save_plan(ctx, NULL, "plan.onnx", &error) == TAC_OK,
            error.message);

    size_t count = x.tensor.dtype == TAC_U8 ? 2 : 1;
    tac_shape shapes[2];
    tac_tensor args[3];
    tac_output_shapes(ctx, &x.tensor.shape, 1, shapes, count);
    for (size_t i = 0; i < count; i++) {
        args[i] = tac_tensor_wrap(NULL, x.tensor.dtype, shapes[i]);
        args[i].data = calloc((size_t)(shapes[i].dims[0] * dims[1] * dims[2]), 4);
    }
    args[count] = x.tensor;
    require(tac_execute(ctx, args, count + 1) == TAC_OK, "the call failed");
    for (size_t i = 0; i < count; i++) {
        file = fopen(names[i], "wb");
        require(file, names[i]);
        npy_write(file, args[i]);
        require(fclose(file) == 0, names[i]);
        free(args[i].data);
    }
    free(x.tensor.data);
    tac_context_free(ctx);
    tac_graph_free(g);
    return 0;
}
