/* Reading the JSON of a case. */
#include "webnn/webnn.h"

#include <stdlib.h>
#include <string.h>

void define(scope *s, const char *name, tac_value value)
{
    assert_true(s->count < MAX_NAMES);
    s->names[s->count] = name;
    s->values[s->count++] = value;
}

tac_value lookup(const scope *s, json_object *name)
{
    for (size_t i = 0; name && i < s->count; i++)
        if (strcmp(s->names[i], json_object_get_string(name)) == 0)
            return s->values[i];
    return (tac_value){0};
}

json_object *member(json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

double number_of(json_object *number, double otherwise)
{
    if (json_object_is_type(number, json_type_string))
        return strtod(json_object_get_string(number), NULL);
    return number ? json_object_get_double(number) : otherwise;
}

const char *text_of(json_object *text, const char *otherwise)
{
    return text ? json_object_get_string(text) : otherwise;
}

tac_shape shape_of(json_object *list)
{
    tac_shape shape = {.rank = list ? (int32_t)json_object_array_length(list) : 0};
    assert_true(shape.rank <= TAC_MAX_RANK);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = json_object_get_int64(json_object_array_get_idx(list, (size_t)axis));
    return shape;
}

tac_dtype dtype_of(json_object *name)
{
    static const char *const names[] = {
        [TAC_F32] = "float32", [TAC_F16] = "float16", [TAC_I8] = "int8",   [TAC_U8] = "uint8",
        [TAC_I32] = "int32",   [TAC_U32] = "uint32",  [TAC_I64] = "int64", [TAC_U64] = "uint64"};
    for (int dtype = TAC_F32; dtype <= TAC_U64; dtype++)
        if (names[dtype] && strcmp(names[dtype], text_of(name, "")) == 0)
            return (tac_dtype)dtype;
    return 0;
}

void store(const tac_tensor *t, int64_t index, json_object *number)
{
    if (t->dtype == TAC_I64)
        *(int64_t *)tensor_at(t, index) = strtoll(json_object_get_string(number), NULL, 10);
    else if (t->dtype == TAC_U64)
        *(uint64_t *)tensor_at(t, index) = strtoull(json_object_get_string(number), NULL, 10);
    else
        tensor_set(t, index, number_of(number, 0));
}

json_object *argument(const call *c, size_t position)
{
    return member(json_object_array_get_idx(c->args, position), "value");
}

tac_value operand(const call *c, size_t position)
{
    return lookup(c->scope, argument(c, position));
}

double number_option(const call *c, const char *key, double otherwise)
{
    return number_of(member(c->options, key), otherwise);
}

bool option_is(const call *c, const char *key, const char *text)
{
    return strcmp(text_of(member(c->options, key), ""), text) == 0;
}

tac_value tensor_option(const call *c, const char *key)
{
    return lookup(c->scope, member(c->options, key));
}

tac_axes axes_option(const call *c, const char *key, tac_axes otherwise)
{
    return member(c->options, key) ? shape_of(member(c->options, key)) : otherwise;
}
