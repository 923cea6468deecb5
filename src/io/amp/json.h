/* Values of a JSON file that know their place in it, so that a mistake can name it.
 * A mistake fails the load and gives a harmless value: read on, and check before a loop. */
#ifndef TAC_IO_AMP_JSON_H
#define TAC_IO_AMP_JSON_H

#include "io/common/loader.h"

typedef struct tac_json {
    tac_loader *loader;
    struct json_object *object; /* NULL if absent or null. */
    char path[120];             /* Such as "config.layers[0].channels". */
    bool may_quote_numbers;     /* In the tensors at or below it. */
} tac_json;

/* Whether the bytes begin as a JSON object does. */
bool tac_json_is_utf16(tac_bytes bytes);
/* The loader's source. Only this value is given to tac_json_free. */
tac_json tac_json_parse(tac_loader *loader);
void tac_json_free(tac_json root);

/* The message follows the path: "is 3, but must be even." */
void tac_json_fail(tac_json json, tac_status status, const char *format, ...) TAC_PRINTF(3, 4);

bool tac_json_is_text(tac_json json);
bool tac_json_is_list(tac_json json);
bool tac_json_is_object(tac_json json);

bool tac_json_has(tac_json object, const char *key);
/* An absent object has no members. Asking for one counts as reading it. */
tac_json tac_json_member(tac_json object, const char *key);
size_t tac_json_length(tac_json list);
tac_json tac_json_item(tac_json list, size_t index);
tac_json tac_json_last(tac_json list);

/* Counts a member as read: the caller knows that it changes nothing. */
void tac_json_skip(tac_json object, const char *key);
/* The same for all that remain, once the caller has read what it wants. */
void tac_json_skip_all(tac_json object);
/* Fails the load if an object that was looked into has a member that was not read, unless that one
 * `describes` the model. */
void tac_json_check_read(tac_json json, bool (*describes)(const char *key, tac_json member));

/* A whole number from 1 to `greatest`. It is required if `otherwise` is 0. */
int64_t tac_json_size(tac_json json, int64_t otherwise, int64_t greatest);
/* A number that a float can hold. */
double tac_json_number(tac_json json, double otherwise);
/* For metadata: a number, or one written as a string. Anything else gives `otherwise`. */
double tac_json_loose_number(tac_json json, double otherwise);
/* true, false, 1 or 0. */
bool tac_json_flag(tac_json json, bool otherwise);
/* Required if `otherwise` is NULL. */
const char *tac_json_text(tac_json json, const char *otherwise);

/* Nested lists of exactly this shape, in the loader's scratch; NULL on failure. */
const float *tac_json_floats(tac_json json, tac_shape shape);
/* The same, as a constant. */
tac_value tac_json_tensor(tac_json json, tac_shape shape);

#endif
