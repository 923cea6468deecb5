/* image_save_warps makes a folder for each case of test_warps.py, and names it "LAYOUT LINES FILTER
 * BORDER". In it are the graph and its plan as ONNX, and a call's arguments, outputs first. */
#include "app/npy.h"
#include "support/system.h"
#include "support/testing.h"

#include <stdlib.h>
#include <tactus/io.h>

enum { WIDTH = 62, HEIGHT = 46, MADE_WIDTH = 48, MADE_HEIGHT = 40, COUNT = 2, FILL = 114 };

static void require(bool good, const char *what)
{
    if (good)
        return;
    fprintf(stderr, "image_save_warps: %s\n", what);
    exit(1);
}

static void save_case(tac_pixel_layout layout, tac_dim lines, const tac_warp_options *options)
{
    /* The first enlarges a part of the image, and the second shows it several times over. */
    static const float squares[COUNT][3][3] = {
        {{1.4137F, 0.5219F, -31.713F}, {-0.4871F, 1.3309F, 4.377F}, {0.00213F, -0.00131F, 1}},
        {{-0.2713F, 0.1931F, 27.137F}, {0.1777F, 0.2971F, 6.911F}, {-0.00091F, 0.00171F, 1.1F}}};
    static uint8_t frame[HEIGHT * WIDTH * 3], made[COUNT * MADE_HEIGHT * MADE_WIDTH * 3];
    float matrices[COUNT * 9];
    for (int i = 0; i < COUNT * lines * 3; i++)
        matrices[i] = squares[i / 3 / lines][i / 3 % lines][i % 3];
    test_random random = {1};
    for (size_t i = 0; i < sizeof frame; i++)
        frame[i] = (uint8_t)random_between(&random, 16, 235);

    const tac_pixel_format format = {.size = sizeof format, .layout = layout};
    tac_graph *g = tac_graph_new();
    tac_value matrix = tac_input(g, "matrices", TAC_F32, TAC_SHAPE(TAC_UPTO(4), lines, 3));
    tac_value image = tac_image_input(g, "frame", WIDTH, HEIGHT, &format, TAC_PIXELS_RGB);
    tac_output("made",
               tac_image_to_u8(tac_image_warp(image, matrix, MADE_WIDTH, MADE_HEIGHT, options)));

    tac_tensor args[2 + TAC_MAX_PLANES] = {
        tac_tensor_wrap(made, TAC_U8, TAC_SHAPE(COUNT, MADE_HEIGHT, MADE_WIDTH, 3)),
        tac_tensor_wrap(matrices, TAC_F32, TAC_SHAPE(COUNT, lines, 3))};
    size_t count =
        2 + tac_image_wrap(args + 2, &(tac_pixels){WIDTH, HEIGHT, {frame}, {0}}, &format);
    tac_error error;
    tac_context *ctx = tac_compile(g, TAC_OPTIONS(tac_compile_options, .keep_plan = true), &error);
    require(ctx && tac_save(g, "graph.onnx", &error) == TAC_OK &&
                tac_save_plan(ctx, NULL, "plan.onnx", &error) == TAC_OK,
            error.message);
    require(tac_execute(ctx, args, count) == TAC_OK, "the call failed");
    for (size_t i = 0; i < count; i++) {
        char path[32];
        snprintf(path, sizeof path, "%d.npy", (int)i);
        FILE *file = fopen(path, "wb");
        require(file, path);
        npy_write(file, args[i]);
        require(fclose(file) == 0, path);
    }
    tac_context_free(ctx);
    tac_graph_free(g);
}

int main(void)
{
    static const char *const filters[] = {"linear", "nearest", "cubic"};
    static const char *const borders[] = {"constant", "edge", "reflect", "symmetric", "wrap"};
    for (int i = 0; i < 2 * 2 * 3 * 5; i++) {
        bool nv12 = i % 2;
        int lines = 2 + i / 2 % 2, filter = i / 4 % 3, border = i / 12;
        char name[64];
        snprintf(name, sizeof name, "%s %d %s %s", nv12 ? "nv12" : "rgb", lines, filters[filter],
                 borders[border]);
        require(make_folder(name) && enter_folder(name), name);
        save_case(nv12 ? TAC_PIXELS_NV12 : TAC_PIXELS_RGB, lines,
                  TAC_OPTIONS(tac_warp_options, .filter = (tac_resize_filter)filter,
                              .border = (tac_pad_mode)border, .fill = nv12 ? 0 : FILL / 255.0F));
        require(enter_folder(".."), name);
    }
    return 0;
}
