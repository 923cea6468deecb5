/* Turns a TensorProto into a constant. Nothing is allocated for elements that the file lacks. */
#include "base/numbers.h"
#include "io/common/protobuf.h"
#include "io/onnx/read/document.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

typedef struct decoder {
    onnx_document *document;
    const onnx_tensor *source;
    int64_t element;
    tac_tensor tensor;
    uint64_t count;
    unsigned code_bits; /* If not 0, each of the tensor's bytes is packed into so many. */
    tac_pb_field raw;
    bool external;
} decoder;

static tac_value refuse(const decoder *d, tac_status status, const char *format, ...)
    TAC_PRINTF(3, 4);

static tac_value refuse(const decoder *d, tac_status status, const char *format, ...)
{
    tac_error reason;
    va_list values;
    va_start(values, format);
    tac_error_vset(&reason, status, format, values);
    va_end(values);
    if (tac_onnx_check_intact(d->document))
        tac_loader_fail(d->document->loader, status, "tensor \"%s\" %s.", d->source->name,
                        reason.message);
    return (tac_value){d->document->loader->model->graph, 0};
}

static void add_dims(decoder *d, const tac_pb_field *field)
{
    tac_shape *shape = &d->tensor.shape;
    for (tac_pb_field item = tac_pb_items(field, TAC_PB_VARINT); tac_pb_next_item(&item);) {
        if (shape->rank == TAC_MAX_RANK) {
            refuse(d, TAC_ERR_LIMIT, "has over %d axes, the limit", TAC_MAX_RANK);
            return;
        }
        if (item.number > (uint64_t)TAC_MAX_ELEMENTS / (d->count ? d->count : 1)) {
            refuse(d, TAC_ERR_LIMIT, "has a size, %" PRId64 ", that is negative or too large",
                   (int64_t)item.number);
            return;
        }
        shape->dims[shape->rank++] = (int64_t)item.number;
        d->count *= item.number;
    }
}

static bool holds_elements(const tac_pb_field *f)
{
    bool is_list = f->tag == TENSOR_FLOATS || f->tag == TENSOR_INT32S || f->tag == TENSOR_INT64S ||
                   f->tag == TENSOR_DOUBLES || f->tag == TENSOR_UINT64S;
    return is_list && (f->wire != TAC_PB_BYTES || f->bytes.count > 0);
}

static bool read_header(decoder *d)
{
    bool typed = false;
    tac_pb_field f = tac_pb_open(d->source->message, &d->document->damaged);
    while (tac_pb_next(&f)) {
        if (f.tag == TENSOR_DIMS)
            add_dims(d, &f);
        else if (f.tag == TENSOR_TYPE)
            d->element = (int64_t)f.number;
        else if (f.tag == TENSOR_RAW)
            d->raw = f;
        else if (f.tag == TENSOR_LOCATION)
            d->external = f.number != 0;
        else if (f.tag == TENSOR_SEGMENT)
            refuse(d, TAC_ERR_UNSUPPORTED, "is a segment of a larger one, which is not supported");
        else if (holds_elements(&f))
            typed = true;
    }
    tac_onnx_check_fields(d->document, d->source->message, TENSOR_LAST, "a tensor");
    if (typed && d->raw.bytes.count > 0)
        refuse(d, TAC_ERR_FORMAT, "holds its elements twice, as raw bytes and as numbers");
    bool is_signed = d->element == ONNX_INT4 || d->element == ONNX_INT2;
    if (d->element == ONNX_INT4 || d->element == ONNX_UINT4)
        d->code_bits = 4;
    else if (d->element == ONNX_INT2 || d->element == ONNX_UINT2)
        d->code_bits = 2;
    d->tensor.dtype = !d->code_bits ? tac_onnx_dtype(d->element) : is_signed ? TAC_I8 : TAC_U8;
    if (!d->tensor.dtype)
        refuse(d, TAC_ERR_UNSUPPORTED, "has the element type %s, which is not supported",
               tac_onnx_element_name(d->element));
    return tac_onnx_check_intact(d->document);
}

static uint64_t stored_bytes(const decoder *d)
{
    return d->code_bits ? (d->count * d->code_bits + 7) / 8
                        : d->count * tac_dtype_size(d->tensor.dtype);
}

