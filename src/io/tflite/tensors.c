/* A subgraph's tensors: what the file declares, their data, and what operators write to them. */
#include "io/tflite/reader.h"

#include "base/numbers.h"

#include <stdio.h>

tfl_tensor *tac_tfl_tensor(tfl_reader *r, tfl_subgraph *subgraph, int64_t index)
{
    size_t count = subgraph->tensor_tables.count;
    if ((uint64_t)index >= count) {
        tac_tfl_fail(r, TAC_ERR_FORMAT, "it refers to tensor %lld of %zu", (long long)index, count);
        return subgraph->tensors[count];
    }
    if (subgraph->tensors[index])
        return subgraph->tensors[index];

    tfl_tensor *tensor = tac_tfl_take(r, 1, sizeof *tensor);
    if (!tensor)
        return subgraph->tensors[count];
    tensor->table = tac_fb_table_item(subgraph->tensor_tables, (size_t)index);
    tensor->type = tac_tfl_type(fb_byte(tensor->table, TENSOR_TYPE));
    return subgraph->tensors[index] = tensor;
}

/* The converter joins the names of all that it fused with semicolons. */
const char *tac_tfl_label(const tfl_tensor *tensor, char label[TFL_LABEL_BYTES])
{
    tac_bytes name = fb_string(tensor->table, TENSOR_NAME);
    size_t length = 0;
    while (length < name.count && length < TFL_LABEL_BYTES - 1 && name.data[length] != ';')
        length++;
    while (length > 0 && length < name.count && (name.data[length] & 0xc0) == 0x80)
        length--;
    (void)snprintf(label, TFL_LABEL_BYTES, "%.*s", (int)length, (const char *)name.data);
    return label;
}

static tac_value refuse_tensor(tfl_reader *r, const tfl_tensor *tensor, tac_status status,
                               const char *fault)
{
    char label[TFL_LABEL_BYTES];
    return tac_tfl_fail(r, status, "the tensor \"%s\" %s", tac_tfl_label(tensor, label), fault);
}

tac_shape tac_tfl_stored_shape(tfl_reader *r, const tfl_tensor *tensor)
{
    tac_shape shape = tac_tfl_list(r, fb_list(tensor->table, TENSOR_SHAPE));
    double count = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] < 0)
            refuse_tensor(r, tensor, TAC_ERR_FORMAT, "has a negative size");
        count *= (double)tac_max64(shape.dims[axis], 1);
    }
    if (count > (double)TAC_MAX_ELEMENTS)
        refuse_tensor(r, tensor, TAC_ERR_LIMIT, "has more than 2^40 elements");
    return tfl_ok(r) ? shape : TAC_SCALAR;
}

tac_shape tac_tfl_flexible_shape(tfl_reader *r, const tfl_tensor *tensor)
{
    tac_shape shape = tac_tfl_stored_shape(r, tensor);
    tac_shape signature = tac_tfl_list(r, fb_list(tensor->table, TENSOR_SHAPE_SIGNATURE));
    for (int axis = 0; signature.rank == shape.rank && axis < shape.rank; axis++)
        if (signature.dims[axis] < 0)
            shape.dims[axis] = TAC_ANY;
    return shape;
}

/* The size follows the offset. */
static tac_bytes run_of(tfl_reader *r, tac_bytes file, fb_table table, int offset_field)
{
    uint64_t offset = (uint64_t)tac_fb_integer(table, offset_field, 8, 0);
    uint64_t size = (uint64_t)tac_fb_integer(table, offset_field + 1, 8, 0);
    r->file.damaged |= offset > file.count || size > file.count - offset;
    return tfl_ok(r) && size ? (tac_bytes){file.data + offset, (size_t)size} : (tac_bytes){0};
}

