/* Writes a graph as flat NNEF: its ports, its constants, and its nodes in an order of use. */
#include "io/nnef/write/writer.h"

#include "base/numbers.h"
#include "io/formats.h"
#include "io/nnef/metadata.h"
#include "io/nnef/syntax/lexer.h"
#include "io/nnef/syntax/numbers.h"
#include "io/nnef/syntax/parse.h"
#include "io/nnef/tensor_file.h"
#include "io/nnef/write/rebuild.h"

#include <math.h>
#include <stdio.h>

static void *check_memory(nnef_writer *w, void *memory)
{
    if (!memory)
        tac_graph_fail(w->graph, TAC_ERR_MEMORY, "out of memory.");
    return memory;
}

/* Rebuilding adds nodes, so this may move every note. False on failure. */
static bool extend_notes(nnef_writer *w, uint32_t id)
{
    for (; w->note_count <= id && nnef_writer_ok(w); w->note_count++) {
        w->notes =
            check_memory(w, tac_pool_grow(&w->pool, w->notes, w->note_count, sizeof *w->notes));
        nnef_node node = nnef_node_of((tac_value){w->graph, (uint32_t)w->note_count});
        if (w->notes)
            w->notes[w->note_count] = (nnef_note){.magnitude = tac_nnef_magnitude(w, &node)};
    }
    return nnef_writer_ok(w);
}

/* A port's name as an identifier that nothing else has. Other tensors are t1, t2 and so on. */
static nnef_text identifier(nnef_writer *w, const char *name)
{
    char stem[sizeof(nnef_text) - 12];
    snprintf(stem, sizeof stem, "%s%s", *name && !nnef_is_digit(*name) ? "" : "_", name);
    for (char *c = stem; *c; c++)
        if (!nnef_is_letter(*c) && !nnef_is_digit(*c))
            *c = '_';
    bool taken = tac_nnef_is_reserved(stem) ||
                 (stem[0] == 't' && stem[1] && !stem[1 + strspn(stem + 1, "0123456789")]);

    nnef_text result;
    snprintf(result.text, sizeof result.text, "%s", stem);
    for (unsigned n = 1; taken || tac_names_get(&w->names, result.text); n++, taken = false)
        snprintf(result.text, sizeof result.text, "%s_%u", stem, n);
    char *kept = check_memory(w, tac_pool_string(&w->pool, result.text));
    if (kept && !tac_names_set(&w->names, &w->pool, kept, kept))
        check_memory(w, NULL);
    return result;
}

/* Adds a file for a known value, and returns its label. */
static size_t store(nnef_writer *w, tac_value value)
{
    tac_dtype dtype = tac_dtype_of(value);
    if (dtype != TAC_BOOL && dtype != TAC_F64)
        dtype = tac_is_float(dtype) ? TAC_F32 : TAC_I32;
    nnef_node node = nnef_node_of(value);
    tac_tensor data;
    if (nnef_element_count(node.info.shape) > UINT32_MAX / (dtype == TAC_F64 ? 8 : 4))
        tac_nnef_refuse_node(&node, "a tensor file holds less than 4 GiB");
    if (dtype == TAC_I32 && extend_notes(w, value.id) && w->notes[value.id].magnitude > 0x1p31)
        tac_nnef_refuse_node(&node, "it holds an integer that does not fit in 32 bits");
    w->files = check_memory(w, tac_pool_grow(&w->pool, w->files, w->file_count, sizeof *w->files));
    if (!nnef_writer_ok(w) || !tac_known_data(tac_cast(value, dtype), &data)) {
        tac_nnef_refuse_node(&node, "its value could not be computed");
        return 0;
    }

    char name[32];
    snprintf(name, sizeof name, "v%zu.dat", w->file_count);
    tac_buffer file = {0};
    tac_nnef_write_tensor(&file, data);
    w->files[w->file_count] = (tac_named_bytes){
        check_memory(w, tac_pool_string(&w->pool, name)),
        {check_memory(w, file.failed ? NULL : tac_pool_copy(&w->pool, file.data, file.count, 1)),
         file.count}};
    tac_buffer_free(&file);
    return w->file_count++;
}