static unsigned char *stage(decoder *d)
{
    tac_buffer *staging = &d->document->staging;
    staging->count = 0;
    d->tensor.data = tac_buffer_extend(staging, d->count * tac_dtype_size(d->tensor.dtype));
    if (!d->tensor.data)
        refuse(d, TAC_ERR_MEMORY, "does not fit in memory");
    return d->tensor.data;
}

/* Stores the low bytes of `bits`, which come first on every supported machine. */
static void store(const decoder *d, size_t index, uint64_t bits)
{
    size_t size = tac_dtype_size(d->tensor.dtype);
    memcpy((char *)d->tensor.data + index * size, &bits, size);
}

static tac_value from_bytes(decoder *d, tac_bytes bytes)
{
    tac_graph *g = d->document->loader->model->graph;
    if (bytes.count != stored_bytes(d))
        return refuse(d, TAC_ERR_FORMAT, "holds %zu bytes, but its shape needs %" PRIu64,
                      bytes.count, stored_bytes(d));
    bool aligned = (uintptr_t)bytes.data % tac_dtype_size(d->tensor.dtype) == 0;
    if (aligned && !d->code_bits) {
        tac_tensor in_place = tac_tensor_wrap(bytes.data, d->tensor.dtype, d->tensor.shape);
        return d->external ? tac_constant_borrowed(g, in_place) : tac_constant(g, in_place);
    }
    if (!stage(d))
        return (tac_value){g, 0};
    if (d->code_bits)
        tac_unpack_codes(d->tensor.data, bytes.data, (size_t)d->count, d->code_bits,
                         d->tensor.dtype == TAC_I8);
    else
        memcpy(d->tensor.data, bytes.data, bytes.count);
    return tac_constant(g, d->tensor);
}

static uint32_t typed_field(const decoder *d, tac_pb_wire *wire)
{
    tac_dtype dtype = d->tensor.dtype;
    if (dtype == TAC_F32 || dtype == TAC_F64) {
        *wire = dtype == TAC_F64 ? TAC_PB_FIXED64 : TAC_PB_FIXED32;
        return dtype == TAC_F64 ? TENSOR_DOUBLES : TENSOR_FLOATS;
    }
    *wire = TAC_PB_VARINT;
    if (dtype == TAC_U32 || dtype == TAC_U64)
        return TENSOR_UINT64S;
    return dtype == TAC_I64 ? TENSOR_INT64S : TENSOR_INT32S;
}

static tac_value from_typed_field(decoder *d)
{
    tac_pb_wire wire;
    uint32_t tag = typed_field(d, &wire);
    uint64_t count = d->code_bits ? stored_bytes(d) : d->count; /* Codes come as packed bytes. */
    bool storing = count <= d->source->message.count && stage(d);
    size_t found = 0;
    for (tac_pb_field f = tac_pb_open(d->source->message, &d->document->damaged);
         tac_pb_next(&f);) {
        if (f.tag != tag)
            continue;
        /* A packed list of floats is laid out as raw data is. */
        if (wire != TAC_PB_VARINT && f.wire == TAC_PB_BYTES && f.bytes.count == stored_bytes(d))
            return from_bytes(d, f.bytes);
        for (tac_pb_field item = tac_pb_items(&f, wire); tac_pb_next_item(&item); found++)
            if (storing && found < count)
                store(d, found, item.number);
    }
    if (!tac_onnx_check_intact(d->document) || found != count)
        return refuse(d, TAC_ERR_FORMAT, "holds %zu elements, but its shape needs %" PRIu64, found,
                      count);
    if (!d->code_bits || count == 0)
        return tac_constant(d->document->loader->model->graph, d->tensor);
    unsigned char *packed = tac_loader_take(d->document->loader, found, 1);
    if (!packed)
        return refuse(d, TAC_ERR_MEMORY, "does not fit in memory");
    return from_bytes(d, (tac_bytes){memcpy(packed, d->tensor.data, found), found});
}

static bool spells(tac_bytes bytes, const char *text)
{
    return bytes.count == strlen(text) && memcmp(bytes.data, text, bytes.count) == 0;
}