tac_bytes tac_tfl_bytes(tfl_reader *r, fb_table table, int vector_field, int offset_field)
{
    if ((uint64_t)tac_fb_integer(table, offset_field, 8, 0) > 1)
        return run_of(r, r->file.bytes, table, offset_field);
    return fb_string(table, vector_field);
}

static tac_bytes external_data(tfl_reader *r, const tfl_tensor *tensor, int id)
{
    fb_vector buffers = fb_list(r->model, MODEL_EXTERNAL_BUFFERS);
    for (size_t i = 0; i < buffers.count && tac_tfl_count_work(r, 1); i++) {
        fb_table buffer = tac_fb_table_item(buffers, i);
        if (fb_int(buffer, EXTERNAL_ID) != id)
            continue;
        if (fb_string(buffer, EXTERNAL_PACKING).count)
            refuse_tensor(r, tensor, TAC_ERR_UNSUPPORTED, "is packed for an accelerator");
        fb_table group = tac_fb_table_item(fb_list(r->model, MODEL_EXTERNAL_GROUPS),
                                           (uint32_t)fb_int(buffer, EXTERNAL_GROUP));
        size_t mapped = r->loader->model->mapping_count;
        tac_bytes file = {0};
        if (tac_loader_map(r->loader, tac_tfl_string(r, fb_string(group, GROUP_FILE)), &file) &&
            r->loader->model->mapping_count > mapped)
            r->work_left += (uint64_t)file.count * TFL_WORK_RATIO;
        return run_of(r, file, buffer, EXTERNAL_OFFSET);
    }
    refuse_tensor(r, tensor, TAC_ERR_FORMAT, "has an external buffer that is not listed");
    return (tac_bytes){0};
}

static tac_bytes stored_data(tfl_reader *r, const tfl_tensor *tensor)
{
    int external = fb_int(tensor->table, TENSOR_EXTERNAL_BUFFER);
    uint32_t index = (uint32_t)fb_int(tensor->table, TENSOR_BUFFER);
    if (external)
        return external_data(r, tensor, external);
    if (!index)
        return (tac_bytes){0};
    fb_table buffer = tac_fb_table_item(fb_list(r->model, MODEL_BUFFERS), index);
    return tac_tfl_bytes(r, buffer, BUFFER_DATA, BUFFER_OFFSET);
}

bool tac_tfl_has_data(tfl_reader *r, const tfl_tensor *tensor)
{
    return stored_data(r, tensor).count > 0;
}

/* `count` items of the type's dtype, aligned for it. */
static const void *unpack(tfl_reader *r, const tfl_type *type, tac_bytes data, uint64_t count)
{
    size_t size = tac_dtype_size(type->dtype);
    if (type->kind != TFL_PACKED && (uintptr_t)data.data % size == 0)
        return tac_tfl_count_work(r, data.count) ? data.data : NULL;
    void *items = type->kind == TFL_PACKED ? tac_tfl_take(r, count, size)
                                           : tac_tfl_take(r, data.count + size, 1);
    if (!items || !count)
        return items;
    if (type->kind != TFL_PACKED)
        return memcpy(items, data.data, data.count);
    if (!type->decode)
        tac_unpack_codes(items, data.data, (size_t)count, type->bits, type->dtype == TAC_I8);
    for (size_t i = 0, bytes = type->bits / 8; type->decode && i < count; i++)
        ((float *)items)[i] =
            type->decode((unsigned)tac_little_endian(data.data + i * bytes, bytes));
    return items;
}

static uint64_t element_count(tac_shape shape)
{
    uint64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= (uint64_t)shape.dims[axis];
    return count;
}

