#include "special.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const tac_value none;

static void nothing(tac_graph *g)
{
    (void)g;
}

static void names(tac_graph *g)
{
    static char longest[70000];
    for (size_t i = 0; i + 1 < sizeof longest; i++)
        longest[i] = (char)(1 + i % 255);
    const char *const texts[] = {"\"); exit(1); //",
                                 "back\\slash\\",
                                 "?\?/?\?=?\?)",
                                 "*/ /* %s%n",
                                 "line\nfeed\r",
                                 "\377\300\0011",
                                 "caf\303\251",
                                 "",
                                 longest};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        tac_graph_set_label(g, texts[i]);
        tac_dim size = tac_dim_new(g, texts[i], TAC_UPTO(40));
        tac_value x = tac_input(g, texts[i], TAC_F32, TAC_SHAPE(size));
        tac_dim_require(g, 2, size, texts[i]);
        tac_value sum = tac_state(texts[i], tac_scalar(x, 1));
        tac_state_update(sum, tac_add(sum, tac_reduce_sum(x, TAC_ALL_AXES, TAC_DROP_AXES)));
        tac_output(texts[i], tac_mul(x, sum));
        tac_graph_set_knob(g, (tac_knob){texts[i], 0, 1, 0.1F});
        tac_graph_set_time_axis(g, texts[i], 0);
    }
}

/* Each byte follows each other, and the floats among them hold NaNs with payloads. */
static void bits(tac_graph *g)
{
    static uint16_t pairs[1 << 16];
    for (size_t i = 0; i < 1 << 16; i++)
        pairs[i] = (uint16_t)i;
    for (int dtype = TAC_F32; dtype <= TAC_F64; dtype++) {
        size_t bytes = dtype == TAC_F32 || dtype == TAC_F16 ? sizeof pairs : 24;
        tac_dim count = (tac_dim)(bytes / tac_dtype_size((tac_dtype)dtype)) - 1;
        tac_tensor data = tac_tensor_wrap(pairs, (tac_dtype)dtype, TAC_SHAPE(count));
        tac_output(tac_dtype_name((tac_dtype)dtype), tac_constant(g, data));
    }
    tac_output("empty", tac_constant(g, tac_tensor_wrap(NULL, TAC_F32, TAC_SHAPE(2, 0))));
}

static void whole_rows(tac_graph *g)
{
    static unsigned char bytes[8000];
    memset(bytes, '7', sizeof bytes);
    tac_output("y", tac_constant(g, tac_tensor_wrap(bytes, TAC_U8, TAC_SHAPE(sizeof bytes))));
}

static void playback(tac_graph *g)
{
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_ANY, 2));
    tac_value gain = tac_input(g, "gain", TAC_F32, TAC_SCALAR);
    tac_value bias = tac_input(g, "bias", TAC_F32, TAC_SHAPE(2));
    tac_output("y", tac_add(tac_mul(x, gain), bias));
    tac_graph_set_sample_rate(g, 44100.1);
    tac_graph_set_time_axis(g, "x", 0);
    tac_graph_set_prewarm(g, 0, true);
    tac_graph_set_look_ahead(g, 7);
    tac_graph_set_levels(g, NAN, -0.0, 1e-300);
    tac_graph_set_knob(g, (tac_knob){"bias", -INFINITY, INFINITY, FLT_TRUE_MIN});
    tac_graph_set_knob(g, (tac_knob){"gain", -FLT_MAX, 1e10F, 1.0F / 3});
}

