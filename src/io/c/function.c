/* The function that builds the graph: sizes, their checks, nodes, ports, and then playback. */
#include "base/sizes.h"
#include "io/c/writer.h"

#include <inttypes.h>
#include <math.h>
#include <tactus/playback.h>

static size_t most_attributes(const c_writer *w)
{
    size_t most = 1;
    tac_node_attribute attribute;
    for (uint32_t id = 1; id <= w->node_count; id++)
        while (w->rows[id] && tac_graph_attribute(w->g, id, most, &attribute))
            most++;
    return most;
}

static void write_helpers(const c_writer *w)
{
    const char *name = w->name;
    tac_buffer_printf(w->out,
                      "static tac_shape %s_resolve(tac_shape list, const tac_dim *sizes)\n"
                      "{\n"
                      "    for (int i = 0; i < list.rank; i++)\n"
                      "        if (list.dims[i] >= %s_SIZE(0) && list.dims[i] < %s_SIZE(%zu))\n"
                      "            list.dims[i] = sizes[list.dims[i] - %s_SIZE(0)];\n"
                      "    return list;\n"
                      "}\n\n",
                      name, name, name, w->needed_size_count + (w->needed_size_count == 0), name);
    tac_buffer_printf(
        w->out,
        "static void %s_add_node(tac_graph *g, const struct %s_node *row, const tac_dim *sizes)\n"
        "{\n"
        "    tac_node_attribute attributes[%zu] = {{.name = NULL}};\n"
        "    for (size_t i = 0; i < row->attribute_count; i++) {\n"
        "        attributes[i] = row->attributes[i];\n"
        "        attributes[i].dims = %s_resolve(attributes[i].dims, sizes);\n"
        "    }\n"
        "    tac_node_info node = {.size = sizeof node, .op = row->op, .name = row->name,\n"
        "        .dtype = row->dtype, .shape = %s_resolve(row->shape, sizes),\n"
        "        .inputs = row->inputs, .input_count = row->input_count, .data = row->data};\n"
        "    tac_graph_add_node(g, &node, attributes, row->attribute_count);\n"
        "}\n\n",
        name, name, most_attributes(w), name, name);
}

static void write_dim(const c_writer *w, const char *before, tac_dim dim)
{
    const c_size *size = tac_c_size_of(w, dim);
    tac_buffer_printf(w->out, "%s", before);
    if (size)
        tac_buffer_printf(w->out, "sizes[%zu]", size->index);
    else
        tac_c_integer(w->out, dim);
}

static void write_text(const c_writer *w, const char *before, const char *text)
{
    tac_buffer_printf(w->out, "%s", before);
    tac_c_text(w->out, text);
}

/* Under -ffast-math, a call that is seen to pass NaN or infinity may be dropped. */
static void write_reals(const c_writer *w, const double *numbers, size_t count, tac_dtype dtype)
{
    for (size_t i = 0; i < count; i++) {
        bool is_hidden = !isfinite(numbers[i]);
        tac_buffer_printf(w->out, is_hidden ? ", (volatile %s){" : ", ",
                          dtype == TAC_F32 ? "float" : "double");
        tac_c_real(w->out, numbers[i], dtype);
        tac_buffer_printf(w->out, "%s", is_hidden ? "}" : "");
    }
}

static void write_size(const c_writer *w, tac_dim dim)
{
    static const char *const calls[] = {
        [TAC_DIM_SYMBOL] = "new_measured",
        [TAC_DIM_ADD] = "add",
        [TAC_DIM_MUL] = "mul",
        [TAC_DIM_DIV] = "div",
        [TAC_DIM_MIN] = "min",
        [TAC_DIM_MAX] = "max",
    };
    tac_dim_info info = TAC_INIT(tac_dim_info);
    tac_graph_dim(w->g, dim, &info);
    write_dim(w, "    ", dim);
    if (info.kind != TAC_DIM_SYMBOL || tac_c_size_of(w, dim)->is_measured) {
        tac_buffer_printf(w->out, " = tac_dim_%s(g", calls[info.kind]);
        write_dim(w, ", ", info.a);
        write_dim(w, ", ", info.b);
        tac_buffer_printf(w->out, ");\n");
        return;
    }
    int64_t bound;
    tac_dim_range(w->g, dim, NULL, &bound);
    write_text(w, " = tac_dim_new(g, ", info.name);
    if (bound == INT64_MAX)
        tac_buffer_printf(w->out, ", TAC_ANY);\n");
    else
        tac_buffer_printf(w->out, ", TAC_UPTO(%" PRId64 "));\n", bound);
}

