/* Draws a context's plan: the arena against the steps, above the cost of each step.
 * Coordinates are whole pixels, so that the locale cannot change them. */
#include "base/memory.h"
#include "io/common/files.h"
#include "io/formats.h"
#include "io/svg/text.h"

#include <math.h>
#include <string.h>
#include <tactus/inspect.h>

enum {
    LEFT = 80,
    MARGIN = 24,
    PLOT_WIDTH = 1200, /* Unless the steps need more. */
    WIDEST_STEP = 240,
    ARENA_HEIGHT = 360,
    COST_HEIGHT = 110,
    PANEL_GAP = 56,
    LINE = 17,
    LETTER = 7, /* A generous width for one character. */
    LONGEST_NAME = 100,
    LISTED_STEPS = 10,
    LEGEND_COLUMNS = 6,
};

/* The first kernels that a plan uses get one each, and the rest share the last. */
static const char *const colours[] = {"#4477aa", "#ee8833", "#44aa77", "#cc5566",
                                      "#9977cc", "#55bbdd", "#bbaa33", "#aa7755",
                                      "#ee99bb", "#117755", "#663388", "#999999"};
enum { OWN_COLOURS = TAC_COUNT(colours) - 1 };

typedef enum cost { TIME, MULTIPLY_ADDS, BYTES, COST_COUNT } cost;

static const struct {
    const char *title;
    tac_svg_unit unit;
} costs[] = {
    [TIME] = {"Time", TAC_SVG_NANOSECONDS},
    [MULTIPLY_ADDS] = {"Multiply-adds", TAC_SVG_COUNT},
    [BYTES] = {"Bytes read and written", TAC_SVG_BYTES},
};

typedef struct drawing {
    tac_buffer *out;
    const tac_context *ctx;
    const double *step_ns;
    tac_plan_info plan;
    long pitch, width; /* Of a step, and of them all. */
    long y;            /* Where the next thing goes. */
    const char *kernels[OWN_COLOURS];
    bool more_kernels;
} drawing;

static tac_step_info step_at(const drawing *d, size_t index)
{
    tac_step_info step = TAC_INIT(tac_step_info);
    tac_context_step(d->ctx, index, &step);
    return step;
}

static double cost_of(const drawing *d, cost kind, size_t index)
{
    if (kind == TIME)
        return d->step_ns && d->step_ns[index] > 0 ? fmin(d->step_ns[index], 1e18) : 0;
    tac_step_info step = step_at(d, index);
    return (double)(kind == BYTES ? step.bytes : step.multiply_adds);
}

static const char *colour_of(drawing *d, size_t index)
{
    const char *kernel = step_at(d, index).kernel;
    for (size_t i = 0; kernel && i < OWN_COLOURS; i++) {
        if (!d->kernels[i])
            d->kernels[i] = kernel;
        if (strcmp(d->kernels[i], kernel) == 0)
            return colours[i];
    }
    d->more_kernels = true;
    return colours[OWN_COLOURS];
}

static long x_of(const drawing *d, size_t step)
{
    return LEFT + (long)step * d->pitch;
}

static long scaled(double value, double greatest, long height)
{
    return greatest > 0 ? lround(value / greatest * (double)height) : 0;
}

static void open_text(const drawing *d, long x, long y, const char *attributes)
{
    tac_buffer_printf(d->out, "<text x=\"%ld\" y=\"%ld\"%s>", x, y, attributes);
}

static void close_text(const drawing *d)
{
    tac_buffer_printf(d->out, "</text>\n");
}

/* What follows, up to close_box, shows when the pointer rests on the box. */
static void open_box(const drawing *d, long x, long y, long width, long height, const char *colour)
{
    tac_buffer_printf(d->out,
                      "<rect x=\"%ld\" y=\"%ld\" width=\"%ld\" height=\"%ld\" fill=\"%s\"><title>",
                      x, y, width, height, colour);
}

static void close_box(const drawing *d)
{
    tac_buffer_printf(d->out, "</title></rect>\n");
}

static void draw_level(const drawing *d, long y, const char *attributes)
{
    tac_buffer_printf(d->out, "<path d=\"M%d %ldh%ld\" %s/>\n", LEFT, y, d->width, attributes);
}