static nnef_text write_constant(nnef_writer *w, const nnef_node *node)
{
    tac_tensor data;
    if (node->info.shape.rank == 0 && tac_is_float(node->info.dtype) &&
        node->info.dtype != TAC_F64 && tac_known_data(tac_cast(node->value, TAC_F32), &data) &&
        isfinite(*(float *)data.data)) {
        nnef_text literal;
        snprintf(literal.text, sizeof literal.text, "%s",
                 tac_nnef_format_number(*(float *)data.data).text);
        return literal;
    }
    return tac_nnef_emit(w, "variable<%s>(shape = %s, label = 'v%zu')",
                         tac_nnef_element_name(node->info.dtype),
                         tac_nnef_format_list(node->info.shape).text, store(w, node->value));
}

/* Nothing but a variable of 64 bits tells a reader how wide the scalars must be. */
static void ask_for_doubles(nnef_writer *w)
{
    double zero = 0;
    nnef_node node =
        nnef_node_of(tac_constant(w->graph, tac_tensor_wrap(&zero, TAC_F64, TAC_SCALAR)));
    write_constant(w, &node);
    w->has_doubles = true;
}

static bool check_shape(const nnef_node *node)
{
    for (int axis = 0; axis < node->info.shape.rank; axis++)
        if (node->info.shape.dims[axis] < 1 || node->info.shape.dims[axis] > INT32_MAX)
            tac_nnef_refuse_node(node, "each size must be at least 1 and fit in 32 bits");
    return tac_graph_error(node->value.graph, NULL) == TAC_OK;
}

/* Writes the node and returns 0, or returns a node that must be written first. */
static uint32_t try_to_write(nnef_writer *w, uint32_t id)
{
    nnef_node node = nnef_node_of((tac_value){w->graph, id});
    tac_tensor known;
    if (!check_shape(&node))
        return 0;
    if (!w->notes[id].replacement && tac_known_data(node.value, &known)) {
        nnef_text text = write_constant(w, &node);
        if (nnef_writer_ok(w))
            w->notes[id].written = text;
        return 0;
    }
    if (node.info.dtype == TAC_F64 && !w->has_doubles) {
        ask_for_doubles(w);
        return id;
    }
    if (!w->notes[id].replacement) {
        tac_graph_set_label(w->graph, node.info.name);
        w->notes[id].replacement = tac_nnef_rebuild(&node).id;
        return id;
    }

    uint32_t replacement = w->notes[id].replacement;
    const uint32_t *needed = replacement == id ? node.info.inputs : &replacement;
    for (size_t i = 0; i < (replacement == id ? node.info.input_count : 1); i++)
        if (needed[i] && (needed[i] >= w->note_count || !w->notes[needed[i]].written.text[0]))
            return needed[i];
    w->notes[id].written =
        replacement == id ? tac_nnef_write_node(w, &node) : w->notes[replacement].written;
    return 0;
}

/* A graph may be far deeper than the C stack, so this keeps its own. */
static nnef_text write_value(nnef_writer *w, uint32_t id)
{
    tac_buffer waiting = {0};
    for (uint32_t current = id; current && extend_notes(w, current);) {
        uint32_t first = w->notes[current].written.text[0] ? 0 : try_to_write(w, current);
        if (first && first != current)
            tac_buffer_append(&waiting, &current, sizeof current);
        if (waiting.failed)
            check_memory(w, NULL);
        current = first;
        if (!first && waiting.count) {
            waiting.count -= sizeof current;
            memcpy(&current, waiting.data + waiting.count, sizeof current);
        }
    }
    tac_buffer_free(&waiting);
    return nnef_writer_ok(w) ? w->notes[id].written : (nnef_text){""};
}

