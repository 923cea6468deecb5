#include "io/common/metadata.h"

#include <json_object.h>
#include <json_tokener.h>
#include <math.h>
#include <string.h>

#define SAMPLE_RATE TAC_METADATA_PREFIX "sample_rate"
#define TIME_INPUT TAC_METADATA_PREFIX "time_input"
#define TIME_AXIS TAC_METADATA_PREFIX "time_axis"
#define PREWARM TAC_METADATA_PREFIX "prewarm"
#define SETTLES TAC_METADATA_PREFIX "settles"
#define LOOK_AHEAD TAC_METADATA_PREFIX "look_ahead"
#define LOUDNESS TAC_METADATA_PREFIX "loudness_db"
#define INPUT_LEVEL TAC_METADATA_PREFIX "input_level_dbu"
#define OUTPUT_LEVEL TAC_METADATA_PREFIX "output_level_dbu"
#define KNOB TAC_METADATA_PREFIX "knob." /* Then the input's name. */

/* The sample rate of a graph whose parts disagree. */
#define MIXED "mixed"

enum { LONGEST_JSON = 1000 };

static char *join(tac_pool *pool, const char *start, tac_bytes end)
{
    size_t length = strlen(start);
    char *text = tac_pool_take(pool, length + end.count + 1, 1);
    if (text)
        memcpy(text, start, length + 1);
    if (text && end.count)
        memcpy(text + length, end.data, end.count);
    return text;
}

static tac_bytes bytes_of(const char *text)
{
    return (tac_bytes){(const unsigned char *)text, strlen(text)};
}

bool tac_metadata_add(tac_metadata *metadata, tac_pool *pool, tac_bytes key, tac_bytes value)
{
    tac_metadata_entry entry = {join(pool, "", key), join(pool, "", value)};
    tac_metadata_entry *entries =
        tac_pool_grow(pool, metadata->entries, metadata->count, sizeof entry);
    if (!entry.key || !entry.value || !entries)
        return false;
    entries[metadata->count++] = entry;
    metadata->entries = entries;
    return true;
}

/* Writing. */

typedef struct writer {
    tac_metadata *metadata;
    tac_pool *pool;
    bool failed;
} writer;

static void put_text(writer *w, const char *key, const char *text)
{
    w->failed |=
        !key || !text || !tac_metadata_add(w->metadata, w->pool, bytes_of(key), bytes_of(text));
}

/* Frees `value`. */
static void put(writer *w, const char *key, json_object *value)
{
    put_text(w, key, value ? json_object_to_json_string(value) : NULL);
    json_object_put(value);
}

static void put_level(writer *w, const char *key, double level)
{
    if (!isnan(level))
        put(w, key, json_object_new_double(level));
}

static void add_finite(writer *w, json_object *object, const char *name, float number)
{
    if (!object || !isfinite(number))
        return;
    json_object *value = json_object_new_double(number);
    if (!value || json_object_object_add(object, name, value) != 0) {
        json_object_put(value);
        w->failed = true;
    }
}

static void put_knob(writer *w, const char *name, const tac_knob *knob)
{
    json_object *object = json_object_new_object();
    add_finite(w, object, "initial", knob->initial);
    add_finite(w, object, "least", knob->least);
    add_finite(w, object, "greatest", knob->greatest);
    put(w, join(w->pool, KNOB, bytes_of(name)), object);
}

/* The position of an input of `g`, or -1. */
static ptrdiff_t find_input(const tac_graph *g, const char *name)
{
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; tac_graph_port(g, TAC_PORT_INPUT, i, &port); i++)
        if (strcmp(port.name, name) == 0)
            return (ptrdiff_t)i;
    return -1;
}