static void effects(tac_graph *g)
{
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(2, TAC_ANY));
    tac_value dull = tac_biquad(x, TAC_LOW_PASS, tac_scalar(x, 0.1), none, none, -1);
    tac_output("echo", tac_delay(dull, tac_scalar(x, 2.5), tac_scalar(x, 0.5), 9, -1));
    tac_output("noise", tac_add(tac_normal_noise(x, 0, 1, 0), tac_uniform_noise(x, 0, 1, 7)));

    tac_loop loop = tac_loop_begin(g, tac_dim_of(x, 1));
    tac_value frame = tac_loop_each(loop, x, 1);
    tac_value level = tac_loop_carry(loop, tac_broadcast(tac_scalar(x, 0), TAC_SHAPE(2, 1)));
    tac_value next = tac_tanh(tac_add(level, tac_uniform_noise(frame, 0, 1, 0)));
    tac_loop_update(level, next);
    tac_output("levels", tac_loop_join(loop, tac_mul(next, frame), 1));
    tac_output("last", tac_loop_last(loop, level));
}

static void frames(tac_graph *g)
{
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(2, TAC_UPTO(64)));
    tac_output("frames", tac_join_frames(tac_softmax(tac_each_frame(x, 1), 0), 1));
}

static void images(tac_graph *g)
{
    const tac_pixel_format *nv12 = TAC_OPTIONS(tac_pixel_format, .layout = TAC_PIXELS_NV12);
    tac_value image = tac_image_input(g, "frame", TAC_UPTO(40), 6, nv12, TAC_PIXELS_RGB);
    tac_value small = tac_image_resize(image, 5, 4, 0);
    tac_output("blurred", tac_image_gaussian_blur(small, 3, 5, 0.7, TAC_PAD_CONSTANT, 0.1F));
    tac_output("eroded", tac_image_erode(image, 3, 1, TAC_PAD_CONSTANT, INFINITY));
    tac_output("mixed", tac_image_transform(small, tac_input(g, "mix", TAC_F32, TAC_SHAPE(3, 4))));
    tac_value matrix = tac_input(g, "matrix", TAC_F32, TAC_SHAPE(2, 3));
    tac_output("warped", tac_image_warp(image, matrix, 4, 4, NULL));
}

static void branches(tac_graph *g)
{
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(50)));
    tac_value positive = tac_greater(x, tac_scalar(x, 0));
    tac_output("kept", tac_compress(x, positive, 0));

    tac_value sum = tac_reduce_sum(x, TAC_ALL_AXES, TAC_DROP_AXES);
    tac_branch branch = tac_if(tac_greater(sum, tac_scalar(x, 0)));
    tac_value given = tac_then(branch, x);
    tac_dim_require(g, 3, tac_dim_of(given, 0), "this side needs three");
    tac_output("either",
               tac_either(branch, tac_narrow(given, 0, 1, 2), tac_neg(tac_else(branch, x))));
}

/* Nothing but the check itself refuses a length of 1 or 32. */
static void checks(tac_graph *g)
{
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_ANY));
    tac_dim thirds = tac_dim_div(g, tac_dim_of(x, 0), 3);
    tac_reshape(x, TAC_SHAPE(thirds, 3));
    tac_output("y", tac_neg(x));
}

static void callers(tac_graph *g)
{
    tac_value y = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_ANY));
    for (int i = 1; i <= 2; i++) {
        tac_graph *callee = tac_graph_new();
        tac_value x = tac_input(callee, "x", TAC_F32, TAC_SHAPE(TAC_ANY));
        tac_value count = tac_state("count", tac_scalar(x, i));
        tac_state_update(count, tac_add(count, count));
        tac_output("y", tac_mul(tac_add(x, tac_normal_noise(x, 0, 1, 0)), count));
        tac_graph_set_sample_rate(callee, 8000 * i);
        tac_value fed = y;
        tac_call(g, callee, &fed, 1, &y, 1);
        tac_graph_free(callee);
    }
    tac_output("y", y);
}

const special_graph special_graphs[] = {
    {"nothing", nothing},   {"names", names},     {"bits", bits},       {"whole_rows", whole_rows},
    {"playback", playback}, {"effects", effects}, {"frames", frames},   {"images", images},
    {"branches", branches}, {"checks", checks},   {"callers", callers}, {NULL, NULL},
};
