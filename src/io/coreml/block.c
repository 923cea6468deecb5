/* Runs a block of MIL against the builder, one operation at a time. */
#include "io/coreml/ops/operations.h"

#include <stdio.h>

static const mil_operation *find_operation(tac_bytes type)
{
    static const mil_operation *const families[] = {
        tac_mil_control_operations,   tac_mil_elementwise_operations, tac_mil_shape_operations,
        tac_mil_index_operations,     tac_mil_reduce_operations,      tac_mil_layer_operations,
        tac_mil_recurrent_operations, tac_mil_resize_operations,      tac_mil_weight_operations};
    for (size_t i = 0; i < TAC_COUNT(families); i++)
        for (const mil_operation *operation = families[i]; operation->type; operation++)
            if (mil_equals(type, operation->type))
                return operation;
    return NULL;
}

typedef struct missing_list {
    tac_names seen;
    char text[768];
    size_t used;
} missing_list;

static void note_missing(mil_reader *r, missing_list *missing, const char *type)
{
    if (missing->used >= sizeof missing->text || tac_names_get(&missing->seen, type))
        return;
    if (!tac_names_set(&missing->seen, &r->loader->scratch, type, missing))
        tac_mil_fail(r, TAC_ERR_MEMORY, "out of memory");
    missing->used +=
        (size_t)snprintf(missing->text + missing->used, sizeof missing->text - missing->used,
                         "%s\"%s\"", missing->used ? ", " : "", type);
}

static void list_missing(mil_reader *r, tac_bytes block, int depth, missing_list *missing)
{
    if (depth > MIL_MAX_DEPTH)
        tac_mil_fail(r, TAC_ERR_LIMIT, "loops and branches nest more than %d deep", MIL_MAX_DEPTH);
    for (tac_pb_field f = mil_fields(r, block); mil_next(r, &f, BLOCK_OPERATIONS);) {
        tac_bytes type = mil_bytes(r, f.bytes, OPERATION_TYPE);
        if (!find_operation(type))
            note_missing(r, missing, tac_mil_string(r, type));
        for (tac_pb_field inner = mil_fields(r, f.bytes); mil_next(r, &inner, OPERATION_BLOCKS);)
            list_missing(r, inner.bytes, depth + 1, missing);
    }
}

void tac_mil_check_support(mil_reader *r, tac_bytes block)
{
    missing_list missing = {0};
    list_missing(r, block, 0, &missing);
    if (missing.used)
        tac_mil_fail(r, TAC_ERR_UNSUPPORTED,
                     "the program uses operations that tactus does not support: %s", missing.text);
}

void tac_mil_run_operation(mil_reader *r, tac_bytes message)
{
    mil_arguments_read read = {0};
    mil_call call = {.reader = r,
                     .read = &read,
                     .operation = find_operation(mil_bytes(r, message, OPERATION_TYPE)),
                     .message = message,
                     .name = "",
                     .output_count = tac_pb_count(message, OPERATION_OUTPUTS, &r->damaged)};
    call.outputs = tac_loader_take(r->loader, call.output_count + 1, sizeof *call.outputs);
    tac_pb_field output = mil_fields(r, message);
    if (mil_next(r, &output, OPERATION_OUTPUTS))
        call.name = tac_mil_string(r, mil_bytes(r, output.bytes, NAMED_NAME));
    if (!call.operation || !mil_ok(r))
        return;

    tac_graph_set_label(r->graph, call.name);
    tac_value first = call.operation->build(&call);
    if (first.graph)
        tac_mil_set_output(&call, 0, first);
    tac_mil_check_read(&call);
    const mil_value *value = call.outputs;
    for (output = mil_fields(r, message); mil_next(r, &output, OPERATION_OUTPUTS);)
        tac_mil_define(r, output.bytes, *value++);
}

void tac_mil_run_block(mil_reader *r, tac_bytes block)
{
    tac_mil_count_work(r, block.count + 1);
    for (tac_pb_field f = mil_fields(r, block); mil_next(r, &f, BLOCK_OPERATIONS);)
        tac_mil_run_operation(r, f.bytes);
}