bool tac_metadata_describe(tac_metadata *metadata, tac_pool *pool, const tac_graph *g,
                           const char *const *input_names)
{
    writer w = {metadata, pool, false};
    tac_playback stated = TAC_INIT(tac_playback);
    tac_graph_playback(g, &stated);
    if (isnan(stated.sample_rate))
        put_text(&w, SAMPLE_RATE, MIXED);
    if (stated.sample_rate > 0)
        put(&w, SAMPLE_RATE, json_object_new_double(stated.sample_rate));
    if (stated.time_input) {
        put_text(&w, TIME_INPUT, input_names[find_input(g, stated.time_input)]);
        put(&w, TIME_AXIS, json_object_new_int(stated.time_axis));
    }
    if (stated.prewarm)
        put(&w, PREWARM, json_object_new_int64(stated.prewarm));
    if (stated.settles)
        put_text(&w, SETTLES, "true");
    if (stated.look_ahead)
        put(&w, LOOK_AHEAD, json_object_new_int64(stated.look_ahead));
    put_level(&w, LOUDNESS, stated.loudness_db);
    put_level(&w, INPUT_LEVEL, stated.input_level_dbu);
    put_level(&w, OUTPUT_LEVEL, stated.output_level_dbu);
    for (size_t i = 0; i < stated.knob_count; i++)
        put_knob(&w, input_names[find_input(g, stated.knobs[i].name)], &stated.knobs[i]);
    return !w.failed;
}

/* Reading. */

typedef struct reader {
    tac_loader *loader;
    tac_graph *graph;
    tac_names unread; /* The entries, by key. */
} reader;

static void refuse(reader *r, const tac_metadata_entry *entry, const char *rule)
{
    tac_loader_fail(r->loader, TAC_ERR_FORMAT, "the metadata \"%.200s\" is \"%.200s\", but %s.",
                    entry->key, entry->value, rule);
}

/* NULL if it is absent. The builder's own refusals then name it, as their label. */
static const tac_metadata_entry *take(reader *r, const char *key)
{
    const tac_metadata_entry *entry = tac_names_get(&r->unread, key);
    if (entry && !tac_names_set(&r->unread, &r->loader->scratch, key, NULL))
        tac_loader_fail(r->loader, TAC_ERR_MEMORY, "out of memory.");
    tac_graph_set_label(r->graph, key);
    return entry;
}

/* NULL unless the whole of the value is JSON. */
static json_object *parse(const tac_metadata_entry *entry)
{
    size_t length = strlen(entry->value);
    json_tokener *tokener = length <= LONGEST_JSON ? json_tokener_new() : NULL;
    if (!tokener)
        return NULL;
    json_object *value = json_tokener_parse_ex(tokener, entry->value, (int)length + 1);
    if (json_tokener_get_parse_end(tokener) < length) {
        json_object_put(value);
        value = NULL;
    }
    json_tokener_free(tokener);
    return value;
}

/* NaN unless it is a finite number. */
static double number_in(const json_object *value)
{
    bool is_number =
        json_object_is_type(value, json_type_double) || json_object_is_type(value, json_type_int);
    return is_number && isfinite(json_object_get_double(value)) ? json_object_get_double(value)
                                                                : NAN;
}

static double read_number(reader *r, const tac_metadata_entry *entry, double otherwise)
{
    if (!entry)
        return otherwise;
    json_object *value = parse(entry);
    double number = number_in(value);
    json_object_put(value);
    if (isnan(number))
        refuse(r, entry, "must be a number");
    return number;
}

static int read_integer(reader *r, const tac_metadata_entry *entry)
{
    double number = read_number(r, entry, 0);
    if (number == floor(number) && fabs(number) <= INT32_MAX)
        return (int)number;
    refuse(r, entry, "must be a whole number of at most 31 bits");
    return 0;
}

static bool read_flag(reader *r, const tac_metadata_entry *entry)
{
    json_object *value = entry ? parse(entry) : NULL;
    if (entry && !json_object_is_type(value, json_type_boolean))
        refuse(r, entry, "must be true or false");
    bool flag = json_object_get_boolean(value);
    json_object_put(value);
    return flag;
}

/* An input that the caller bound to a constant is the file's, but no longer the graph's. */
static bool is_bound(const reader *r, const char *name)
{
    const tac_model_info *info = &r->loader->model->info;
    for (size_t i = 0; i < info->input_count; i++)
        if (strcmp(info->input_names[i], name) == 0)
            return find_input(r->graph, name) < 0;
    return false;
}

