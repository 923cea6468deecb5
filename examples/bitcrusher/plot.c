#include "plot.h"

enum { WIDTH = 360, HEIGHT = 160, MARGIN = 20, TOP = 36 };

static void draw_panel(FILE *svg, int left, const char *title, const char *colour,
                       const float *samples, int count)
{
    fprintf(svg, "<g transform=\"translate(%d %d)\">\n<text y=\"-12\">%s</text>\n", left, TOP,
            title);
    fprintf(svg, "<path d=\"M0 0h%dM0 %dh%dM0 %dh%d\" stroke=\"#d8dee4\"/>\n", WIDTH, HEIGHT / 2,
            WIDTH, HEIGHT, WIDTH);
    fprintf(svg, "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"2\" points=\"", colour);
    for (int i = 0; i < count; i++)
        fprintf(svg, "%.1f,%.1f ", (double)i * WIDTH / (count - 1),
                (1.0 - samples[i]) * HEIGHT / 2);
    fputs("\"/>\n</g>\n", svg);
}

void plot_before_and_after(FILE *svg, const float *before, const float *after, int count)
{
    fprintf(svg,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "font-family=\"sans-serif\" font-size=\"14\">\n"
            "<title>A sine wave before and after the bitcrusher</title>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
            2 * WIDTH + 4 * MARGIN, TOP + HEIGHT + MARGIN);
    draw_panel(svg, MARGIN, "before", "#0969da", before, count);
    draw_panel(svg, WIDTH + 3 * MARGIN, "after", "#cf222e", after, count);
    fputs("</svg>\n", svg);
}
