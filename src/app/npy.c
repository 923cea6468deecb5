#include "app/npy.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char magic[6] = {'\x93', 'N', 'U', 'M', 'P', 'Y'};
static const char native_order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<';
static const char cut_short[] = "the file is cut short";
static const char damaged[] = "its .npy header is damaged";
static const char no_memory[] = "there is not enough memory to read it";

enum { LONGEST_HEADER = 16384, FIRST_READ = 1 << 20 };

static const struct {
    char kind;
    uint8_t size;
    tac_dtype dtype;
} types[] = {
    {'f', 4, TAC_F32}, {'f', 2, TAC_F16}, {'b', 1, TAC_BOOL}, {'i', 1, TAC_I8},
    {'u', 1, TAC_U8},  {'i', 2, TAC_I16}, {'u', 2, TAC_U16},  {'i', 4, TAC_I32},
    {'u', 4, TAC_U32}, {'i', 8, TAC_I64}, {'u', 8, TAC_U64},  {'f', 8, TAC_F32},
};

typedef struct header {
    tac_dtype dtype;
    tac_shape shape;
    size_t size, count; /* Of an element in the file, and how many there are. */
    bool swapped, fortran;
} header;

static const char *read_header_text(FILE *file, char text[LONGEST_HEADER])
{
    uint8_t start[8], digits[4] = {0};
    size_t got = fread(start, 1, sizeof start, file);
    if (ferror(file))
        return strerror(errno);
    if (got == 0)
        return "the file is empty";
    if (got >= 2 && memcmp(start, "PK", 2) == 0)
        return "it is a zip or .npz archive, not a .npy file. Save each array with numpy.save.";
    if (got < sizeof start || memcmp(start, magic, sizeof magic) != 0)
        return "it is not a .npy file. Save the array with numpy.save.";
    if (start[6] < 1 || start[6] > 3)
        return "its .npy version is not 1, 2 or 3";

    if (fread(digits, start[6] == 1 ? 2 : 4, 1, file) != 1)
        return cut_short;
    size_t length = digits[0] | digits[1] << 8 | digits[2] << 16 | (size_t)digits[3] << 24;
    if (length >= LONGEST_HEADER)
        return damaged;
    text[length] = '\0';
    return fread(text, 1, length, file) == length ? NULL : cut_short;
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* The header is a Python dictionary with three known keys. */
static const char *find_value(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    if (!at || !strspn(at + strlen(key), "'\""))
        return NULL;
    at = skip_spaces(at + strlen(key) + 1);
    return *at == ':' ? skip_spaces(at + 1) : NULL;
}

static const char *parse_type(const char *text, header *h)
{
    char order, kind, size, quote;
    if (sscanf(text, "%*1['\"]%c%c%c%c", &order, &kind, &size, &quote) == 4 && quote == text[0] &&
        strchr("<>|=", order)) {
        for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
            if (types[i].kind != kind || types[i].size != size - '0')
                continue;
            h->dtype = types[i].dtype;
            h->size = types[i].size;
            h->swapped = (order == '<' || order == '>') && order != native_order;
            return NULL;
        }
    }
    return "its elements are not bool, integers, float16, float32 or float64. "
           "Convert them with astype.";
}

static const char *parse_shape(const char *text, header *h)
{
    if (*text != '(')
        return damaged;
    size_t bound = h->size; /* Leaves out sizes of 0, so that no stride can overflow. */
    h->count = 1;
    for (text = skip_spaces(text + 1); *text != ')'; text = skip_spaces(text + (*text == ','))) {
        if (*text < '0' || *text > '9')
            return damaged;
        if (h->shape.rank == TAC_MAX_RANK)
            return "it has more than 8 axes";
        char *end;
        int64_t size = strtoll(text, &end, 10);
        if (__builtin_mul_overflow(bound, size ? size : 1, &bound) || bound > PTRDIFF_MAX / 2)
            return "its shape is too large for any machine";
        h->shape.dims[h->shape.rank++] = size;
        h->count *= (size_t)size;
        text = skip_spaces(end + (*end == 'L')); /* Python 2 wrote 3L. */
        if (*text != ',' && *text != ')')
            return damaged;
    }
    return NULL;
}

