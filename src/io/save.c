/* Saving a graph or a plan: picks the writer by the path's ending. */
#include "io/formats.h"
#include "io/system/system.h"

#include <string.h>

/* A format has either writer or both, unless it is left out of the build. */
typedef struct writer {
    const char *ending, *title, *option;
    tac_status (*write_graph)(const tac_graph *g, const char *path, tac_error *error);
    tac_status (*write_plan)(const tac_context *ctx, const double *step_ns, const char *path,
                             tac_error *error);
} writer;

static const writer writers[] = {
    {".nnef", "NNEF", "TACTUS_NNEF", TAC_IF_BUILT(NNEF, tac_nnef_save_folder), NULL},
    {".tgz", "NNEF", "TACTUS_NNEF", TAC_IF_BUILT(NNEF, tac_nnef_save_archive), NULL},
    {.ending = ".c", .write_graph = tac_c_write_graph},
    {.ending = ".svg", .write_plan = tac_svg_write_plan},
    {".onnx", "ONNX", "TACTUS_ONNX", TAC_IF_BUILT(ONNX, tac_onnx_write_graph),
     TAC_IF_BUILT(ONNX, tac_onnx_write_plan)},
};

/* In either case, and before any slashes that end a folder's name. */
static bool ends_in(const char *path, const char *ending)
{
    size_t end = strlen(path), length = strlen(ending);
    while (end > 0 && strchr(TAC_SEPARATORS, path[end - 1]))
        end--;
    return end >= length && tac_same_in_any_case(path + end - length, ending, length);
}

static writer writer_for(const char *path)
{
    for (size_t i = 0; i < TAC_COUNT(writers); i++)
        if (ends_in(path, writers[i].ending))
            return writers[i];
    return (writer){0};
}

static bool is_left_out(writer format)
{
    return format.option && !format.write_graph && !format.write_plan;
}

tac_status tac_save(const tac_graph *g, const char *path, tac_error *error)
{
    if (!g || !path)
        return tac_error_set(error, TAC_ERR_ARGUMENT, "tac_save: the graph or the path is NULL.");
    tac_status status = tac_graph_error(g, error);
    if (status != TAC_OK)
        return status;
    writer found = writer_for(path);
    if (is_left_out(found))
        return tac_error_set(error, TAC_ERR_UNSUPPORTED, "%s: " TAC_LEFT_OUT, path, found.title,
                             found.option);
    if (!found.write_graph)
        return tac_error_set(
            error, TAC_ERR_ARGUMENT,
            "cannot tell a format from \"%s\". End it in .onnx, .nnef, .tgz or .c.", path);
    tac_error_clear(error);
    return found.write_graph(g, path, error);
}

tac_status tac_save_plan(const tac_context *ctx, const double *step_ns, const char *path,
                         tac_error *error)
{
    if (!ctx || !path)
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "tac_save_plan: the context or the path is NULL.");
    writer found = writer_for(path);
    if (is_left_out(found))
        return tac_error_set(error, TAC_ERR_UNSUPPORTED, "%s: " TAC_LEFT_OUT, path, found.title,
                             found.option);
    if (!found.write_plan)
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "cannot tell a plan's format from \"%s\". End it in .onnx or .svg.",
                             path);
    tac_error_clear(error);
    return found.write_plan(ctx, step_ns, path, error);
}
