/* image_convert FROM TO WIDTH HEIGHT [WORK] converts the file `in` to the file `out`, for
 * test_pixels.py, and saves the graph and its plan as ONNX. Layouts are given by their numbers. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>
#include <tactus/tactus.h>

static void require(bool good, const char *what)
{
    if (good)
        return;
    fprintf(stderr, "image_convert: %s\n", what);
    exit(1);
}

static tac_value work_on(tac_value image, const char *work)
{
    static const float matrix[3][4] = {
        {1.7F, -0.5F, -0.2F, 0.02F}, {-0.3F, 1.6F, -0.3F, 0}, {0.1F, -0.9F, 1.8F, -0.05F}};
    uint8_t table[256][3];
    for (int i = 0; i < 256 * 3; i++)
        table[i / 3][i % 3] = (uint8_t)(i * 37);
    tac_graph *g = image.graph;
    if (strcmp(work, "transform") == 0)
        return tac_image_transform(
            image, tac_constant(g, tac_tensor_wrap(matrix, TAC_F32, TAC_SHAPE(3, 4))));
    if (strcmp(work, "look_up") == 0)
        return tac_image_look_up(
            image, tac_constant(g, tac_tensor_wrap(table, TAC_U8, TAC_SHAPE(256, 3))));
    return strcmp(work, "resize") == 0 ? tac_image_resize(image, 40, 36, TAC_OPENCV_LINEAR) : image;
}

int main(int argc, char **argv)
{
    static uint8_t in[1 << 16], out[1 << 16];
    require(argc >= 5, "too few arguments");
    long numbers[4];
    for (int i = 0; i < 4; i++)
        numbers[i] = strtol(argv[i + 1], NULL, 10);
    const tac_pixel_format from = {sizeof from, .layout = (tac_pixel_layout)numbers[0]};
    const tac_pixel_format to = {sizeof to, .layout = (tac_pixel_layout)numbers[1]};
    FILE *file = fopen("in", "rb");
    require(file && fread(in, 1, sizeof in, file) > 0 && fclose(file) == 0, "cannot read");

    tac_graph *g = tac_graph_new();
    tac_value image = tac_image_input(g, "in", numbers[2], numbers[3], &from, TAC_PIXELS_RGB);
    image = work_on(image, argc > 5 ? argv[5] : "");
    tac_image_output("out", image, TAC_PIXELS_RGB, &to);
    tac_error error;
    tac_context *ctx = tac_compile(g, TAC_OPTIONS(tac_compile_options, .keep_plan = true), &error);
    require(ctx && tac_save(g, "graph.onnx", &error) == TAC_OK &&
                tac_save_plan(ctx, NULL, "plan.onnx", &error) == TAC_OK,
            error.message);

    tac_tensor args[2 * TAC_MAX_PLANES];
    tac_pixels made = {tac_dim_of(image, 1), tac_dim_of(image, 0), {out}, {0}};
    size_t count = tac_image_wrap(args, &made, &to);
    count += tac_image_wrap(args + count, &(tac_pixels){numbers[2], numbers[3], {in}, {0}}, &from);
    require(tac_execute(ctx, args, count) == TAC_OK, "the call failed");
    file = fopen("out", "wb");
    require(file && fwrite(out, sizeof out, 1, file) == 1 && fclose(file) == 0, "cannot write");
    tac_context_free(ctx);
    tac_graph_free(g);
    return 0;
}
