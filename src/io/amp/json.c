#include "io/amp/json.h"

#include <float.h>
#include <inttypes.h>
#include <json_object.h>
#include <json_object_iterator.h>
#include <json_tokener.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Parsed, a number takes some thirty times its least size in the file, and an object hundreds. */
enum { MOST_MEBIBYTES = 16, MOST_OBJECTS = 1 << 16 };

static size_t count_byte(tac_bytes bytes, size_t end, unsigned char byte)
{
    size_t count = 0;
    for (size_t i = 0; i < end; i++)
        count += bytes.data[i] == byte;
    return count;
}

static json_object *parse(tac_loader *loader, json_tokener *tokener, tac_bytes bytes)
{
    size_t start = tac_text_start(bytes);
    json_object *root = json_tokener_parse_ex(tokener, (const char *)bytes.data + start,
                                              (int)(bytes.count - start));
    enum json_tokener_error fault = json_tokener_get_error(tokener);
    size_t end = start + json_tokener_get_parse_end(tokener);
    if (fault == json_tokener_continue)
        tac_loader_fail(loader, TAC_ERR_FORMAT, "the JSON stops short. Is the file complete?");
    else if (!root || tac_skip_spaces(bytes, end) < bytes.count)
        tac_loader_fail(loader, TAC_ERR_FORMAT, "the JSON is damaged at line %zu, byte %zu: %s.",
                        1 + count_byte(bytes, end, '\n'), end,
                        root ? "more follows its end" : json_tokener_error_desc(fault));
    return root;
}

tac_json tac_json_parse(tac_loader *loader)
{
    tac_json root = {.loader = loader};
    tac_bytes bytes = loader->source.bytes;
    if (tac_json_is_utf16(bytes)) {
        tac_loader_fail(loader, TAC_ERR_FORMAT, "this JSON is UTF-16. Save it as UTF-8.");
        return root;
    }
    if (bytes.count > (size_t)MOST_MEBIBYTES << 20 ||
        count_byte(bytes, bytes.count, '{') > MOST_OBJECTS) {
        tac_loader_fail(loader, TAC_ERR_LIMIT, "an amp capture has at most %d MiB and %d objects.",
                        MOST_MEBIBYTES, MOST_OBJECTS);
        return root;
    }
    json_tokener *tokener = json_tokener_new();
    if (!tokener) {
        tac_loader_fail(loader, TAC_ERR_MEMORY, "out of memory.");
        return root;
    }
    root.object = parse(loader, tokener, bytes);
    json_tokener_free(tokener);
    return root;
}

void tac_json_free(tac_json root)
{
    json_object_put(root.object);
}

void tac_json_fail(tac_json json, tac_status status, const char *format, ...)
{
    tac_error what;
    va_list values;
    va_start(values, format);
    tac_error_vset(&what, status, format, values);
    va_end(values);
    tac_loader_fail(json.loader, status, "%s %s", json.path, what.message);
}

static void fail_expecting(tac_json json, const char *what)
{
    if (tac_loader_failed(json.loader))
        return;
    const char *given =
        !json.object             ? "missing"
        : tac_json_is_list(json) ? "a list"
        : tac_json_is_object(json)
            ? "an object"
            : json_object_to_json_string_ext(json.object, JSON_C_TO_STRING_NOSLASHESCAPE);
    tac_json_fail(json, TAC_ERR_FORMAT, "is %.40s, but must be %s.", given ? given : "wrong", what);
}

bool tac_json_is_text(tac_json json)
{
    return json_object_is_type(json.object, json_type_string);
}

bool tac_json_is_list(tac_json json)
{
    return json_object_is_type(json.object, json_type_array);
}

bool tac_json_is_object(tac_json json)
{
    return json_object_is_type(json.object, json_type_object);
}

static void extend_path(tac_json *json, const char *format, ...) TAC_PRINTF(2, 3);

static void extend_path(tac_json *json, const char *format, ...)
{
    size_t length = strlen(json->path);
    va_list values;
    va_start(values, format);
    vsnprintf(json->path + length, sizeof json->path - length, format, values);
    va_end(values);
}

static tac_json find_member(tac_json object, const char *key)
{
    tac_json member = object;
    json_object_object_get_ex(object.object, key, &member.object);
    extend_path(&member, "%s%s", object.path[0] ? "." : "", key);
    return member;
}

bool tac_json_has(tac_json object, const char *key)
{
    return find_member(object, key).object != NULL;
}

/* An object that has been looked into keeps, as its user data, the keys that were read. */
static void note_read(tac_json object, const char *key)
{
    tac_loader *loader = object.loader;
    tac_names *read = json_object_get_userdata(object.object);
    if (!read) {
        read = tac_loader_take(loader, 1, sizeof *read);
        json_object_set_userdata(object.object, read, NULL);
    }
    if (!read || tac_names_get(read, key))
        return;
    char *kept = tac_pool_string(&loader->scratch, key);
    if (!kept || !tac_names_set(read, &loader->scratch, kept, kept))
        tac_loader_fail(loader, TAC_ERR_MEMORY, "out of memory.");
}

tac_json tac_json_member(tac_json object, const char *key)
{
    if (tac_json_is_object(object))
        note_read(object, key);
    else if (object.object)
        fail_expecting(object, "an object");
    return find_member(object, key);
}

void tac_json_skip(tac_json object, const char *key)
{
    (void)tac_json_member(object, key);
}

void tac_json_skip_all(tac_json object)
{
    if (tac_json_is_object(object))
        json_object_set_userdata(object.object, NULL, NULL);
}

