#include "cli/image/draw.h"

#include <inttypes.h>
#include <math.h>
#include <stb_easy_font.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In dots, which are as wide as an outline. */
enum { CAPTION_HEIGHT = 11, MARGIN = 2, DOTS_ACROSS_PHOTO = 400 };
enum { LONGEST_LABEL = 32, STROKES_PER_LETTER = 16 };

/* Light, so that black letters show on each. */
static const unsigned char colours[][3] = {{0, 255, 64},    {255, 214, 0},   {64, 200, 255},
                                           {255, 112, 200}, {255, 140, 40},  {180, 160, 255},
                                           {0, 235, 210},   {255, 110, 110}, {200, 255, 90}};
static const unsigned char black[3];

typedef struct canvas {
    unsigned char *pixels;
    int64_t width, height, dot;
} canvas;

/* A corner of one of stb_easy_font's strokes. */
typedef struct vertex {
    float x, y, z;
    unsigned char colour[4];
} vertex;

static int64_t clamp(int64_t x, int64_t greatest)
{
    x = x < greatest ? x : greatest;
    return x > 0 ? x : 0;
}

static void fill(const canvas *c, int64_t left, int64_t top, int64_t right, int64_t bottom,
                 const unsigned char *colour)
{
    for (int64_t y = clamp(top, c->height); y < clamp(bottom, c->height); y++)
        for (int64_t x = clamp(left, c->width); x < clamp(right, c->width); x++)
            memcpy(c->pixels + (y * c->width + x) * 3, colour, 3);
}

static const unsigned char *colour_of(const image_box *box)
{
    return colours[(size_t)box->class_index % (sizeof colours / sizeof *colours)];
}

static void draw_outline(const canvas *c, const image_box *box)
{
    int64_t left = llroundf(box->left), top = llroundf(box->top);
    int64_t right = llroundf(box->right), bottom = llroundf(box->bottom);
    fill(c, left, top, right, top + c->dot, colour_of(box));
    fill(c, left, bottom - c->dot, right, bottom, colour_of(box));
    fill(c, left, top, left + c->dot, bottom, colour_of(box));
    fill(c, right - c->dot, top, right, bottom, colour_of(box));
}

/* The font has only ASCII, so any other label gives way to the class's number. */
static bool can_draw(const char *label)
{
    for (const char *letter = label; letter && *letter; letter++)
        if ((unsigned char)*letter < ' ' || (unsigned char)*letter > '~')
            return false;
    return label && *label;
}

static void draw_caption(const canvas *c, const image_box *box)
{
    char text[LONGEST_LABEL + sizeof " 0.00"];
    if (can_draw(box->label))
        snprintf(text, sizeof text, "%.*s %.2f", LONGEST_LABEL, box->label, box->score);
    else
        snprintf(text, sizeof text, "%" PRId32 ": %.2f", box->class_index, box->score);

    int64_t width = (stb_easy_font_width(text) + 2 * MARGIN) * c->dot;
    int64_t height = CAPTION_HEIGHT * c->dot;
    int64_t left = clamp(llroundf(box->left), c->width - width);
    int64_t top = clamp(llroundf(box->top) - height, c->height);
    fill(c, left, top, left + width, top + height, colour_of(box));

    vertex strokes[sizeof text * STROKES_PER_LETTER][4];
    int count = stb_easy_font_print(MARGIN, MARGIN, text, NULL, strokes, sizeof strokes);
    for (int i = 0; i < count; i++) {
        const vertex *from = &strokes[i][0], *to = &strokes[i][2];
        fill(c, left + (int64_t)from->x * c->dot, top + (int64_t)from->y * c->dot,
             left + (int64_t)to->x * c->dot, top + (int64_t)to->y * c->dot, black);
    }
}

static tac_tensor upright_bytes(const app_picture *photo)
{
    tac_graph *g = tac_graph_new();
    tac_output("picture", tac_image_to_u8(app_picture_input(g, photo, TAC_PIXELS_RGB)));
    tac_tensor pixels;
    tac_image_wrap(&pixels, &photo->frame, &photo->format);
    return image_run_for_one(g, pixels);
}

tac_tensor image_draw_boxes(const app_picture *photo, image_boxes boxes)
{
    tac_tensor picture = upright_bytes(photo);
    canvas c = {picture.data, picture.shape.dims[1], picture.shape.dims[0], 1};
    c.dot += (c.width < c.height ? c.width : c.height) / DOTS_ACROSS_PHOTO;
    /* Captions go over outlines, and better boxes over worse. */
    for (size_t i = boxes.count; i--;)
        draw_outline(&c, &boxes.items[i]);
    for (size_t i = boxes.count; i--;)
        draw_caption(&c, &boxes.items[i]);
    return picture;
}