static tac_value read_constant(tfl_reader *r, const tfl_tensor *tensor, tac_bytes data)
{
    const tfl_type *type = tensor->type;
    tac_shape shape = tac_tfl_stored_shape(r, tensor);
    uint64_t count = element_count(shape);
    if (!type->bits || (type->kind == TFL_COMPLEX && shape.rank == TAC_MAX_RANK))
        return refuse_tensor(r, tensor, TAC_ERR_UNSUPPORTED, "is a constant of an unread type");

    fb_table sparsity = tac_fb_table(tensor->table, TENSOR_SPARSITY);
    uint64_t stored = sparsity.at ? (uint64_t)data.count * 8 / type->bits : count;
    if ((stored * type->bits + 7) / 8 > data.count)
        return refuse_tensor(r, tensor, TAC_ERR_FORMAT, "has less data than its shape needs");
    const void *items = unpack(r, type, data, stored);
    if (sparsity.at) {
        size_t size = tac_dtype_size(type->dtype) << (type->kind == TFL_COMPLEX);
        unsigned char *dense = tac_tfl_take(r, count, size);
        if (dense)
            tac_tfl_densify(r, sparsity, shape, (tac_bytes){items, (size_t)stored * size}, size,
                            dense);
        items = dense;
    }
    if (type->kind == TFL_COMPLEX)
        shape.dims[shape.rank++] = 2;
    return tfl_ok(r) ? tac_constant(r->graph, tac_tensor_wrap(items, type->dtype, shape))
                     : (tac_value){r->graph, 0};
}

tfl_value tac_tfl_read(tfl_reader *r, const tfl_subgraph *subgraph, tfl_tensor *tensor)
{
    if (tensor->is_constant || tensor->run == subgraph->run)
        return tensor->value;
    char label[TFL_LABEL_BYTES];
    tac_bytes data = stored_data(r, tensor);
    tensor->is_constant = true;
    if (fb_byte(tensor->table, TENSOR_IS_VARIABLE) && !data.count)
        tensor->value.variable = tac_tfl_new_variable(r, tac_tfl_label(tensor, label));
    else if (fb_byte(tensor->table, TENSOR_IS_VARIABLE))
        refuse_tensor(r, tensor, TAC_ERR_FORMAT, "is both a variable and a constant");
    else if (data.count || tac_fb_has(tensor->table, TENSOR_SPARSITY) ||
             element_count(tac_tfl_stored_shape(r, tensor)) == 0)
        tensor->value = tac_tfl_from_elements(tensor, read_constant(r, tensor, data));
    else
        refuse_tensor(r, tensor, TAC_ERR_FORMAT, "is read before anything writes it");
    return tfl_ok(r) ? tensor->value : (tfl_value){.data.graph = r->graph};
}

void tac_tfl_write(tfl_reader *r, const tfl_subgraph *subgraph, tfl_tensor *tensor, tfl_value value)
{
    if (tensor->is_constant)
        refuse_tensor(r, tensor, TAC_ERR_FORMAT, "is written, but is a constant or a variable");
    else if (tensor->type->kind == TFL_RESOURCE
                 ? !value.variable
                 : tac_dtype_of(value.data) != tensor->type->dtype ||
                       (tensor->type->kind == TFL_COMPLEX) != (value.imaginary.graph != NULL))
        refuse_tensor(r, tensor, TAC_ERR_FORMAT, "is given a value of another type");
    tensor->value = value;
    tensor->run = subgraph->run;
}

tfl_value tac_tfl_from_elements(const tfl_tensor *tensor, tac_value elements)
{
    if (tensor->type->kind != TFL_COMPLEX)
        return (tfl_value){.data = elements};
    return (tfl_value){.data = tac_squeeze(tac_narrow(elements, -1, 0, 1), TAC_AXES(-1)),
                       .imaginary = tac_squeeze(tac_narrow(elements, -1, 1, 1), TAC_AXES(-1))};
}

tac_value tac_tfl_to_elements(tfl_value value)
{
    if (!value.imaginary.graph)
        return value.data;
    tac_value parts[] = {tac_unsqueeze(value.data, TAC_AXES(-1)),
                         tac_unsqueeze(value.imaginary, TAC_AXES(-1))};
    return tac_concat(parts, 2, -1);
}
