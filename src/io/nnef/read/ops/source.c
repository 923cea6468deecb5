/* NNEF's operations that bring tensors into the graph, and `update`, which makes state. */
#include "io/nnef/read/ops/operations.h"
#include "io/nnef/syntax/parse.h"
#include "io/nnef/tensor_file.h"

#include <tactus/inspect.h>

static tac_dtype dtype_of(const nnef_call *call)
{
    if (call->generic == NNEF_STRING)
        tac_nnef_refuse(call, "a tensor cannot hold strings");
    return tac_nnef_dtype(call->reader, call->generic);
}

/* The name that the graph gives the call's result: an empty one, inside a larger expression. */
static const nnef_symbol *target_of(const nnef_call *call)
{
    const nnef_term *target = call->reader->statement->operands, *value = target->next;
    bool whole = value->place.line == call->place.line && value->place.column == call->place.column;
    return whole && target->symbol ? target->symbol : &call->reader->doc->placeholder_symbol;
}

static tac_value external(nnef_call *call)
{
    const nnef_symbol *name = target_of(call);
    if (!name->external)
        return tac_nnef_refuse(call, "it must be the whole right side of an assignment");
    tac_shape shape = tac_nnef_extents(call, "shape");
    tac_dtype dtype = dtype_of(call);
    tac_loader *loader = call->reader->doc->loader;
    return tac_cast(tac_loader_input(loader, name->text, tac_argument_type(dtype), shape, NULL),
                    dtype);
}

static tac_value constant(nnef_call *call)
{
    nnef_value values = tac_nnef_argument(call, "value");
    tac_shape shape = tac_nnef_extents(call, "shape");
    tac_dim count = tac_nnef_volume(call->reader->graph, shape, 0, shape.rank);
    dtype_of(call);
    if (!nnef_ok(call->reader->doc) || (values.count != 1 && values.count != count))
        return tac_nnef_refuse(call, "value has %u items, but needs 1 or %lld", values.count,
                               (long long)count);
    return tac_nnef_constant(call->reader, values.items, values.count, shape);
}

/* Labels that are equal but for case share one symbol, and so one tensor. */
nnef_symbol *tac_nnef_open_label(nnef_reader *r, const char *label)
{
    const char *name = tac_nnef_file_name(r->doc->loader, label, ".dat");
    nnef_symbol *symbol = name ? tac_nnef_symbol(r->doc, name, strlen(name)) : NULL;
    if (symbol && !symbol->has_file)
        symbol->has_file = tac_nnef_find_file(&r->container, name, &symbol->file);
    return symbol;
}

static nnef_symbol *read_label(const nnef_call *call)
{
    nnef_reader *r = call->reader;
    const char *label = tac_nnef_argument(call, "label").text;
    if (!tac_nnef_count_terms(r->doc, call->place, strlen(label) / 8))
        return NULL;
    nnef_symbol *file = tac_nnef_open_label(r, label);
    if (!file)
        tac_nnef_refuse(call, "the label '%.200s' leads outside the model", label);
    if (!file || file->stored.graph)
        return file;

    tac_error error = {TAC_ERR_FORMAT, "it is missing"};
    nnef_stored stored;
    if (file->has_file &&
        tac_nnef_read_tensor(file->file, r->scalar, &r->doc->loader->options.allocator, &stored,
                             &error) == TAC_OK) {
        file->stored = tac_constant(r->graph, stored.tensor);
        file->stored_codes = stored.codes;
        tac_release(&r->doc->loader->options.allocator, stored.tensor.data);
        return file;
    }
    tac_nnef_fail(r->doc, call->place, error.status, "cannot read %.200s.dat: %s", label,
                  error.message);
    return NULL;
}

static tac_value variable(nnef_call *call)
{
    nnef_reader *r = call->reader;
    const nnef_symbol *name = target_of(call), *file = read_label(call);
    if (!file)
        return (tac_value){0};

    tac_value value = file->stored;
    tac_shape shape = tac_nnef_extents(call, "shape");
    if (tac_dtype_of(value) != dtype_of(call) || !nnef_same_shape(tac_shape_of(value), shape)) {
        char declared[128], stored[128];
        return tac_nnef_refuse(
            call, "%s is declared as %s, but its file holds %s", name->text,
            tac_describe(r->graph, dtype_of(call), shape, declared, sizeof declared),
            tac_describe(r->graph, tac_dtype_of(value), tac_shape_of(value), stored,
                         sizeof stored));
    }
    if (file->stored_codes && !r->quantizer)
        return tac_nnef_refuse(
            call, "%s is stored quantised, so it needs an entry in %s with a standard operation",
            name->text, NNEF_QUANT_FILE);
    if (file->stored_codes)
        value = tac_nnef_dequantize(r->quantizer, value);
    if (!name->updated)
        return value;
    tac_tensor initial;
    if (file->stored_codes && tac_known_data(value, &initial))
        value = tac_constant(r->graph, initial);
    return tac_state(name->text, value);
}

static tac_value update(nnef_call *call)
{
    tac_value state = nnef_operand(call, 0), next = nnef_operand(call, 1);
    tac_node_info node = TAC_INIT(tac_node_info);
    if (!tac_graph_node(state.graph, state.id, &node) || strcmp(node.op, "state") != 0)
        return tac_nnef_refuse(call, "its first argument must be the name of a variable");
    tac_state_update(state, next);
    return next;
}

const nnef_operation tac_nnef_source_operations[] = {
    {"external", "shape: integer[]", .build = external},
    {"constant", "shape: integer[], value: ?[]", .build = constant},
    {"variable", "shape: integer[], label: string", .build = variable},
    {"update", "variable: tensor<?>, value: tensor<?>", .build = update},
    {.name = NULL},
};