static void read_sample_rate(reader *r)
{
    const tac_metadata_entry *entry = take(r, SAMPLE_RATE);
    bool is_mixed = entry && strcmp(entry->value, MIXED) == 0;
    tac_graph_set_sample_rate(r->graph, is_mixed ? NAN : read_number(r, entry, 0));
}

static void read_time_axis(reader *r)
{
    const tac_model_info *info = &r->loader->model->info;
    const tac_metadata_entry *input = take(r, TIME_INPUT), *axis = take(r, TIME_AXIS);
    const char *first = info->input_count ? info->input_names[0] : "";
    const char *name = input ? input->value : first;
    int index = read_integer(r, axis);
    if (input && !axis)
        refuse(r, input, "needs \"" TIME_AXIS "\" beside it");
    if (axis && !is_bound(r, name))
        tac_graph_set_time_axis(r->graph, name, index);
}

/* Counts in `found` the members that are there. */
static float member(const json_object *object, const char *name, double otherwise, int *found)
{
    json_object *value;
    if (!json_object_object_get_ex(object, name, &value))
        return (float)otherwise;
    ++*found;
    return (float)number_in(value);
}

static void read_knob(reader *r, const tac_metadata_entry *entry)
{
    json_object *value = parse(entry);
    int found = 0;
    tac_knob knob = {.name = entry->key + strlen(KNOB)};
    knob.initial = member(value, "initial", number_in(value), &found);
    knob.least = member(value, "least", -INFINITY, &found);
    knob.greatest = member(value, "greatest", INFINITY, &found);
    bool has_more =
        json_object_is_type(value, json_type_object) && json_object_object_length(value) > found;
    json_object_put(value);
    if (has_more || isnan(knob.initial) || isnan(knob.least) || isnan(knob.greatest))
        refuse(r, entry,
               "must be a number, or like {\"initial\": 0.5, \"least\": 0, \"greatest\": 1}");
    if (!is_bound(r, knob.name))
        tac_graph_set_knob(r->graph, knob);
}

void tac_metadata_apply(const tac_metadata *metadata, tac_loader *loader)
{
    if (metadata->count == 0)
        return;
    reader r = {.loader = loader, .graph = loader->model->graph};
    tac_metadata_entry *end = metadata->entries + metadata->count;
    for (tac_metadata_entry *entry = metadata->entries; entry != end; entry++) {
        if (tac_names_get(&r.unread, entry->key))
            refuse(&r, entry, "was given before");
        if (!tac_names_set(&r.unread, &loader->scratch, entry->key, entry))
            tac_loader_fail(loader, TAC_ERR_MEMORY, "out of memory.");
    }

    read_sample_rate(&r);
    read_time_axis(&r);
    bool settles = read_flag(&r, take(&r, SETTLES));
    tac_graph_set_prewarm(r.graph, read_integer(&r, take(&r, PREWARM)), settles);
    tac_graph_set_look_ahead(r.graph, read_integer(&r, take(&r, LOOK_AHEAD)));
    double loudness = read_number(&r, take(&r, LOUDNESS), NAN);
    double input_level = read_number(&r, take(&r, INPUT_LEVEL), NAN);
    double output_level = read_number(&r, take(&r, OUTPUT_LEVEL), NAN);
    tac_graph_set_levels(r.graph, loudness, input_level, output_level);

    for (const tac_metadata_entry *entry = metadata->entries;
         entry != end && !tac_loader_failed(loader); entry++) {
        if (strncmp(entry->key, KNOB, strlen(KNOB)) == 0)
            read_knob(&r, take(&r, entry->key));
        else if (take(&r, entry->key))
            tac_loader_fail(loader, TAC_ERR_UNSUPPORTED,
                            "the metadata \"%.200s\" is unknown to tactus %s. Check its spelling.",
                            entry->key, tac_version());
    }
    tac_graph_set_label(r.graph, NULL);
}
