#include "io/nnef/tensor_file.h"

#include "base/memory.h"
#include "base/numbers.h"

/* Where the header's 32-bit fields are. */
enum {
    AT_LENGTH = 4,
    AT_RANK = 8,
    AT_EXTENTS = 12,
    AT_BITS = 44,
    AT_TYPE = 48,
    AT_OLD_SIGNED = 52,
    HEADER_BYTES = 128
};

enum { ITEM_FLOAT, ITEM_UNSIGNED, ITEM_UNSIGNED_CODE, ITEM_SIGNED_CODE, ITEM_SIGNED, ITEM_TRUTH };

static const unsigned char signature[] = {0x4e, 0xef, 1, 0};

typedef struct item_format {
    uint32_t type, bits;
    size_t count;
} item_format;

static uint32_t field(tac_bytes file, size_t at)
{
    return (uint32_t)tac_little_endian(file.data + at, 4);
}

static bool is_readable(item_format items)
{
    if (items.type == ITEM_FLOAT)
        return items.bits == 16 || items.bits == 32 || items.bits == 64;
    if (items.type == ITEM_TRUTH)
        return items.bits == 1 || items.bits == 8;
    return items.type < ITEM_TRUTH && items.bits % 8 == 0 && items.bits >= 8 && items.bits <= 64;
}

static tac_status read_header(tac_bytes file, tac_shape *shape, item_format *items,
                              tac_error *error)
{
    if (file.count < HEADER_BYTES || memcmp(file.data, signature, 3) != 0)
        return tac_error_set(error, TAC_ERR_FORMAT, "it is not an NNEF 1.0 tensor file");
    if (field(file, AT_RANK) > TAC_MAX_RANK)
        return tac_error_set(error, TAC_ERR_FORMAT, "its rank is %u, and at most %d is allowed",
                             field(file, AT_RANK), TAC_MAX_RANK);
    *items = (item_format){field(file, AT_TYPE), field(file, AT_BITS), 0};
    if (items->type == ITEM_UNSIGNED && field(file, AT_OLD_SIGNED))
        items->type = ITEM_SIGNED;
    if (!is_readable(*items))
        return tac_error_set(error, TAC_ERR_UNSUPPORTED,
                             "tactus does not read items of type 0x%x with %u bits", items->type,
                             items->bits);

    double count = 1; /* Exact for any count that agrees with a 32-bit length. */
    *shape = (tac_shape){(int32_t)field(file, AT_RANK), {0}};
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->dims[axis] = field(file, AT_EXTENTS + 4 * (size_t)axis);
        count *= (double)shape->dims[axis];
    }
    uint32_t length = field(file, AT_LENGTH);
    double spare_bits = 8.0 * length - count * items->bits;
    if (count == 0 || spare_bits < 0 || spare_bits >= 8)
        return tac_error_set(error, TAC_ERR_FORMAT,
                             "its header gives %u bytes of data, which its shape does not fill",
                             length);
    if (file.count - HEADER_BYTES < length)
        return tac_error_set(error, TAC_ERR_FORMAT,
                             "it is cut short: it has %zu of %u bytes of data",
                             file.count - HEADER_BYTES, length);
    items->count = (size_t)count;
    return TAC_OK;
}

/* A double holds every item that is kept, so all pass through one. */
static double read_item(const unsigned char *data, item_format items, size_t i)
{
    if (items.bits == 1)
        return data[i / 8] >> (7 - i % 8) & 1;
    uint64_t bits = tac_little_endian(data + i * (items.bits / 8), items.bits / 8);
    if (items.type == ITEM_SIGNED || items.type == ITEM_SIGNED_CODE) {
        uint64_t sign = (uint64_t)1 << (items.bits - 1);
        return (double)(int64_t)((bits ^ sign) - sign);
    }
    if (items.type != ITEM_FLOAT)
        return (double)bits;
    if (items.bits < 64)
        return items.bits == 16 ? tac_half_to_float((uint16_t)bits)
                                : tac_bits_float((uint32_t)bits);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

bool tac_nnef_holds_doubles(tac_bytes file)
{
    return file.count >= HEADER_BYTES && field(file, AT_TYPE) == ITEM_FLOAT &&
           field(file, AT_BITS) == 64;
}

tac_status tac_nnef_read_tensor(tac_bytes file, tac_dtype scalar, const tac_allocator *allocator,
                                nnef_stored *stored, tac_error *error)
{
    tac_shape shape = TAC_SCALAR;
    item_format items = {0};
    tac_status status = read_header(file, &shape, &items, error);
    if (status != TAC_OK)
        return status;

    tac_dtype dtype = items.type == ITEM_TRUTH ? TAC_BOOL : scalar;
    if (tac_nnef_holds_doubles(file))
        dtype = TAC_F64;
    if (items.type == ITEM_SIGNED || items.type == ITEM_UNSIGNED)
        dtype = TAC_I32;
    void *data = tac_allocate(allocator, items.count, tac_dtype_size(dtype));
    if (!data)
        return tac_error_set(error, TAC_ERR_MEMORY, "out of memory");
    for (size_t i = 0; i < items.count; i++) {
        double item = read_item(file.data + HEADER_BYTES, items, i);
        if (dtype == TAC_F32) {
            ((float *)data)[i] = (float)item;
        } else if (dtype == TAC_F64) {
            ((double *)data)[i] = item;
        } else if (dtype == TAC_BOOL) {
            ((uint8_t *)data)[i] = item != 0;
        } else if (item >= INT32_MIN && item <= INT32_MAX) {
            ((int32_t *)data)[i] = (int32_t)item;
        } else {
            tac_release(allocator, data);
            return tac_error_set(error, TAC_ERR_LIMIT, "item %zu is %.0f, which is past 32 bits", i,
                                 item);
        }
    }
    *stored = (nnef_stored){tac_tensor_wrap(data, dtype, shape),
                            dtype == scalar && items.type != ITEM_FLOAT};
    return TAC_OK;
}

static void put_field(unsigned char *header, size_t at, uint64_t value)
{
    for (size_t i = 0; i < 4; i++)
        header[at + i] = (unsigned char)(value >> 8 * i);
}

void tac_nnef_write_tensor(tac_buffer *out, tac_tensor tensor)
{
    unsigned char header[HEADER_BYTES] = {0};
    size_t count = 1;
    for (int axis = 0; axis < tensor.shape.rank; axis++) {
        put_field(header, AT_EXTENTS + 4 * (size_t)axis, (uint64_t)tensor.shape.dims[axis]);
        count *= (size_t)tensor.shape.dims[axis];
    }
    bool truth = tensor.dtype == TAC_BOOL;
    uint32_t type = tensor.dtype == TAC_I32 ? ITEM_SIGNED : ITEM_FLOAT;
    size_t bits = truth ? 1 : 8 * tac_dtype_size(tensor.dtype), length = (count * bits + 7) / 8;
    memcpy(header, signature, sizeof signature);
    put_field(header, AT_LENGTH, length);
    put_field(header, AT_RANK, (uint64_t)tensor.shape.rank);
    put_field(header, AT_BITS, bits);
    put_field(header, AT_TYPE, truth ? ITEM_TRUTH : type);
    tac_buffer_append(out, header, sizeof header);

    unsigned char *data = tac_buffer_extend(out, length);
    if (data && !truth) {
        memcpy(data, tensor.data, length);
    } else if (data) {
        memset(data, 0, length);
        for (size_t i = 0; i < count; i++)
            data[i / 8] |= (unsigned char)((((const uint8_t *)tensor.data)[i] != 0) << (7 - i % 8));
    }
}
