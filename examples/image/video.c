/* Blurs the background of a video, with MediaPipe's selfie segmentation. One call takes a camera's
 * NV12 frame to an encoder's, and makes no other image of that size. */
#include "app/messages.h"
#include "app/output.h"
#include "app/system/system.h"
#include "app/words.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>
#include <tactus/tactus.h>

enum { SIDE = 256, LONGEST_SIDE = 16384, PLANES = 2 };

static tac_value blur_background(tac_value frame, const tac_graph *model)
{
    tac_dim width = tac_dim_of(frame, 1), height = tac_dim_of(frame, 0);
    tac_value small = tac_image_resize(frame, SIDE, SIDE, TAC_OPENCV_LINEAR);
    tac_value input = tac_unsqueeze(small, TAC_AXES(0)), person;
    tac_call(frame.graph, model, &input, 1, &person, 1);

    /* Softening the mask costs next to nothing while it is small. */
    person = tac_reshape(person, TAC_SHAPE(SIDE, SIDE, 1));
    person = tac_image_gaussian_blur(person, 3, 3, 0, TAC_PAD_EDGE, 0);
    person = tac_image_resize(person, width, height, TAC_OPENCV_LINEAR);
    return tac_image_blend(frame, tac_image_box_blur(frame, 25, 25, TAC_PAD_REFLECT, 0), person);
}

static tac_context *compile(const char *model_path, const tac_pixels *size,
                            const tac_pixel_format *format)
{
    tac_error error;
    tac_model *model = tac_load(model_path, NULL, &error);
    if (!model)
        app_fail("%s", error.message);
    tac_graph *g = tac_graph_new();
    tac_value frame = tac_image_input(g, "in", size->width, size->height, format, TAC_PIXELS_RGB);
    tac_image_output("out", blur_background(frame, tac_model_graph(model)), TAC_PIXELS_RGB, format);
    tac_context *ctx = tac_compile(g, NULL, &error);
    tac_graph_free(g);
    tac_model_free(model);
    if (!ctx)
        app_fail("%s", error.message);
    return ctx;
}

/* False at the end of the video. */
static bool read_frame(int from, char *frame, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        int64_t got = app_read(from, frame + done, bytes - done);
        if (got < 0)
            app_fail("cannot read the video: %s", strerror(errno));
        if (got == 0 && done > 0)
            app_fail("the video ends within a frame. Is it NV12 of that width and height?");
        if (got == 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

static void blur_frames(const char *model_path, tac_pixels frame, int from, FILE *to)
{
    /* Raw frames do not say their matrix. This is what players assume. */
    const tac_pixel_format format = {.size = sizeof format,
                                     .layout = TAC_PIXELS_NV12,
                                     .matrix = frame.height > 576 ? TAC_YUV_BT709 : TAC_YUV_BT601};
    tac_context *ctx = compile(model_path, &frame, &format);
    int64_t pairs = (frame.width + 1) / 2 * ((frame.height + 1) / 2);
    size_t bytes = (size_t)(frame.width * frame.height + 2 * pairs);
    char *out = app_allocate(bytes, 1), *in = app_allocate(bytes, 1);
    tac_tensor args[2 * PLANES];
    frame.planes[0] = out;
    tac_image_wrap(args, &frame, &format);
    frame.planes[0] = in;
    tac_image_wrap(args + PLANES, &frame, &format);

    while (read_frame(from, in, bytes) && !ferror(to)) {
        /* This is the only call that a camera's callback would make. */
        if (tac_execute(ctx, args, 2 * PLANES) != TAC_OK) {
            tac_error error;
            tac_context_error(ctx, &error);
            app_fail("%s", error.message);
        }
        fwrite(out, 1, bytes, to);
    }
    tac_context_free(ctx);
    free(in);
    free(out);
}

int main(int argc, char **argv)
{
    if (argc != 6) {
        bool asked = argc == 2 && strcmp(argv[1], "--help") == 0;
        fputs("Usage: image_video MODEL WIDTH HEIGHT IN OUT\n"
              "IN and OUT are raw NV12 frames; - is standard input or output.\n",
              asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    app_watch_signals();
    tac_pixels frame = {.width = app_integer("WIDTH", argv[2], 1, LONGEST_SIDE),
                        .height = app_integer("HEIGHT", argv[3], 1, LONGEST_SIDE)};
    app_protect_input(argv[5], argv[1]);
    app_protect_input(argv[5], argv[4]);
    int from = app_open_input(argv[4]);
    if (from < 0)
        app_fail("cannot read \"%s\": %s", argv[4], strerror(errno));
    blur_frames(argv[1], frame, from, app_open_output(argv[5]));
    app_commit_outputs();
    app_close(from);
    return 0;
}
