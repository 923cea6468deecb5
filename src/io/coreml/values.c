/* MIL's types, and its constants: written in the program, or kept in a file of blobs. */
#include "base/numbers.h"
#include "io/coreml/reader.h"

/* A blob's record: a mark, a type, a length, and where its data is. */
enum { BLOB_RECORD_BYTES = 64, AT_BLOB_TYPE = 4, AT_BLOB_LENGTH = 8, AT_BLOB_DATA = 16 };
static const uint32_t blob_mark = 0xdeadbeef;

static const mil_element elements[] = {
    {1, TAC_BOOL, 8, 0, false},  {10, TAC_F16, 16, 1, true},
    {11, TAC_F32, 32, 2, true},  {DATA_TYPE_BFLOAT16, TAC_F32, 16, 5, true},
    {21, TAC_I8, 8, 4, true},    {22, TAC_I16, 16, 6, true},
    {23, TAC_I32, 32, 14, true}, {24, TAC_I64, 64, 0, true},
    {25, TAC_I8, 4, 8, true},    {31, TAC_U8, 8, 3, false},
    {32, TAC_U16, 16, 7, false}, {33, TAC_U32, 32, 15, false},
    {34, TAC_U64, 64, 0, false}, {35, TAC_U8, 4, 11, false},
    {36, TAC_U8, 2, 10, false},  {37, TAC_U8, 1, 9, false},
    {38, TAC_U8, 6, 13, false},  {39, TAC_U8, 3, 12, false},
};

static tac_shape read_shape(mil_reader *r, tac_bytes tensor)
{
    tac_shape shape = TAC_SCALAR;
    bool ranked = (int64_t)mil_field(r, tensor, TENSOR_RANK).number >= 0;
    for (tac_pb_field f = mil_fields(r, tensor); mil_next(r, &f, TENSOR_DIMENSIONS);) {
        tac_pb_field constant = mil_field(r, f.bytes, DIMENSION_CONSTANT);
        uint64_t size = mil_field(r, constant.bytes, CONSTANT_SIZE).number;
        if (mil_field(r, mil_bytes(r, f.bytes, DIMENSION_UNKNOWN), UNKNOWN_VARIADIC).number)
            ranked = false;
        if (shape.rank == TAC_MAX_RANK || size > INT32_MAX)
            tac_mil_fail(r, TAC_ERR_LIMIT, "a tensor has more than %d axes, or a size past 32 bits",
                         TAC_MAX_RANK);
        else
            shape.dims[shape.rank++] = constant.tag ? (tac_dim)size : TAC_ANY;
    }
    return ranked ? shape : (tac_shape){.rank = -1};
}

mil_type tac_mil_type(mil_reader *r, tac_bytes value_type)
{
    tac_pb_field state = mil_field(r, value_type, TYPE_STATE);
    if (state.tag)
        value_type = mil_bytes(r, state.bytes, STATE_WRAPPED);
    tac_bytes tensor = mil_bytes(r, value_type, TYPE_TENSOR);
    uint64_t code = mil_field(r, tensor, TENSOR_DATA_TYPE).number;
    mil_type type = {.shape = read_shape(r, tensor),
                     .is_string = code == DATA_TYPE_STRING,
                     .is_state = state.tag != 0};
    for (size_t i = 0; i < TAC_COUNT(elements); i++)
        if (elements[i].code == code)
            type.element = &elements[i];
    if (code == DATA_TYPE_FLOAT64)
        tac_mil_fail(r, TAC_ERR_UNSUPPORTED,
                     "it has a value of type fp64, which Core ML itself does not run. Convert the "
                     "model again with coremltools");
    else if (code && !type.element && !type.is_string)
        tac_mil_fail(r, TAC_ERR_UNSUPPORTED, "tactus does not support MIL's data type %llu",
                     (unsigned long long)code);
    return type;
}

tac_value tac_mil_widen(tac_value x)
{
    return tac_dtype_of(x) == TAC_F16 ? tac_cast(x, TAC_F32) : x;
}

/* Zeroed room for elements that the file holds in another form. */
static void *take_elements(mil_reader *r, size_t count, size_t size)
{
    return tac_mil_count_work(r, count) ? tac_loader_take(r->loader, count + 1, size) : NULL;
}

const void *tac_mil_unpack(mil_reader *r, const void *packed, size_t count, uint32_t bits,
                           bool is_signed)
{
    unsigned char *items = take_elements(r, count, 1);
    if (items)
        tac_unpack_codes(items, packed, count, bits, is_signed);
    return items;
}

/* Stores one element, given the bits of the file's own type. */
static void store(const mil_element *element, void *data, size_t i, uint64_t bits)
{
    size_t size = tac_dtype_size(element->dtype);
    if (element->code == DATA_TYPE_BFLOAT16)
        bits <<= 16;
    else if (element->dtype == TAC_BOOL)
        bits = bits != 0;
    memcpy((char *)data + i * size, &bits, size);
}

static tac_value constant_of(mil_reader *r, const mil_type *type, const void *data)
{
    return tac_constant(r->graph, tac_tensor_wrap(data, type->element->dtype, type->shape));
}

