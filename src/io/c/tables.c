/* The weights and the nodes, as data. Compilers take tables far faster than as many calls, and
 * strings far faster than as many numbers. */
#include "base/sizes.h"
#include "io/c/writer.h"

#include <math.h>
#include <string.h>

enum { ALIGNMENT = 8, INPUTS_PER_LINE = 16 };

c_size *tac_c_size_of(const c_writer *w, tac_dim dim)
{
    bool is_size = dim >= tac_size_at(0) && dim < tac_size_at(w->size_count);
    return is_size ? &w->sizes[tac_size_index(dim)] : NULL;
}

static tac_node_info node_at(const c_writer *w, uint32_t id)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    tac_graph_node(w->g, id, &node);
    return node;
}

static tac_bytes weights_of(const c_writer *w, uint32_t id)
{
    tac_node_info node = node_at(w, id);
    size_t count = w->rows[id] && node.data ? tac_dtype_size(node.dtype) : 0;
    for (int axis = 0; count > 0 && axis < node.shape.rank; axis++)
        count *= (size_t)node.shape.dims[axis];
    return (tac_bytes){node.data, count};
}

static size_t padded(size_t count)
{
    return (count + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* A row of the weights that is being filled. */
typedef struct row {
    unsigned char bytes[C_LONGEST_STRING];
    size_t count;
} row;

static void end_row(tac_buffer *out, row *r)
{
    tac_buffer_printf(out, "    ");
    tac_c_string(out, (tac_bytes){r->bytes, r->count});
    tac_buffer_printf(out, ",\n");
    r->count = 0;
}

static void add_to_rows(tac_buffer *out, row *r, tac_bytes bytes)
{
    for (size_t i = 0; i < padded(bytes.count); i++) {
        if (r->count == sizeof r->bytes)
            end_row(out, r);
        r->bytes[r->count++] = i < bytes.count ? bytes.data[i] : 0;
    }
}

static void write_weights(const c_writer *w)
{
    size_t total = 0;
    for (uint32_t id = 1; id <= w->node_count; id++)
        total += padded(weights_of(w, id).count);
    if (total == 0)
        return;
    tac_buffer_printf(w->out,
                      "static const union {\n"
                      "    unsigned char rows[%zu][%zu];\n"
                      "    double alignment;\n"
                      "} %s_weights = {{\n",
                      (total - 1) / C_LONGEST_STRING + 1,
                      total < C_LONGEST_STRING ? total : C_LONGEST_STRING, w->name);
    row r = {.count = 0};
    for (uint32_t id = 1; id <= w->node_count; id++)
        add_to_rows(w->out, &r, weights_of(w, id));
    end_row(w->out, &r);
    tac_buffer_printf(w->out, "}};\n\n");
}

static void write_dims(const c_writer *w, const tac_shape *list)
{
    tac_buffer_printf(w->out, "{%d, {%s", list->rank, list->rank ? "" : "0");
    for (int i = 0; i < list->rank; i++) {
        const c_size *size = tac_c_size_of(w, list->dims[i]);
        tac_buffer_printf(w->out, "%s", i ? ", " : "");
        if (size)
            tac_buffer_printf(w->out, "%s_SIZE(%zu)", w->name, size->index);
        else
            tac_c_integer(w->out, list->dims[i]);
    }
    tac_buffer_printf(w->out, "}}");
}

/* An empty list, or +0.0. */
static bool is_implied(const tac_node_attribute *a)
{
    return a->dims.rank == 0 && a->number == 0 && !signbit(a->number);
}

static void write_attributes(const c_writer *w, uint32_t id)
{
    size_t count = 0;
    tac_node_attribute a;
    for (size_t i = 0; tac_graph_attribute(w->g, id, i, &a); i++) {
        if (is_implied(&a))
            continue;
        tac_buffer_printf(w->out, "%s\n        {.name = \"%s\", .%s = ",
                          count++ ? "," : ",\n     .attributes = (const tac_node_attribute[]){",
                          a.name, a.dims.rank ? "dims" : "number");
        if (a.dims.rank)
            write_dims(w, &a.dims);
        else
            tac_c_real(w->out, a.number, TAC_F64);
        tac_buffer_printf(w->out, "}");
    }
    if (count > 0)
        tac_buffer_printf(w->out, "},\n     .attribute_count = %zu", count);
}

static void write_inputs(const c_writer *w, const uint32_t *inputs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        tac_buffer_printf(w->out, "%s%u",
                          i == 0                ? ",\n     .inputs = (const uint32_t[]){"
                          : i % INPUTS_PER_LINE ? ", "
                                                : ",\n        ",
                          (unsigned)w->rows[inputs[i]]);
    if (count > 0)
        tac_buffer_printf(w->out, "}, .input_count = %zu", count);
}

static void write_node(const c_writer *w, uint32_t id, size_t weights_at)
{
    tac_node_info node = node_at(w, id);
    tac_buffer_printf(w->out, "    /* %u */\n    {.op = \"%s\", .dtype = ", (unsigned)w->rows[id],
                      node.op);
    tac_c_dtype(w->out, node.dtype);
    tac_buffer_printf(w->out, ", .shape = ");
    write_dims(w, &node.shape);
    if (node.name) {
        tac_buffer_printf(w->out, ", .name = ");
        tac_c_text(w->out, node.name);
    }
    if (weights_of(w, id).count > 0)
        tac_buffer_printf(w->out, ",\n     .data = (const char *)&%s_weights + %zu", w->name,
                          weights_at);

    tac_port_info state = TAC_INIT(tac_port_info);
    for (size_t i = 0; strcmp(node.op, "state") == 0 && state.node != id; i++)
        tac_graph_port(w->g, TAC_PORT_STATE, i, &state);
    write_inputs(w, state.node ? &state.initial : node.inputs, state.node ? 1 : node.input_count);
    write_attributes(w, id);
    tac_buffer_printf(w->out, "},\n");
}

void tac_c_write_tables(const c_writer *w)
{
    write_weights(w);
    tac_buffer_printf(w->out,
                      "/* It stands for sizes[i]. */\n"
                      "#define %s_SIZE(i) (-((tac_dim)1 << 62) + (i))\n\n"
                      "static const struct %s_node {\n"
                      "    const char *op, *name;\n"
                      "    tac_dtype dtype;\n"
                      "    tac_shape shape;\n"
                      "    const void *data;\n"
                      "    const uint32_t *inputs;\n"
                      "    const tac_node_attribute *attributes;\n"
                      "    size_t input_count, attribute_count;\n"
                      "} %s_nodes[] = {\n",
                      w->name, w->name, w->name);
    size_t weights_at = 0;
    for (uint32_t id = 1; id <= w->node_count; id++) {
        if (w->rows[id])
            write_node(w, id, weights_at);
        weights_at += padded(weights_of(w, id).count);
    }
    tac_buffer_printf(w->out, "    {.op = NULL},\n};\n\n");
}