static const char *external_entry(const decoder *d, const char *key)
{
    bool *damaged = &d->document->damaged;
    for (tac_pb_field f = tac_pb_open(d->source->message, damaged); tac_pb_next(&f);) {
        if (f.tag != TENSOR_EXTERNAL)
            continue;
        if (!spells(tac_pb_find(f.bytes, ENTRY_KEY, damaged).bytes, key))
            continue;
        tac_pb_field value = tac_pb_find(f.bytes, ENTRY_VALUE, damaged);
        const char *text = tac_pb_string(&value, &d->document->loader->scratch);
        if (!text)
            refuse(d, TAC_ERR_MEMORY, "does not fit in memory");
        return text;
    }
    return NULL;
}

/* A checksum only verifies, and a base path is where some other machine kept the model. */
static void check_external_keys(const decoder *d)
{
    static const char *const known[] = {"location", "offset", "length", "checksum", "basepath"};
    bool *damaged = &d->document->damaged;
    for (tac_pb_field f = tac_pb_open(d->source->message, damaged); tac_pb_next(&f);) {
        if (f.tag != TENSOR_EXTERNAL)
            continue;
        tac_bytes key = tac_pb_find(f.bytes, ENTRY_KEY, damaged).bytes;
        size_t i = 0;
        while (i < TAC_COUNT(known) && !spells(key, known[i]))
            i++;
        if (i == TAC_COUNT(known))
            refuse(d, TAC_ERR_UNSUPPORTED, "has the external key \"%.*s\", which is not supported",
                   (int)tac_min64((int64_t)key.count, 80), key.count ? (const char *)key.data : "");
    }
}

static uint64_t external_number(const decoder *d, const char *key, uint64_t otherwise)
{
    const char *text = external_entry(d, key);
    if (!text)
        return otherwise;
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (errno || end == text || *end || number < 0)
        refuse(d, TAC_ERR_FORMAT, "has the %s \"%s\", which is not a count of bytes", key, text);
    return (uint64_t)number;
}

static tac_value from_external_file(decoder *d)
{
    check_external_keys(d);
    const char *location = external_entry(d, "location");
    uint64_t offset = external_number(d, "offset", 0);
    uint64_t length = external_number(d, "length", 0);
    tac_bytes file;
    if (!tac_onnx_check_intact(d->document) || !location ||
        !tac_loader_map(d->document->loader, location, &file))
        return refuse(d, TAC_ERR_FORMAT, "is external, but names no file");
    length = length ? length : stored_bytes(d);
    if (offset > file.count || length > file.count - offset)
        return refuse(d, TAC_ERR_FORMAT,
                      "needs %" PRIu64 " bytes at %" PRIu64 " in \"%s\", which has only %zu",
                      length, offset, location, file.count);
    return from_bytes(d, (tac_bytes){file.data + offset, (size_t)length});
}

static void note_codes(const decoder *d, tac_value value)
{
    onnx_document *document = d->document;
    onnx_codes *longer = tac_pool_grow(&document->loader->scratch, document->codes,
                                       document->codes_count, sizeof *longer);
    if (!longer) {
        refuse(d, TAC_ERR_MEMORY, "does not fit in memory");
        return;
    }
    longer[document->codes_count++] = (onnx_codes){value.id, d->element};
    document->codes = longer;
}

static int compare_codes(const void *a, const void *b)
{
    uint32_t first = ((const onnx_codes *)a)->id, second = ((const onnx_codes *)b)->id;
    return (first > second) - (first < second);
}

int64_t tac_onnx_code_element(const onnx_document *document, tac_value value)
{
    const onnx_codes key = {.id = value.id}, *found = NULL;
    if (document->codes && value.graph)
        found = bsearch(&key, document->codes, document->codes_count, sizeof key, compare_codes);
    return found ? found->element : 0;
}

tac_value tac_onnx_tensor(onnx_document *document, onnx_tensor *tensor)
{
    if (tensor->value.graph)
        return tensor->value;
    decoder d = {.document = document, .source = tensor, .count = 1};
    if (!read_header(&d))
        tensor->value = (tac_value){document->loader->model->graph, 0};
    else if (d.external)
        tensor->value = from_external_file(&d);
    else
        tensor->value = d.raw.tag ? from_bytes(&d, d.raw.bytes) : from_typed_field(&d);
    if (d.code_bits && tensor->value.id)
        note_codes(&d, tensor->value);
    return tensor->value;
}
