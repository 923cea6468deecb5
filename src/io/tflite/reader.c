/* Reads a TFLite model: picks a signature's subgraph, and declares its ports. */
#include "io/tflite/reader.h"

#include "io/formats.h"

#include <stdio.h>
#include <string.h>

static void report_signatures(tfl_reader *r, fb_vector signatures, const char *wanted)
{
    char names[512] = "none";
    size_t used = 0;
    for (size_t i = 0; i < signatures.count && used < sizeof names; i++)
        used += (size_t)snprintf(
            names + used, sizeof names - used, "%s\"%s\"", used ? ", " : "",
            tac_tfl_string(r, fb_string(tac_fb_table_item(signatures, i), SIGNATURE_KEY)));
    tac_tfl_fail(r, TAC_ERR_ARGUMENT, "the model has no signature \"%s\"; it has %s", wanted,
                 names);
}

/* The default is the first subgraph, whose signature may be absent. */
static fb_table choose_signature(tfl_reader *r)
{
    const char *wanted = r->loader->options.function;
    fb_vector signatures = fb_list(r->model, MODEL_SIGNATURES);
    for (size_t i = 0; i < signatures.count; i++) {
        fb_table signature = tac_fb_table_item(signatures, i);
        tac_bytes key = fb_string(signature, SIGNATURE_KEY);
        if (wanted ? key.count == strlen(wanted) && tac_has_at(key, 0, wanted)
                   : fb_int(signature, SIGNATURE_SUBGRAPH) == 0)
            return signature;
    }
    if (wanted)
        report_signatures(r, signatures, wanted);
    return (fb_table){.buffer = &r->file};
}

/* A port has the name that the signature gives its tensor, or else the tensor's own. */
static const char *port_name(tfl_reader *r, fb_vector aliases, int64_t index,
                             const tfl_tensor *tensor, const char *kind)
{
    tac_bytes name = fb_string(tensor->table, TENSOR_NAME);
    tac_tfl_count_work(r, aliases.count);
    for (size_t i = aliases.count; i-- > 0;) {
        fb_table alias = tac_fb_table_item(aliases, i);
        if (fb_int(alias, ALIAS_TENSOR) == index)
            name = fb_string(alias, ALIAS_NAME);
    }
    if (tensor->type->kind == TFL_RESOURCE)
        tac_tfl_fail(r, TAC_ERR_UNSUPPORTED, "a variable's handle cannot be an %s", kind);
    return tac_tfl_port_name(r, tac_tfl_string(r, name), kind);
}

static tfl_value declare_input(tfl_reader *r, const tfl_tensor *tensor, const char *name)
{
    tac_shape shape = r->loader->avoids_flexible_sizes ? tac_tfl_stored_shape(r, tensor)
                                                       : tac_tfl_flexible_shape(r, tensor);
    char texts[TAC_MAX_RANK][96];
    const char *dim_names[TAC_MAX_RANK] = {NULL};
    for (int axis = 0; axis < shape.rank; axis++) {
        r->has_flexible_input |= shape.dims[axis] == TAC_ANY;
        if (axis == 0 && shape.rank > 1)
            dim_names[axis] = "batch";
        else if (snprintf(texts[axis], sizeof *texts, "%s_%d", name, axis) < (int)sizeof *texts)
            dim_names[axis] = texts[axis];
    }
    if (tensor->type->kind == TFL_COMPLEX && shape.rank < TAC_MAX_RANK)
        shape.dims[shape.rank++] = 2;
    tac_dtype dtype = tensor->type->dtype;
    tac_value given = tac_loader_input(r->loader, name, tac_argument_type(dtype), shape, dim_names);
    return tac_tfl_from_elements(tensor, dtype == TAC_F64 ? tac_cast(given, dtype) : given);
}

static void read_function(tfl_reader *r, fb_table signature, tfl_subgraph *subgraph)
{
    size_t input_count = subgraph->inputs.count, output_count = subgraph->outputs.count;
    if (output_count == 0)
        tac_tfl_fail(r, TAC_ERR_FORMAT, "it has no output");
    tac_tfl_check_support(r, subgraph);
    tfl_value *inputs = tac_tfl_take(r, input_count, sizeof *inputs);
    tfl_value *outputs = tac_tfl_take(r, output_count, sizeof *outputs);
    for (size_t i = 0; i < input_count && tfl_ok(r); i++) {
        int64_t index = tac_fb_item(subgraph->inputs, i);
        const tfl_tensor *tensor = tac_tfl_tensor(r, subgraph, index);
        inputs[i] = declare_input(
            r, tensor, port_name(r, fb_list(signature, SIGNATURE_INPUTS), index, tensor, "input"));
    }
    tac_tfl_run(r, subgraph, inputs, input_count, outputs, output_count);
    tac_graph_set_label(r->graph, NULL);
    for (size_t i = 0; i < output_count && tfl_ok(r); i++) {
        int64_t index = tac_fb_item(subgraph->outputs, i);
        const tfl_tensor *tensor = tac_tfl_tensor(r, subgraph, index);
        const char *name =
            port_name(r, fb_list(signature, SIGNATURE_OUTPUTS), index, tensor, "output");
        tac_value value = tac_tfl_to_elements(outputs[i]);
        if (!value.graph)
            tac_tfl_fail(r, TAC_ERR_UNSUPPORTED, "the output \"%s\" is a variable", name);
        tac_output(name, tac_dtype_of(value) == TAC_F64 ? tac_cast(value, TAC_F32) : value);
    }
    tac_tfl_update_states(r);
}

/* The converter marks sizes as flexible without checking that the model allows it. LiteRT runs at
 * the stored sizes until it is told others, and so do we if nothing else loads. */
static void consider_stored_sizes(const tfl_reader *r)
{
    tac_loader *loader = r->loader;
    tac_status status = tac_graph_error(r->graph, NULL);
    if (r->has_flexible_input && !loader->try_again &&
        (status == TAC_ERR_SHAPE || status == TAC_ERR_UNSUPPORTED) &&
        loader->options.input_count == 0 && loader->options.dim_count == 0)
        loader->try_again = loader->avoids_flexible_sizes = true;
}

tac_status tac_tflite_read(tac_loader *loader)
{
    tfl_reader r = {.loader = loader, .graph = loader->model->graph};
    r.file.bytes = loader->source.bytes;
    r.work_left = TFL_WORK_ALLOWANCE + (uint64_t)r.file.bytes.count * TFL_WORK_RATIO;
    r.model = tac_fb_root(&r.file);
    if (fb_int(r.model, MODEL_VERSION) != TFL_SCHEMA_VERSION)
        tac_tfl_fail(&r, TAC_ERR_UNSUPPORTED, "its schema is version %d, and tactus reads %d",
                     fb_int(r.model, MODEL_VERSION), TFL_SCHEMA_VERSION);
    r.code_count = fb_list(r.model, MODEL_OPERATOR_CODES).count;
    r.codes = tac_tfl_take(&r, r.code_count, sizeof *r.codes);
    r.subgraph_count = fb_list(r.model, MODEL_SUBGRAPHS).count;
    r.subgraphs = tac_tfl_take(&r, r.subgraph_count, sizeof *r.subgraphs);

    fb_table signature = choose_signature(&r);
    tfl_subgraph *subgraph = tac_tfl_subgraph(&r, fb_int(signature, SIGNATURE_SUBGRAPH));
    if (subgraph)
        read_function(&r, signature, subgraph);
    if (r.file.damaged)
        tac_tfl_fail(&r, TAC_ERR_FORMAT, "it is damaged");
    consider_stored_sizes(&r);
    return tac_graph_error(r.graph, NULL);
}