static tac_value from_bytes(mil_reader *r, const mil_type *type, size_t count, tac_bytes bytes,
                            bool lasting)
{
    const mil_element *element = type->element;
    size_t size = tac_dtype_size(element->dtype), stored = element->bits / 8;
    if (bytes.count != (count * element->bits + 7) / 8) {
        tac_mil_fail(r, TAC_ERR_FORMAT, "a constant of %zu elements of %u bits has %zu bytes",
                     count, element->bits, bytes.count);
        return (tac_value){0};
    }
    if (element->bits < 8)
        return constant_of(r, type,
                           tac_mil_unpack(r, bytes.data, count, element->bits, element->is_signed));
    if (lasting && stored == size && (uintptr_t)bytes.data % size == 0)
        return tac_constant_borrowed(r->graph,
                                     tac_tensor_wrap(bytes.data, element->dtype, type->shape));

    void *data = take_elements(r, count, size);
    for (size_t i = 0; data && i < count; i++)
        store(element, data, i, tac_little_endian(bytes.data + i * stored, stored));
    return constant_of(r, type, data);
}

static tac_value from_list(mil_reader *r, const mil_type *type, size_t count, tac_pb_field list)
{
    const mil_element *element = type->element;
    tac_pb_wire wire = list.tag == ELEMENTS_FLOATS ? TAC_PB_FIXED32 : TAC_PB_VARINT;
    bool fits = list.tag == ELEMENTS_FLOATS
                    ? tac_is_float(element->dtype) && element->bits == 32
                    : !tac_is_float(element->dtype) && list.tag != ELEMENTS_DOUBLES;

    size_t found = 0;
    void *data = fits && count <= list.bytes.count
                     ? take_elements(r, count, tac_dtype_size(element->dtype))
                     : NULL;
    for (tac_pb_field f = mil_fields(r, list.bytes); data && mil_next(r, &f, LIST_ITEMS);)
        for (tac_pb_field item = tac_pb_items(&f, wire); tac_pb_next_item(&item); found++)
            if (found < count)
                store(element, data, found, item.number);
    if (!data || found != count)
        tac_mil_fail(r, TAC_ERR_FORMAT, "a constant does not hold the %zu elements of its type",
                     count);
    return constant_of(r, type, data);
}

static bool lies_within(tac_bytes file, uint64_t at, uint64_t length)
{
    return at <= file.count && length <= file.count - at;
}

static tac_value from_blob(mil_reader *r, const mil_type *type, size_t count, tac_bytes blob)
{
    const char *name = tac_mil_string(r, mil_bytes(r, blob, BLOB_FILE_NAME)), *fault = NULL;
    uint64_t at = mil_field(r, blob, BLOB_OFFSET).number;
    tac_bytes file;
    if (!tac_mil_open_weights(r, name, &file))
        return (tac_value){0};

    if (!lies_within(file, at, BLOB_RECORD_BYTES)) {
        fault = "the file is cut short";
    } else if (tac_little_endian(file.data + at, 4) != blob_mark) {
        fault = "no blob begins there";
    } else if (tac_little_endian(file.data + at + AT_BLOB_TYPE, 4) != type->element->blob_code) {
        fault = "the blob's type is not the one that the program declares";
    } else {
        uint64_t length = tac_little_endian(file.data + at + AT_BLOB_LENGTH, 8);
        uint64_t start = tac_little_endian(file.data + at + AT_BLOB_DATA, 8);
        if (lies_within(file, start, length))
            return from_bytes(r, type, count, (tac_bytes){file.data + start, (size_t)length}, true);
        fault = "the file is cut short";
    }
    tac_mil_fail(r, TAC_ERR_FORMAT, "cannot read the weights at byte %llu of %s: %s",
                 (unsigned long long)at, name, fault);
    return (tac_value){0};
}

static size_t count_elements(mil_reader *r, tac_shape shape)
{
    double count = shape.rank < 0 ? -1 : 1;
    for (int axis = 0; axis < shape.rank && count >= 0; axis++)
        count = shape.dims[axis] == TAC_ANY ? -1 : count * (double)shape.dims[axis];
    if (count >= 0 && count <= INT32_MAX)
        return (size_t)count;
    tac_mil_fail(r, TAC_ERR_FORMAT, "a constant needs a fixed shape of fewer than 2^31 elements");
    return 0;
}

mil_value tac_mil_literal(mil_reader *r, tac_bytes value)
{
    mil_type type = tac_mil_type(r, mil_bytes(r, value, VALUE_TYPE));
    tac_pb_field list =
        mil_fields(r, mil_bytes(r, mil_bytes(r, value, VALUE_IMMEDIATE), IMMEDIATE_TENSOR));
    if (!tac_pb_next(&list))
        list = (tac_pb_field){0};
    if (type.is_string && list.tag == ELEMENTS_STRINGS)
        return (mil_value){.text = tac_mil_string(r, mil_bytes(r, list.bytes, LIST_ITEMS))};

    size_t count = type.element ? count_elements(r, type.shape) : 0;
    if (!type.element || !mil_ok(r))
        return (mil_value){0};
    tac_pb_field blob = mil_field(r, value, VALUE_BLOB);
    tac_value tensor;
    if (blob.tag)
        tensor = from_blob(r, &type, count, blob.bytes);
    else if (list.tag == ELEMENTS_BYTES)
        tensor = from_bytes(r, &type, count, mil_bytes(r, list.bytes, LIST_ITEMS), false);
    else
        tensor = from_list(r, &type, count, list);
    return (mil_value){.tensor = tac_mil_widen(tensor)};
}