/* Draws the axes of a panel whose top is at d->y. */
static void draw_axes(const drawing *d, long height, double greatest, tac_svg_unit unit)
{
    long divisions = height > COST_HEIGHT ? 4 : 2;
    for (long i = 0; i <= divisions; i++) {
        long y = d->y + height - height * i / divisions;
        draw_level(d, y, "stroke=\"#ddd\"");
        open_text(d, LEFT - 6, y + 4, " text-anchor=\"end\"");
        tac_svg_figure(d->out, greatest * (double)i / (double)divisions, unit);
        close_text(d);
    }

    size_t every = 1; /* 1, 5, 10, 50... */
    for (int i = 0; (long)every * d->pitch < 40; i++)
        every *= i % 2 ? 2 : 5;
    for (size_t step = 0; step < d->plan.step_count; step += every) {
        open_text(d, x_of(d, step) + d->pitch / 2, d->y + height + 14, " text-anchor=\"middle\"");
        tac_buffer_printf(d->out, "%zu</text>\n", step);
    }
}

static void draw_buffer(drawing *d, const tac_buffer_info *buffer, double greatest)
{
    long bottom = d->y + ARENA_HEIGHT - scaled((double)buffer->offset, greatest, ARENA_HEIGHT);
    long top = d->y + ARENA_HEIGHT -
               scaled((double)(buffer->offset + buffer->bytes), greatest, ARENA_HEIGHT);
    long height = bottom - top > 2 ? bottom - top - 1 : 1;
    long x = x_of(d, buffer->first_step), width = x_of(d, buffer->last_step + 1) - x - 1;

    open_box(d, x, bottom - height, width, height, colour_of(d, buffer->first_step));
    tac_svg_name(d->out, buffer->name, LONGEST_NAME);
    tac_buffer_printf(d->out, ": %zu bytes at offset %zu, steps %zu to %zu", buffer->bytes,
                      buffer->offset, buffer->first_step, buffer->last_step);
    close_box(d);
    if (height >= LINE && width >= 8L * LETTER) {
        open_text(d, x + 3, top + 14, " fill=\"white\" pointer-events=\"none\"");
        tac_svg_name(d->out, buffer->name, (size_t)(width / LETTER - 1));
        close_text(d);
    }
}

static void draw_arena(drawing *d)
{
    double size = (double)d->plan.arena_bytes, bound = (double)d->plan.arena_lower_bound_bytes;
    open_text(d, LEFT, d->y - 10, " font-weight=\"bold\"");
    tac_buffer_printf(d->out, "Arena, offset against step: ");
    tac_svg_figure(d->out, size, TAC_SVG_BYTES);
    tac_buffer_printf(d->out, ". The dashed line is the lower bound, ");
    tac_svg_figure(d->out, bound, TAC_SVG_BYTES);
    tac_buffer_printf(d->out, ".</text>\n");

    draw_axes(d, ARENA_HEIGHT, size, TAC_SVG_BYTES);
    tac_buffer_info buffer = TAC_INIT(tac_buffer_info);
    for (size_t i = 0; tac_context_buffer(d->ctx, i, &buffer); i++)
        draw_buffer(d, &buffer, size);
    draw_level(d, d->y + ARENA_HEIGHT - scaled(bound, size, ARENA_HEIGHT),
               "stroke=\"#b00\" stroke-width=\"2\" stroke-dasharray=\"8 4\"");
    d->y += ARENA_HEIGHT + PANEL_GAP;
}

static void describe_step(const drawing *d, cost kind, size_t index)
{
    tac_step_info step = step_at(d, index);
    tac_buffer_printf(d->out, "step %zu: ", index);
    tac_svg_figure(d->out, cost_of(d, kind, index), costs[kind].unit);
    tac_buffer_printf(d->out, ", ");
    tac_svg_name(d->out, step.kernel, LONGEST_NAME);
    tac_buffer_printf(d->out, " (");
    tac_svg_name(d->out, step.operators, LONGEST_NAME / 2);
    tac_buffer_printf(d->out, ") ");
    tac_svg_name(d->out, step.name, LONGEST_NAME);
}

/* Draws nothing, and returns false, if no step has a cost of this kind. */
static bool draw_costs(drawing *d, cost kind)
{
    double greatest = 0, total = 0;
    for (size_t i = 0; i < d->plan.step_count; i++) {
        greatest = fmax(greatest, cost_of(d, kind, i));
        total += cost_of(d, kind, i);
    }
    if (total == 0)
        return false;

    open_text(d, LEFT, d->y - 10, " font-weight=\"bold\"");
    tac_buffer_printf(d->out, "%s, by step: ", costs[kind].title);
    tac_svg_figure(d->out, total, costs[kind].unit);
    tac_buffer_printf(d->out, " in all</text>\n");
    draw_axes(d, COST_HEIGHT, greatest, costs[kind].unit);
    for (size_t i = 0; i < d->plan.step_count; i++) {
        double value = cost_of(d, kind, i);
        long height = 1 + scaled(value, greatest, COST_HEIGHT - 1);
        if (value == 0)
            continue;
        open_box(d, x_of(d, i), d->y + COST_HEIGHT - height, d->pitch - 1, height, colour_of(d, i));
        describe_step(d, kind, i);
        close_box(d);
    }
    d->y += COST_HEIGHT + PANEL_GAP;
    return true;
}

