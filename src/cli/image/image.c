/* tactus image: runs a model on a photo, and says what its outputs mean. */
#include "app/output.h"
#include "cli/image/classes.h"
#include "cli/image/draw.h"
#include "cli/image/options.h"
#include "cli/image/render.h"
#include "cli/tensors.h"

#include <stdlib.h>

enum { USUAL_CLASSES = 5, USUAL_BOXES = 300, OUTPUTS_NAMED = 3 };

static void protect_inputs(const image_options *o, const char *output)
{
    const char *inputs[] = {o->model_path, o->photo_path, o->labels_path};
    for (size_t i = 0; i < 3 && inputs[i]; i++)
        app_protect_input(output, inputs[i]);
}

/* Such as "scores" f32[1, 4420, 2], "boxes" f32[1, 4420, 4]. Give it to free. */
static char *describe_outputs(const image_network *n)
{
    char *list = app_format("%s", "");
    for (size_t i = 0; i < n->output_count && i <= OUTPUTS_NAMED; i++) {
        char type[200], *before = list;
        tac_describe(n->model.graph, n->outputs[i].dtype, n->outputs[i].shape, type, sizeof type);
        list = i == OUTPUTS_NAMED ? app_format("%s and %zu more", before, n->output_count - i)
                                  : app_format("%s%s\"%s\" %s", before, i ? ", " : "",
                                               image_output_name(n, i), type);
        free(before);
    }
    return list;
}

_Noreturn static void refuse_outputs(const image_network *n, const char *what_they_are_not)
{
    image_shape picture;
    app_fail(
        "cannot interpret what %s gives (%s): it is %sno boxes in a known layout. Save %s with "
        "-o %s%s.",
        n->path, describe_outputs(n), what_they_are_not, n->output_count > 1 ? "them all" : "it",
        n->output_count > 1 ? "FOLDER/" : "OUT.npy",
        image_output_shape(n->outputs[0].shape, &n->input, &picture)
            ? ", or as a picture with -o OUT.png"
            : "");
}

/* Saves the outputs, if that was asked, and puts every file in place. */
static void finish_files(const image_options *o, const image_network *n)
{
    if (o->output == IMAGE_NPY)
        npy_write(app_open_output(o->output_path), n->outputs[0]);
    for (size_t i = 0; o->output == IMAGE_FOLDER && i < n->output_count; i++) {
        char *path = app_format("%s/%zu.npy", o->output_path, i);
        protect_inputs(o, path);
        if (i == 0)
            app_make_folders(path);
        npy_write(app_open_output(path), n->outputs[i]);
        free(path);
    }
    app_commit_outputs();
}

static void write_picture(const image_options *o, tac_tensor picture)
{
    app_picture_write(o->output_path, &picture);
    free(picture.data);
}

static void answer_with_boxes(const image_options *o, const image_network *n,
                              const image_layout *layout, const image_labels *labels)
{
    image_selection selection = o->selection;
    selection.most = selection.most ? selection.most : USUAL_BOXES;
    image_boxes boxes = image_select_boxes(n, layout, selection, labels);
    if (o->output == IMAGE_PICTURE)
        write_picture(o, image_draw_boxes(n->photo, boxes));
    finish_files(o, n);
    image_print_boxes(boxes);
    if (boxes.count == 0)
        app_note("no box scores above %g", selection.least_score);
    free(boxes.items);
}

static void answer(const image_options *o, const image_network *n, const image_labels *labels)
{
    bool lists = o->asks_for_list || o->output == IMAGE_NO_FILE, draws = o->output == IMAGE_PICTURE;
    image_layout layout;
    if ((lists || draws) &&
        image_find_layout(n, (image_hints){o->box_format, labels->count}, &layout)) {
        answer_with_boxes(o, n, &layout, labels);
        return;
    }
    if (o->asks_for_boxes)
        refuse_outputs(n, "");
    if (lists) {
        size_t classes = image_count_classes(n, o->asks_for_list);
        if (classes == 0)
            refuse_outputs(n, "no list of classes, and ");
        image_labels_require(labels, classes);
    }
    if (draws) {
        image_shape shape;
        if (!image_output_shape(n->outputs[0].shape, &n->input, &shape))
            refuse_outputs(n, "no picture or mask, and ");
        write_picture(o, image_render(n, &shape, o->full_size));
    }
    finish_files(o, n);
    if (lists)
        image_print_classes(n, o->selection.most ? o->selection.most : USUAL_CLASSES, labels);
}

int cli_image(int argc, const char **argv)
{
    image_options o;
    image_network network = {0};
    image_parse_options(&o, &network.model, argc, argv);
    if (o.output_path)
        protect_inputs(&o, o.output_path);
    app_picture photo = app_picture_read(o.photo_path);
    image_labels labels = image_labels_read(o.labels_path);

    network.path = o.model_path;
    network.photo = &photo;
    network.recipe = &o.recipe;
    network.width = o.width;
    network.height = o.height;
    image_network_run(&network);
    answer(&o, &network, &labels);

    image_network_free(&network);
    image_labels_free(&labels);
    app_picture_free(&photo);
    cli_line_free(&o.line);
    return 0;
}