void tac_json_check_read(tac_json json, bool (*describes)(const char *key, tac_json member))
{
    for (size_t i = 0; tac_json_is_list(json) && i < tac_json_length(json); i++)
        if (json_object_is_type(json_object_array_get_idx(json.object, i), json_type_object))
            tac_json_check_read(tac_json_item(json, i), describes);

    const tac_names *read = tac_json_is_object(json) ? json_object_get_userdata(json.object) : NULL;
    if (!read)
        return;
    struct json_object_iterator at = json_object_iter_begin(json.object);
    struct json_object_iterator end = json_object_iter_end(json.object);
    for (; !json_object_iter_equal(&at, &end); json_object_iter_next(&at)) {
        const char *key = json_object_iter_peek_name(&at);
        tac_json member = find_member(json, key);
        if (tac_names_get(read, key))
            tac_json_check_read(member, describes);
        else if (member.object && !describes(key, member))
            tac_json_fail(member, TAC_ERR_UNSUPPORTED,
                          "is unknown to tactus, and could change the sound. If it only describes "
                          "the capture, move it into \"metadata\".");
    }
}

size_t tac_json_length(tac_json list)
{
    if (tac_json_is_list(list))
        return json_object_array_length(list.object);
    fail_expecting(list, "a list");
    return 0;
}

tac_json tac_json_item(tac_json list, size_t index)
{
    tac_json item = list;
    item.object =
        index < tac_json_length(list) ? json_object_array_get_idx(list.object, index) : NULL;
    extend_path(&item, "[%zu]", index);
    return item;
}

tac_json tac_json_last(tac_json list)
{
    size_t length = tac_json_length(list);
    return tac_json_item(list, length > 0 ? length - 1 : 0);
}

/* NaN unless it is a number that a float can hold. */
static double value_of(const json_object *object)
{
    if (!json_object_is_type(object, json_type_double) &&
        !json_object_is_type(object, json_type_int))
        return NAN;
    double value = json_object_get_double(object);
    return fabs(value) <= FLT_MAX ? value : NAN;
}

/* Unlike strtod, the parser ignores the locale. It stops at the end of a number. */
static double value_of_text(const char *text)
{
    json_object *parsed = json_tokener_parse(text);
    double value = value_of(parsed);
    json_object_put(parsed);
    return value;
}

int64_t tac_json_size(tac_json json, int64_t otherwise, int64_t greatest)
{
    if (!json.object && otherwise)
        return otherwise;
    double value = value_of(json.object);
    if (!(value >= 1 && value == floor(value)))
        fail_expecting(json, "a whole number above 0");
    else if (value > (double)greatest)
        tac_json_fail(json, TAC_ERR_LIMIT, "is %.0f, but the limit is %" PRId64 ".", value,
                      greatest);
    else
        return (int64_t)value;
    return 1;
}

double tac_json_number(tac_json json, double otherwise)
{
    double value = value_of(json.object);
    if (json.object && isnan(value))
        fail_expecting(json, "a finite number");
    return isnan(value) ? otherwise : value;
}

double tac_json_loose_number(tac_json json, double otherwise)
{
    double value = tac_json_is_text(json) ? value_of_text(json_object_get_string(json.object))
                                          : value_of(json.object);
    return isnan(value) ? otherwise : value;
}

bool tac_json_flag(tac_json json, bool otherwise)
{
    if (!json.object)
        return otherwise;
    double value = value_of(json.object);
    if (!json_object_is_type(json.object, json_type_boolean) && value != 0 && value != 1)
        fail_expecting(json, "true, false, 1 or 0");
    return json_object_get_boolean(json.object);
}

const char *tac_json_text(tac_json json, const char *otherwise)
{
    if (tac_json_is_text(json))
        return json_object_get_string(json.object);
    if (!json.object && otherwise)
        return otherwise;
    fail_expecting(json, "a string");
    return "";
}

static double element_of(const tac_json *list, size_t index)
{
    json_object *element = json_object_array_get_idx(list->object, index);
    if (!list->may_quote_numbers || !json_object_is_type(element, json_type_string))
        return value_of(element);
    const char *text = json_object_get_string(element);
    return text[strspn(text, "0123456789+-.eE")] == '\0' ? value_of_text(text) : NAN;
}

/* Counts the numbers in `json`, and copies them if `floats` is not NULL. */
static size_t read_floats(tac_json json, const tac_dim *dims, int rank, float *floats)
{
    size_t length = tac_json_length(json), count = 0;
    if (length != (size_t)dims[0])
        tac_json_fail(json, TAC_ERR_FORMAT, "has %zu entries, but the layer needs %" PRId64 ".",
                      length, dims[0]);
    if (rank > 1) {
        for (size_t i = 0; i < length && !tac_loader_failed(json.loader); i++)
            count += read_floats(tac_json_item(json, i), dims + 1, rank - 1,
                                 floats ? floats + count : NULL);
        return count;
    }
    for (size_t i = 0; floats && i < length; i++) {
        floats[i] = (float)element_of(&json, i);
        if (isnan(floats[i])) {
            fail_expecting(tac_json_item(json, i), "a finite number");
            break;
        }
    }
    return length;
}

const float *tac_json_floats(tac_json json, tac_shape shape)
{
    size_t count = read_floats(json, shape.dims, shape.rank, NULL);
    if (tac_loader_failed(json.loader))
        return NULL;
    float *floats = tac_loader_take(json.loader, count + 1, sizeof *floats);
    if (floats)
        read_floats(json, shape.dims, shape.rank, floats);
    return tac_loader_failed(json.loader) ? NULL : floats;
}

tac_value tac_json_tensor(tac_json json, tac_shape shape)
{
    const float *floats = tac_json_floats(json, shape);
    return tac_constant(json.loader->model->graph, tac_tensor_wrap(floats, TAC_F32, shape));
}