static void draw_key(const drawing *d, long x, long y, const char *colour)
{
    tac_buffer_printf(d->out, "<circle cx=\"%ld\" cy=\"%ld\" r=\"5\" fill=\"%s\"/>\n", x + 5, y - 4,
                      colour);
    open_text(d, x + 16, y, "");
}

static void draw_legend(drawing *d)
{
    const long column_width = PLOT_WIDTH / LEGEND_COLUMNS;
    long count = 0;
    while (count < OWN_COLOURS && d->kernels[count])
        count++;
    for (long i = 0; i < count + d->more_kernels; i++) {
        draw_key(d, LEFT + i % LEGEND_COLUMNS * column_width,
                 d->y - LINE + i / LEGEND_COLUMNS * LINE, colours[i < count ? i : OWN_COLOURS]);
        tac_svg_name(d->out, i < count ? d->kernels[i] : "other kernels",
                     (size_t)column_width / LETTER);
        close_text(d);
    }
    d->y += (count / LEGEND_COLUMNS + 1) * LINE;
}

/* The order of the list: by cost, then by position. */
static bool comes_before(const drawing *d, cost kind, size_t a, size_t b)
{
    double first = cost_of(d, kind, a), second = cost_of(d, kind, b);
    return first > second || (first == second && a < b);
}

/* A bar of two pixels has no room for a name, so the steps that matter are listed. */
static void list_costliest(drawing *d, cost kind)
{
    open_text(d, LEFT, d->y, " font-weight=\"bold\"");
    tac_buffer_printf(d->out, "%s: the costliest steps</text>\n", costs[kind].title);
    const size_t none = d->plan.step_count;
    size_t last = none;
    for (int listed = 0; listed < LISTED_STEPS; listed++) {
        size_t next = none;
        for (size_t i = 0; i < none; i++)
            if ((last == none || comes_before(d, kind, last, i)) &&
                (next == none || comes_before(d, kind, i, next)))
                next = i;
        if (next == none || cost_of(d, kind, next) == 0)
            return;
        d->y += LINE;
        draw_key(d, LEFT, d->y, colour_of(d, next));
        describe_step(d, kind, next);
        close_text(d);
        last = next;
    }
}

static void draw(drawing *d)
{
    long steps = d->plan.step_count ? (long)d->plan.step_count : 1;
    d->pitch = PLOT_WIDTH / steps;
    d->pitch = d->pitch > WIDEST_STEP ? WIDEST_STEP : d->pitch < 3 ? 3 : d->pitch;
    d->width = d->pitch * steps;
    d->y = MARGIN + LINE;

    draw_arena(d);
    cost main_cost = COST_COUNT;
    for (cost kind = TIME; kind < COST_COUNT; kind++)
        if (draw_costs(d, kind) && main_cost == COST_COUNT)
            main_cost = kind;
    draw_legend(d);
    if (main_cost != COST_COUNT)
        list_costliest(d, main_cost);
}

tac_status tac_svg_write_plan(const tac_context *ctx, const double *step_ns, const char *path,
                              tac_error *error)
{
    tac_buffer body = {0}, file = {0};
    drawing d = {.out = &body, .ctx = ctx, .step_ns = step_ns, .plan = TAC_INIT(tac_plan_info)};
    tac_context_plan(ctx, &d.plan);
    draw(&d);

    long width = LEFT + (d.width > PLOT_WIDTH ? d.width : PLOT_WIDTH) + MARGIN;
    long height = d.y + MARGIN;
    tac_buffer_printf(&file,
                      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%ld\" height=\"%ld\" "
                      "viewBox=\"0 0 %ld %ld\" font-family=\"sans-serif\" font-size=\"12\" "
                      "fill=\"#222\">\n<path d=\"M0 0h%ldv%ldH0z\" fill=\"white\"/>\n",
                      width, height, width, height, width, height);
    tac_buffer_append(&file, body.data, body.count);
    tac_buffer_printf(&file, "</svg>\n");

    tac_status status = body.failed || file.failed
                            ? tac_error_set(error, TAC_ERR_MEMORY, "%s: out of memory.", path)
                            : tac_write_file(path, tac_buffer_bytes(&file), error);
    tac_buffer_free(&body);
    tac_buffer_free(&file);
    return status;
}