static void write_sizes(const c_writer *w)
{
    for (size_t i = 0; i < w->size_count; i++)
        if (w->sizes[i].is_needed)
            write_size(w, tac_size_at(i));
    tac_dim_check check;
    for (size_t i = 0; tac_graph_check(w->g, i, &check); i++) {
        write_dim(w, "    tac_graph_add_check(g, (tac_dim_check){", check.slack);
        write_text(w, check.exact ? ", true,\n    " : ", false,\n    ", check.message);
        tac_buffer_printf(w->out, "});\n");
    }
}

static void write_ports(const c_writer *w)
{
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; tac_graph_port(w->g, TAC_PORT_STATE, i, &port); i++)
        if (port.next)
            tac_buffer_printf(w->out,
                              "    tac_state_update((tac_value){g, %u}, (tac_value){g, %u});\n",
                              (unsigned)w->rows[port.node], (unsigned)w->rows[port.next]);
    for (size_t i = 0; tac_graph_port(w->g, TAC_PORT_OUTPUT, i, &port); i++) {
        write_text(w, "    tac_output(", port.name);
        tac_buffer_printf(w->out, ", (tac_value){g, %u});\n", (unsigned)w->rows[port.node]);
    }
}

static void write_playback(const c_writer *w)
{
    tac_playback p = TAC_INIT(tac_playback);
    tac_graph_playback(w->g, &p);
    if (p.sample_rate != 0) {
        tac_buffer_printf(w->out, "    tac_graph_set_sample_rate(g");
        write_reals(w, &p.sample_rate, 1, TAC_F64);
        tac_buffer_printf(w->out, ");\n");
    }
    if (p.time_input) {
        write_text(w, "    tac_graph_set_time_axis(g, ", p.time_input);
        tac_buffer_printf(w->out, ", %d);\n", p.time_axis);
    }
    if (p.prewarm || p.settles)
        tac_buffer_printf(w->out, "    tac_graph_set_prewarm(g, %" PRId64 ", %s);\n", p.prewarm,
                          p.settles ? "true" : "false");
    if (p.look_ahead)
        tac_buffer_printf(w->out, "    tac_graph_set_look_ahead(g, %" PRId64 ");\n", p.look_ahead);
    if (!isnan(p.loudness_db) || !isnan(p.input_level_dbu) || !isnan(p.output_level_dbu)) {
        tac_buffer_printf(w->out, "    tac_graph_set_levels(g");
        write_reals(w, (double[]){p.loudness_db, p.input_level_dbu, p.output_level_dbu}, 3,
                    TAC_F64);
        tac_buffer_printf(w->out, ");\n");
    }
    for (size_t i = 0; i < p.knob_count; i++) {
        tac_knob knob = p.knobs[i];
        write_text(w, "    tac_graph_set_knob(g, (tac_knob){", knob.name);
        write_reals(w, (double[]){knob.least, knob.greatest, knob.initial}, 3, TAC_F32);
        tac_buffer_printf(w->out, "});\n");
    }
}

void tac_c_write_function(const c_writer *w)
{
    write_helpers(w);
    tac_buffer_printf(w->out,
                      "tac_graph *%s_graph(void)\n"
                      "{\n"
                      "    tac_dim *sizes = calloc(%zu, sizeof *sizes);\n"
                      "    if (!sizes)\n"
                      "        return NULL;\n"
                      "    tac_graph *g = tac_graph_new();\n",
                      w->name, w->needed_size_count + (w->needed_size_count == 0));
    write_sizes(w);
    tac_buffer_printf(w->out,
                      "    for (const struct %s_node *row = %s_nodes; row->op; row++)\n"
                      "        %s_add_node(g, row, sizes);\n"
                      "    free(sizes);\n",
                      w->name, w->name, w->name);
    write_ports(w);
    write_playback(w);
    tac_buffer_printf(w->out, "    return g;\n}\n");
}
