/* What every part of the reader needs: failing, counting work, names and lists. */
#include "io/tflite/reader.h"

#include <stdio.h>
#include <string.h>

tac_value tac_tfl_fail(tfl_reader *r, tac_status status, const char *format, ...)
{
    tac_error error;
    va_list values;
    va_start(values, format);
    tac_error_vset(&error, status, format, values);
    va_end(values);
    if (r->file.damaged)
        tac_loader_fail(r->loader, TAC_ERR_FORMAT, "the TFLite model is damaged or cut short.");
    else
        tac_loader_fail(r->loader, status, "%s.", error.message);
    return (tac_value){r->graph, 0};
}

bool tac_tfl_count_work(tfl_reader *r, uint64_t work)
{
    if (work > r->work_left || r->file.damaged)
        tac_tfl_fail(r, TAC_ERR_LIMIT,
                     "with its weights unpacked and its loops unrolled, the model comes to more "
                     "than %d MiB plus %d times the size of its file",
                     TFL_WORK_ALLOWANCE >> 20, TFL_WORK_RATIO);
    else
        r->work_left -= work;
    return tfl_ok(r);
}

void *tac_tfl_take(tfl_reader *r, uint64_t count, size_t size)
{
    return tac_tfl_count_work(r, count * size) ? tac_loader_take(r->loader, count, size) : NULL;
}

const char *tac_tfl_string(tfl_reader *r, tac_bytes bytes)
{
    char *text = tac_tfl_take(r, bytes.count + 1, 1);
    return text ? memcpy(text, bytes.data, bytes.count) : "";
}

const char *tac_tfl_port_name(tfl_reader *r, const char *wanted, const char *kind)
{
    size_t capacity = strlen(wanted) + TFL_LABEL_BYTES;
    char *name = tac_tfl_take(r, capacity, 1);
    if (!name)
        return "";
    (void)snprintf(name, capacity, "%s", *wanted ? wanted : kind);
    size_t stem = strlen(name), number = r->port_names.count;
    while (tac_names_get(&r->port_names, name) && tac_tfl_count_work(r, capacity))
        (void)snprintf(name + stem, capacity - stem, "_%zu", number++);
    if (!tac_names_set(&r->port_names, &r->loader->scratch, name, name))
        tac_tfl_fail(r, TAC_ERR_MEMORY, "out of memory");
    return name;
}

tac_shape tac_tfl_list(tfl_reader *r, fb_vector list)
{
    tac_shape shape = {0};
    if (list.count > TAC_MAX_RANK)
        tac_tfl_fail(r, TAC_ERR_LIMIT, "it has a tensor of rank %zu, and the most is %d",
                     list.count, TAC_MAX_RANK);
    else
        for (; (size_t)shape.rank < list.count; shape.rank++)
            shape.dims[shape.rank] = tac_fb_item(list, (size_t)shape.rank);
    return shape;
}

tfl_subgraph *tac_tfl_subgraph(tfl_reader *r, int64_t index)
{
    if ((uint64_t)index >= r->subgraph_count)
        tac_tfl_fail(r, TAC_ERR_FORMAT, "it has no subgraph %lld", (long long)index);
    if (!tfl_ok(r))
        return NULL;
    tfl_subgraph *subgraph = &r->subgraphs[index];
    if (!subgraph->tensors) {
        fb_table table = tac_fb_table_item(fb_list(r->model, MODEL_SUBGRAPHS), (size_t)index);
        subgraph->tensor_tables = fb_list(table, SUBGRAPH_TENSORS);
        subgraph->inputs = fb_list(table, SUBGRAPH_INPUTS);
        subgraph->outputs = fb_list(table, SUBGRAPH_OUTPUTS);
        subgraph->operators = fb_list(table, SUBGRAPH_OPERATORS);
        /* One more stands in for those that do not exist. */
        size_t count = subgraph->tensor_tables.count;
        tfl_tensor *missing = tac_tfl_take(r, 1, sizeof *missing);
        subgraph->tensors = (tfl_tensor **)tac_tfl_take(r, count + 1, sizeof *subgraph->tensors);
        if (!missing || !subgraph->tensors)
            return NULL;
        *missing = (tfl_tensor){.table.buffer = &r->file, .type = tac_tfl_type(-1)};
        subgraph->tensors[count] = missing;
    }
    return subgraph;
}