static bool get_port(const tac_graph *g, tac_port_kind kind, size_t index, tac_port_info *port)
{
    *port = (tac_port_info)TAC_INIT(tac_port_info);
    return tac_graph_port(g, kind, index, port);
}

static void write_sources(nnef_writer *w, tac_port_kind kind, tac_buffer *header)
{
    tac_port_info port;
    for (size_t i = 0; get_port(w->graph, kind, i, &port) && extend_notes(w, port.node); i++) {
        nnef_node node = nnef_node_of((tac_value){w->graph, port.node});
        nnef_text name = w->notes[port.node].written = identifier(w, port.name);
        const char *element = tac_nnef_element_name(port.dtype);
        nnef_list_text shape = tac_nnef_format_list(port.shape);
        check_shape(&node);
        if (kind == TAC_PORT_STATE) {
            tac_buffer_printf(&w->body, "    %s = variable<%s>(shape = %s, label = 'v%zu');\n",
                              name.text, element, shape.text,
                              store(w, (tac_value){w->graph, port.initial}));
        } else {
            tac_buffer_printf(header, "%s%s", i ? ", " : "", name.text);
            tac_buffer_printf(&w->body, "    %s = external<%s>(shape = %s);\n", name.text, element,
                              shape.text);
        }
    }
}

/* Khronos's interpreter can copy only scalars, but reshapes any type. */
static void write_outputs(nnef_writer *w, tac_buffer *header)
{
    tac_port_info port;
    for (size_t i = 0; get_port(w->graph, TAC_PORT_OUTPUT, i, &port) && nnef_writer_ok(w); i++) {
        nnef_text value = write_value(w, port.node), name = identifier(w, port.name);
        tac_buffer_printf(header, "%s%s", i ? ", " : "", name.text);
        tac_buffer_printf(&w->body, "    %s = reshape(%s, shape = %s);\n", name.text, value.text,
                          tac_nnef_format_list(port.shape).text);
    }
}

/* Every new value is worked out before any update, whenever a runtime applies those. */
static void write_updates(nnef_writer *w)
{
    tac_port_info port;
    size_t count = tac_graph_port_count(w->graph, TAC_PORT_STATE);
    nnef_text *next = check_memory(w, tac_pool_take(&w->pool, count + 1, sizeof *next));
    for (size_t i = 0; nnef_writer_ok(w) && get_port(w->graph, TAC_PORT_STATE, i, &port); i++)
        next[i] = tac_nnef_emit(w, "reshape(%s, shape = %s)",
                                write_value(w, port.next ? port.next : port.node).text,
                                tac_nnef_format_list(port.shape).text);
    for (size_t i = 0; nnef_writer_ok(w) && get_port(w->graph, TAC_PORT_STATE, i, &port); i++)
        tac_nnef_emit(w, "update(%s, %s)", w->notes[port.node].written.text, next[i].text);
}

static void check_input(nnef_writer *w, const tac_graph *g, const tac_port_info *port)
{
    for (int axis = 0; axis < port->shape.rank; axis++) {
        if (tac_dim_is_fixed(port->shape.dims[axis]))
            continue;
        char shape[256];
        tac_error error;
        tac_error_set(
            &error, TAC_ERR_UNSUPPORTED,
            "NNEF cannot express the input \"%s\", which is %s: every size must be "
            "fixed. Bind each flexible one when loading (the command's --dim), or save it as ONNX.",
            port->name, tac_describe(g, port->dtype, port->shape, shape, sizeof shape));
        tac_graph_fail(w->graph, error.status, error.message);
    }
}

static void refuse_sizes_from_data(nnef_writer *w, const tac_graph *g)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    for (uint32_t id = 1; nnef_writer_ok(w) && tac_graph_node(g, id, &node); id++) {
        if (strcmp(node.op, "measure") != 0)
            continue;
        tac_error error;
        tac_error_set(&error, TAC_ERR_UNSUPPORTED,
                      "NNEF cannot express \"%s\", where data decides a size or a branch. Save it "
                      "as ONNX.",
                      node.name ? node.name : node.op);
        tac_graph_fail(w->graph, error.status, error.message);
    }
}

