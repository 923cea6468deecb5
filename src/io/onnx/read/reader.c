/* The ONNX reader: declares a file's inputs, and has the rest built. */
#include "io/common/flow.h"
#include "io/common/protobuf.h"
#include "io/formats.h"
#include "io/onnx/read/document.h"

#include <string.h>

/* NULL also for what some exporters call every unknown size, related or not. */
static const char *dim_name(onnx_document *document, tac_bytes dim)
{
    tac_pb_field field = tac_pb_find(dim, DIM_NAME, &document->damaged);
    const char *name = tac_pb_string(&field, &document->loader->scratch);
    if (!name)
        tac_loader_fail(document->loader, TAC_ERR_MEMORY, "out of memory.");
    return name && name[0] && strcmp(name, "?") != 0 && strcmp(name, "None") != 0 ? name : NULL;
}

static tac_value declare_input(onnx_document *document, const char *name, tac_bytes type)
{
    tac_loader *loader = document->loader;
    bool *damaged = &document->damaged;
    tac_pb_field tensor = tac_pb_find(type, TYPE_TENSOR, damaged);
    int64_t element = (int64_t)tac_pb_find(tensor.bytes, TENSOR_TYPE_ELEMENT, damaged).number;
    tac_pb_field dims = tac_pb_find(tensor.bytes, TENSOR_TYPE_SHAPE, damaged);
    if (tac_pb_count(dims.bytes, SHAPE_DIM, damaged) > TAC_MAX_RANK)
        tac_loader_fail(loader, TAC_ERR_LIMIT, "input \"%s\" has over %d axes, the limit.", name,
                        TAC_MAX_RANK);
    if (tac_onnx_check_intact(document) && !tac_onnx_dtype(element))
        tac_loader_fail(loader, TAC_ERR_UNSUPPORTED,
                        "input \"%s\" is %s%s, which is not supported.", name,
                        tensor.tag ? "a tensor of " : "not a tensor",
                        tensor.tag ? tac_onnx_element_name(element) : "");
    if (tac_loader_failed(loader))
        return (tac_value){0};

    tac_shape shape = {.rank = dims.tag ? 0 : -1};
    const char *names[TAC_MAX_RANK] = {0};
    for (tac_pb_field f = tac_pb_open(dims.bytes, damaged); tac_pb_next(&f);) {
        if (f.tag != SHAPE_DIM)
            continue;
        tac_pb_field size = tac_pb_find(f.bytes, DIM_VALUE, damaged);
        names[shape.rank] = dim_name(document, f.bytes);
        shape.dims[shape.rank++] =
            size.tag && (int64_t)size.number >= 0 ? (int64_t)size.number : TAC_ANY;
    }
    tac_onnx_check_intact(document);
    tac_dtype dtype = tac_onnx_dtype(element);
    return tac_cast(tac_loader_input(loader, name, tac_argument_type(dtype), shape, names), dtype);
}

static bool is_own_file(onnx_document *document)
{
    tac_bytes producer =
        tac_pb_find(document->loader->source.bytes, MODEL_PRODUCER, &document->damaged).bytes;
    return producer.count == strlen(ONNX_OWN_PRODUCER) &&
           memcmp(producer.data, ONNX_OWN_PRODUCER, producer.count) == 0;
}

/* The state that an output of tactus's own file updates, made now; or none. */
static tac_value declare_state(onnx_document *document, const char *output)
{
    size_t length = strlen(output), ending = strlen(ONNX_STATE_ENDING);
    if (length <= ending || strcmp(output + length - ending, ONNX_STATE_ENDING) != 0)
        return (tac_value){0};
    char *name = tac_loader_take(document->loader, length - ending + 1, 1);
    const onnx_definition *meaning =
        name ? tac_names_get(&document->main->definitions, memcpy(name, output, length - ending))
             : NULL;
    if (!meaning || !meaning->initializer)
        return (tac_value){0};
    tac_value state = tac_state(name, tac_onnx_tensor(document, meaning->initializer));
    return meaning->initializer->value = state;
}

/* Where a branch could give either of two ranks, the file's word for an output settles it. */
static void check_rank(onnx_document *document, size_t output, tac_value value)
{
    bool *damaged = &document->damaged;
    tac_pb_field tensor = tac_pb_find(document->main->output_types[output], TYPE_TENSOR, damaged);
    tac_pb_field dims = tac_pb_find(tensor.bytes, TENSOR_TYPE_SHAPE, damaged);
    size_t stated = tac_pb_count(dims.bytes, SHAPE_DIM, damaged);
    if (stated && stated != (size_t)tac_shape_of(value).rank &&
        tac_loader_can_backtrack(document->loader))
        tac_loader_fail(document->loader, TAC_ERR_SHAPE,
                        "output \"%s\" does not have the %zu axes that the file states.",
                        document->main->outputs.items[output], stated);
}

static void build_model(onnx_document *document)
{
    tac_loader *loader = document->loader;
    const onnx_graph *graph = document->main;
    const onnx_strings *names = &graph->outputs;
    if (names->count == 0)
        tac_loader_fail(loader, TAC_ERR_FORMAT, "the graph has no outputs.");
    tac_value *inputs = tac_loader_take(loader, graph->inputs.count, sizeof *inputs);
    tac_value *outputs = tac_loader_take(loader, names->count, sizeof *outputs);
    tac_value *states = tac_loader_take(loader, names->count, sizeof *states);
    if (!inputs || !outputs || !states || !tac_onnx_supported(document, graph))
        return;

    for (size_t i = 0; i < graph->inputs.count && !tac_loader_failed(loader); i++) {
        const onnx_definition *meaning = tac_names_get(&graph->definitions, graph->inputs.items[i]);
        if (meaning && !meaning->initializer)
            inputs[i] = declare_input(document, graph->inputs.items[i], graph->input_types[i]);
    }
    tac_onnx_read_metadata(document);
    document->is_own = is_own_file(document);
    for (size_t i = 0; document->is_own && i < names->count; i++)
        states[i] = declare_state(document, names->items[i]);
    tac_onnx_build(document, inputs, outputs);
    for (size_t i = 0; i < names->count && !tac_loader_failed(loader); i++) {
        check_rank(document, i, outputs[i]);
        if (states[i].graph)
            tac_state_update(states[i], outputs[i]);
        else
            tac_output(names->items[i],
                       tac_cast(outputs[i], tac_argument_type(tac_dtype_of(outputs[i]))));
    }
}

tac_status tac_onnx_read(tac_loader *loader)
{
    onnx_document document = {.loader = loader, .staging.allocator = loader->options.allocator};
    if (loader->options.function)
        tac_loader_fail(loader, TAC_ERR_ARGUMENT,
                        "an ONNX model has one graph, so there is no function \"%s\" to choose.",
                        loader->options.function);
    if (tac_onnx_parse(&document))
        build_model(&document);
    tac_buffer_free(&document.staging);
    return tac_graph_error(loader->model->graph, NULL);
}
