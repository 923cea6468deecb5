/* Finds what must be written, and writes the source and its header. */
#include "io/c/writer.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "io/common/files.h"
#include "io/formats.h"

#include <string.h>

static tac_status out_of_memory(tac_error *error)
{
    return tac_error_set(error, TAC_ERR_MEMORY, "out of memory while writing C.");
}

static tac_status number_nodes(c_writer *w, tac_pool *pool, tac_error *error)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    while (tac_graph_node(w->g, w->node_count + 1, &node))
        w->node_count++;
    size_t room = (size_t)w->node_count + 1;
    w->rows = tac_pool_take(pool, 3 * room, sizeof *w->rows);
    if (!w->rows)
        return out_of_memory(error);
    uint32_t *order = w->rows + room, count = 0;
    tac_status status = tac_graph_order(w->g, order, order + room, error);
    for (; status == TAC_OK && *order; order++)
        w->rows[*order] = 1;
    for (uint32_t id = 1; id <= w->node_count; id++)
        w->rows[id] = w->rows[id] ? ++count : 0;
    return status;
}

static void need_sizes(const c_writer *w, tac_shape list, bool are_measured)
{
    for (int i = 0; i < list.rank; i++) {
        c_size *size = tac_c_size_of(w, list.dims[i]);
        if (size) {
            size->is_needed = true;
            size->is_measured |= are_measured;
        }
    }
}

static tac_status number_sizes(c_writer *w, tac_pool *pool, tac_error *error)
{
    tac_dim_info size = TAC_INIT(tac_dim_info);
    while (tac_graph_dim(w->g, tac_size_at(w->size_count), &size))
        w->size_count++;
    w->sizes = tac_pool_take(pool, w->size_count + 1, sizeof *w->sizes);
    if (!w->sizes)
        return out_of_memory(error);

    tac_node_info node = TAC_INIT(tac_node_info);
    for (uint32_t id = 1; tac_graph_node(w->g, id, &node); id++) {
        if (!w->rows[id])
            continue;
        need_sizes(w, node.shape, false);
        tac_node_attribute attribute;
        for (size_t i = 0; tac_graph_attribute(w->g, id, i, &attribute); i++)
            need_sizes(w, attribute.dims, strcmp(node.op, "measure") == 0);
    }
    tac_dim_check check;
    for (size_t i = 0; tac_graph_check(w->g, i, &check); i++)
        need_sizes(w, TAC_SHAPE(check.slack), false);
    for (size_t i = w->size_count; i-- > 0;)
        if (w->sizes[i].is_needed && tac_graph_dim(w->g, tac_size_at(i), &size))
            need_sizes(w, TAC_SHAPE(size.a, size.b), false);
    for (size_t i = 0; i < w->size_count; i++)
        if (w->sizes[i].is_needed)
            w->sizes[i].index = w->needed_size_count++;
    return TAC_OK;
}

static void write_header(tac_buffer *out, const char *name)
{
    tac_buffer_printf(
        out,
        "/* Written by tactus %s. Do not edit. */\n"
        "#ifndef %s_graph_INCLUDED\n"
        "#define %s_graph_INCLUDED\n\n"
        "#include <tactus/tactus.h>\n\n"
        "TAC_BEGIN_C\n\n"
        "/* Builds the model, which borrows its weights from the program. Free it with\n"
        " * tac_graph_free. A failure sticks to it, as from tac_graph_new. [not real-time safe] "
        "*/\n"
        "tac_graph *%s_graph(void);\n\n"
        "TAC_END_C\n\n"
        "#endif\n",
        tac_version(), name, name, name);
}

static const char pragmas[] =
    "/* Each string of weights fills its row, with no zero after it. -ffast-math does no harm. */\n"
    "#if defined(__clang__)\n"
    "#pragma clang diagnostic ignored \"-Wunknown-warning-option\"\n"
    "#pragma clang diagnostic ignored \"-Wunterminated-string-initialization\"\n"
    "#pragma clang diagnostic ignored \"-Wnan-infinity-disabled\"\n"
    "#elif defined(__GNUC__) && __GNUC__ >= 15\n"
    "#pragma GCC diagnostic ignored \"-Wunterminated-string-initialization\"\n"
    "#elif defined(_MSC_VER)\n"
    "#pragma warning(disable : 4045 4295)\n"
    "#endif\n";

/* It declares its function again, since an #include cannot spell every file's name. */
static void write_source(const c_writer *w)
{
    tac_buffer_printf(w->out,
                      "/* Written by tactus %s. Do not edit. */\n"
                      "#include <math.h>\n"
                      "#include <stdlib.h>\n"
                      "#include <tactus/playback.h>\n"
                      "#include <tactus/primitives.h>\n\n"
                      "%s\n"
                      "tac_graph *%s_graph(void);\n\n",
                      tac_version(), pragmas, w->name);
    tac_c_write_tables(w);
    tac_c_write_function(w);
}

static tac_status write_files(c_writer w, const char *path, tac_error *error)
{
    const char *file = tac_file_name(path), *ending = strrchr(path, '.');
    tac_buffer name = {0}, header_path = {0}, header = {0}, source = {0};
    tac_c_identifier(&name, file, ending > file ? (size_t)(ending - file) : 0);
    tac_buffer_printf(&header_path, "%.*s.h", (int)(ending - path), path);
    w.name = name.failed ? "" : (const char *)name.data;
    w.out = &source;
    write_header(&header, w.name);
    write_source(&w);

    tac_named_bytes files[] = {{path, tac_buffer_bytes(&source)},
                               {(const char *)header_path.data, tac_buffer_bytes(&header)}};
    tac_status status = name.failed || header_path.failed || header.failed || source.failed
                            ? out_of_memory(error)
                            : tac_write_files(files, TAC_COUNT(files), error);
    tac_buffer_free(&name);
    tac_buffer_free(&header_path);
    tac_buffer_free(&header);
    tac_buffer_free(&source);
    return status;
}

tac_status tac_c_write_graph(const tac_graph *g, const char *path, tac_error *error)
{
    c_writer w = {.g = g};
    tac_pool pool = {0};
    tac_status status = number_nodes(&w, &pool, error);
    if (status == TAC_OK)
        status = number_sizes(&w, &pool, error);
    if (status == TAC_OK)
        status = write_files(w, path, error);
    tac_pool_free(&pool);
    return status;
}