static void copy_graph(nnef_writer *w, const tac_graph *g)
{
    size_t input_count = tac_graph_port_count(g, TAC_PORT_INPUT);
    size_t output_count = tac_graph_port_count(g, TAC_PORT_OUTPUT);
    if (input_count == 0 || output_count == 0)
        tac_graph_fail(w->graph, TAC_ERR_UNSUPPORTED,
                       "NNEF cannot express a graph that has no input or no output.");
    tac_value *ports =
        check_memory(w, tac_pool_take(&w->pool, input_count + output_count, sizeof *ports));
    tac_port_info port;
    for (size_t i = 0; nnef_writer_ok(w) && get_port(g, TAC_PORT_INPUT, i, &port); i++) {
        check_input(w, g, &port);
        ports[i] = tac_input(w->graph, port.name, port.dtype, port.shape);
    }
    refuse_sizes_from_data(w, g);
    if (nnef_writer_ok(w))
        tac_call(w->graph, g, ports, input_count, ports + input_count, output_count);
    for (size_t i = 0; nnef_writer_ok(w) && get_port(g, TAC_PORT_OUTPUT, i, &port); i++)
        tac_output(port.name, ports[input_count + i]);
}

static void write_playback(nnef_writer *w, tac_buffer *text)
{
    size_t count = tac_graph_port_count(w->graph, TAC_PORT_INPUT);
    const char **names =
        (const char **)check_memory(w, tac_pool_take(&w->pool, count, sizeof *names));
    tac_port_info port;
    for (size_t i = 0; nnef_writer_ok(w) && get_port(w->graph, TAC_PORT_INPUT, i, &port); i++)
        names[i] = w->notes[port.node].written.text;
    tac_metadata metadata = {0};
    if (nnef_writer_ok(w) && !tac_metadata_describe(&metadata, &w->pool, w->graph, names))
        check_memory(w, NULL);
    tac_nnef_write_metadata(text, &metadata);
}

static void write_text(nnef_writer *w, tac_buffer *text)
{
    tac_buffer_printf(text, "version 1.0;\n\ngraph main(");
    write_sources(w, TAC_PORT_INPUT, text);
    write_sources(w, TAC_PORT_STATE, text);
    tac_buffer_printf(text, ") -> (");
    write_outputs(w, text);
    write_updates(w);
    tac_buffer_printf(text, ")\n{\n");
    tac_buffer_append(text, w->body.data, w->body.count);
    tac_buffer_printf(text, "}\n");
    write_playback(w, text);

    w->files = check_memory(w, tac_pool_grow(&w->pool, w->files, w->file_count, sizeof *w->files));
    if (text->failed || w->body.failed)
        check_memory(w, NULL);
    if (nnef_writer_ok(w))
        w->files[w->file_count++] = (tac_named_bytes){NNEF_GRAPH_FILE, tac_buffer_bytes(text)};
}

typedef tac_status container_writer(const char *path, const tac_named_bytes *files, size_t count,
                                    tac_error *error);

static tac_status save(const tac_graph *g, const char *path, container_writer *write_container,
                       tac_error *error)
{
    nnef_writer w = {.graph = tac_graph_new()};
    tac_buffer text = {0};
    copy_graph(&w, g);
    if (nnef_writer_ok(&w))
        write_text(&w, &text);
    tac_status status = tac_graph_error(w.graph, error);
    if (status == TAC_OK)
        status = write_container(path, w.files, w.file_count, error);
    tac_buffer_free(&text);
    tac_buffer_free(&w.body);
    tac_pool_free(&w.pool);
    tac_graph_free(w.graph);
    return status;
}

tac_status tac_nnef_save_folder(const tac_graph *g, const char *path, tac_error *error)
{
    return save(g, path, tac_write_folder, error);
}

tac_status tac_nnef_save_archive(const tac_graph *g, const char *path, tac_error *error)
{
    return save(g, path, tac_nnef_write_archive, error);
}
