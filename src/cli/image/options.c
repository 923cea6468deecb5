#include "cli/image/options.h"

#include <math.h>
#include <string.h>

#define USUAL_LEAST_SCORE 0.25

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
        levels[count] = (float)app_number(option, app_next_word(&text, ","), -1e30, 1e30);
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

static void parse_size(image_options *o)
{
    char *height = o->words.size, *width = app_next_word(&height, "xX");
    if (!height)
        app_fail_usage("--size takes WIDTHxHEIGHT, such as 320x240, not '%s'.", width);
    o->width = app_integer("--size", width, 1, APP_MOST_PIXELS);
    o->height = app_integer("--size", height, 1, APP_MOST_PIXELS);
    if (o->width * o->height > APP_MOST_PIXELS)
        app_fail_usage("--size is past the limit of %d pixels.", APP_MOST_PIXELS);
}

static void parse_fit(image_options *o)
{
    static const char *const fits[] = {"stretch", "crop", "letterbox", NULL};
    const char *side = o->words.short_side, *fraction = o->words.crop_fraction;
    image_recipe *recipe = &o->recipe;
    recipe->fit = (image_fit)choose("--fit", o->words.fit, fits, IMAGE_STRETCH);
    if (!side && !fraction)
        return;
    if (side && fraction)
        app_fail_usage("--short-side and --crop-fraction say the same thing. Give one.");
    if (o->words.fit && recipe->fit != IMAGE_CROP)
        app_fail_usage("--short-side and --crop-fraction crop the photo. Leave --fit out.");
    recipe->fit = IMAGE_RESIZE_CROP;
    if (side)
        recipe->short_side = app_integer("--short-side", side, 1, UINT16_MAX);
    else
        recipe->crop_fraction = app_number("--crop-fraction", fraction, 0.1, 1);
}

static void parse_recipe(image_options *o)
{
    static const char *const methods[] = {
        "opencv-linear",   "opencv-nearest", "opencv-cubic",   "opencv-area",
        "pillow-bilinear", "pillow-nearest", "pillow-bicubic", NULL};
    image_recipe *recipe = &o->recipe;
    recipe->method =
        (tac_image_method)choose("--resize", o->words.resize, methods, TAC_PILLOW_BILINEAR);
    parse_fit(o);
    recipe->bgr = o->words.bgr;
    recipe->normalize = o->words.mean || o->words.deviation;
    parse_levels("--mean", o->words.mean, 0, recipe->bgr, recipe->mean);
    parse_levels("--std", o->words.deviation, 1, recipe->bgr, recipe->deviation);
    for (int channel = 0; channel < 3; channel++)
        if (!isnormal(recipe->deviation[channel]))
            app_fail_usage("--std divides each pixel, so it cannot be 0.");
    if (o->words.size)
        parse_size(o);
}

static float parse_share(const char *option, const char *word, double fallback)
{
    return (float)(word ? app_number(option, word, 0, 1) : fallback);
}

static void parse_selection(image_options *o)
{
    static const char *const formats[] = {"xyxy", "yxyx", "cxcywh", "xywh", NULL};
    o->box_format =
        (image_box_format)choose("--boxes", o->words.box_format, formats, IMAGE_ANY_FORMAT);
    o->selection.least_score = parse_share("--min-score", o->words.least_score, USUAL_LEAST_SCORE);
    o->selection.overlap = parse_share("--overlap", o->words.overlap, -1);
    if (o->words.top)
        o->selection.most = app_integer("--top", o->words.top, 1, INT32_MAX);
    o->asks_for_boxes = o->words.box_format || o->words.least_score || o->words.overlap;
    o->asks_for_list = o->asks_for_boxes || o->words.top || o->labels_path;
}

static image_output output_of(const char *path)
{
    if (!path)
        return IMAGE_NO_FILE;
    if (app_encoding_of(path))
        return IMAGE_PICTURE;
    if (app_has_ending(path, ".npy"))
        return IMAGE_NPY;
    bool has_ending = strchr(app_file_name(path), '.') && app_kind_of(path) != APP_FOLDER;
    if (has_ending || !*path || strcmp(path, "-") == 0)
        app_fail_usage(
            "cannot tell what to write to %s. End it in .png, .jpg, .bmp or .npy, or in / "
            "for a folder of all the outputs.",
            path);
    return IMAGE_FOLDER;
}

void image_parse_options(image_options *o, cli_model *model, int argc, const char **argv)
{
    *o = (image_options){0};
    const struct poptOption table[] = {
        {"output", 'o', POPT_ARG_STRING, &o->output_path, 0,
         "write a picture (.png, .jpg, .bmp), the first output (.npy), or all outputs (a folder)",
         "OUT"},
        {"size", 0, POPT_ARG_STRING, &o->words.size, 0,
         "the input's size, if the model leaves it open (default: the photo's)", "WxH"},
        {"mean", 0, POPT_ARG_STRING, &o->words.mean, 0, "subtract this from pixels of 0..1",
         "R,G,B"},
        {"std", 0, POPT_ARG_STRING, &o->words.deviation, 0, "then divide them by this", "R,G,B"},
        {"bgr", 0, POPT_ARG_NONE, &o->words.bgr, 0, "the model takes blue first", NULL},
        {"resize", 0, POPT_ARG_STRING, &o->words.resize, 0,
         "pillow-bilinear (the default), pillow-nearest, pillow-bicubic, opencv-linear, "
         "opencv-nearest, opencv-cubic or opencv-area",
         "METHOD"},
        {"fit", 0, POPT_ARG_STRING, &o->words.fit, 0, "stretch (the default), crop or letterbox",
         "HOW"},
        {"short-side", 0, POPT_ARG_STRING, &o->words.short_side, 0,
         "resize the short side to this, then crop the middle, as torchvision does", "N"},
        {"crop-fraction", 0, POPT_ARG_STRING, &o->words.crop_fraction, 0,
         "the same by timm's crop_pct", "F"},
        {"top", 0, POPT_ARG_STRING, &o->words.top, 0,
         "print the likeliest classes (default: 5) or boxes (300)", "K"},
        {"labels", 0, POPT_ARG_STRING, &o->labels_path, 0, "the classes' names, one on each line",
         "FILE"},
        {"min-score", 0, POPT_ARG_STRING, &o->words.least_score, 0,
         "keep the boxes that score above this (default: 0.25)", "S"},
        {"overlap", 0, POPT_ARG_STRING, &o->words.overlap, 0,
         "drop a box that overlaps a better one by more (default: 0.45, unless the model sees to "
         "it)",
         "IOU"},
        {"boxes", 0, POPT_ARG_STRING, &o->words.box_format, 0,
         "xyxy, yxyx, cxcywh or xywh (default: the layout's usual)", "FORMAT"},
        {"full-size", 0, POPT_ARG_NONE, &o->full_size, 0, "give the picture the photo's size",
         NULL},
        cli_model_options(model),
        POPT_TABLEEND};
    _Static_assert(sizeof table == sizeof o->table, "The two have the same length.");
    memcpy(o->table, table, sizeof table);
    cli_parse(&o->line, argc, argv, (cli_syntax){"MODEL IMAGE", 2, 2, o->table});
    o->model_path = o->line.operands[0];
    o->photo_path = o->line.operands[1];
    parse_recipe(o);
    parse_selection(o);
    o->output = output_of(o->output_path);
}