static const char *read_header(FILE *file, header *h)
{
    char text[LONGEST_HEADER];
    const char *problem = read_header_text(file, text);
    if (problem)
        return problem;

    const char *type = find_value(text, "descr"), *shape = find_value(text, "shape");
    const char *fortran = find_value(text, "fortran_order");
    if (!type || !shape || !fortran)
        return damaged;
    h->fortran = strncmp(fortran, "True", 4) == 0;
    if (!h->fortran && strncmp(fortran, "False", 5) != 0)
        return damaged;
    problem = parse_type(type, h);
    return problem ? problem : parse_shape(shape, h);
}

/* The buffer grows as data arrives, so a header that lies costs no memory. */
static const char *read_data(FILE *file, size_t bytes, char **data)
{
    size_t have = 0;
    do {
        size_t step = have > FIRST_READ ? have : FIRST_READ;
        if (step > bytes - have)
            step = bytes - have;
        char *larger = realloc(*data, have + step + 1);
        if (!larger)
            return no_memory;
        *data = larger;
        if (fread(larger + have, 1, step, file) != step)
            return ferror(file) ? strerror(errno) : cut_short;
        have += step;
    } while (have < bytes);
    return NULL;
}

static void swap_bytes(char *data, const header *h)
{
    for (size_t i = 0; i < h->count; i++, data += h->size) {
        for (size_t low = 0, high = h->size - 1; low < high; low++, high--) {
            char byte = data[low];
            data[low] = data[high];
            data[high] = byte;
        }
    }
}

static void narrow_to_f32(char *data, header *h)
{
    for (size_t i = 0; i < h->count; i++) {
        double wide;
        memcpy(&wide, data + i * sizeof wide, sizeof wide);
        float narrow = (float)wide;
        memcpy(data + i * sizeof narrow, &narrow, sizeof narrow);
    }
    h->size = sizeof(float);
}

static const char *to_row_major(char **data, const header *h)
{
    char *packed = malloc(h->count * h->size + 1);
    if (!packed)
        return no_memory;
    for (size_t from = 0; from < h->count; from++) {
        size_t rest = from, to = 0;
        for (int axis = 0; axis < h->shape.rank; axis++) {
            size_t size = (size_t)h->shape.dims[axis];
            to = to * size + rest % size;
            rest /= size;
        }
        memcpy(packed + to * h->size, *data + from * h->size, h->size);
    }
    free(*data);
    *data = packed;
    return NULL;
}

const char *npy_read(FILE *file, npy_array *array)
{
    header h = {0};
    char *data = NULL;
    const char *problem = read_header(file, &h);
    if (!problem)
        problem = read_data(file, h.count * h.size, &data);
    if (!problem) {
        if (h.swapped)
            swap_bytes(data, &h);
        array->was_f64 = h.size != tac_dtype_size(h.dtype);
        if (array->was_f64)
            narrow_to_f32(data, &h);
        if (h.fortran)
            problem = to_row_major(&data, &h);
    }
    if (problem)
        free(data);
    else
        array->tensor = tac_tensor_wrap(data, h.dtype, h.shape);
    return problem;
}

void npy_write(FILE *file, tac_tensor tensor)
{
    size_t type = 0, count = 1;
    while (types[type].dtype != tensor.dtype)
        type++;

    char text[320];
    int length =
        sprintf(text, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                types[type].size == 1 ? '|' : native_order, types[type].kind, types[type].size);
    for (int axis = 0; axis < tensor.shape.rank; axis++) {
        length += sprintf(text + length, "%" PRId64 ", ", tensor.shape.dims[axis]);
        count *= (size_t)tensor.shape.dims[axis];
    }
    length += sprintf(text + length, ")}");

    /* Spaces and a newline put the data on a multiple of 64 bytes. */
    const int before = sizeof magic + 4;
    int padded = (before + length + 64) / 64 * 64 - before;
    fwrite(magic, 1, sizeof magic, file);
    fprintf(file, "%c%c%c%c%-*s\n", 1, 0, padded & 0xff, padded >> 8, padded - 1, text);
    if (count)
        fwrite(tensor.data, types[type].size, count, file);
}
