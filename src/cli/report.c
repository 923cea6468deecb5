#include "cli/report.h"
#include "cli/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cli_text scaled(double value, double base, const char *const units[4])
{
    int unit = 0;
    for (; unit < 3 && value >= base; unit++)
        value /= base;
    int decimals = unit == 0 || value >= 100 ? 0 : value >= 10 ? 1 : 2;
    cli_text result;
    snprintf(result.text, sizeof result.text, "%.*f%s", decimals, value, units[unit]);
    return result;
}

cli_text cli_duration(double ns)
{
    return scaled(ns, 1000, (const char *[]){" ns", " us", " ms", " s"});
}

cli_text cli_bytes(uint64_t bytes)
{
    return scaled((double)bytes, 1024, (const char *[]){" B", " KiB", " MiB", " GiB"});
}

cli_text cli_count(uint64_t count)
{
    return scaled((double)count, 1000, (const char *[]){"", " k", " M", " G"});
}

/* Unicode's control characters, and its breaks of line and paragraph. */
static bool is_control(uint32_t c)
{
    return c < ' ' || (c >= 0x7f && c < 0xa0) || c == 0x2028 || c == 0x2029;
}

/* Puts '?' for each byte that is not UTF-8. */
static void clean(char *text, bool keep_controls)
{
    for (size_t left = strlen(text), length; left; text += length, left -= length) {
        uint32_t character;
        length = app_decode_character(text, left, &character);
        if (length == 0 || (!keep_controls && is_control(character))) {
            *text = '?';
            length = 1;
        }
    }
}

cli_text cli_printable(const char *name)
{
    cli_text result;
    snprintf(result.text, sizeof result.text, "%s", name ? name : "");
    clean(result.text, false);
    return result;
}

static json_object *add(json_object *to, const char *key, json_object *value)
{
    if (!value || json_object_object_add(to, key, value) != 0)
        app_fail("out of memory");
    return value;
}

json_object *cli_json_object(void)
{
    json_object *object = json_object_new_object();
    if (!object)
        app_fail("out of memory");
    return object;
}

void cli_json_text(json_object *to, const char *key, const char *text)
{
    char *copy = app_format("%s", text ? text : "");
    clean(copy, true);
    add(to, key, json_object_new_string(copy));
    free(copy);
}

void cli_json_count(json_object *to, const char *key, uint64_t count)
{
    add(to, key, json_object_new_uint64(count));
}

void cli_json_number(json_object *to, const char *key, double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.6g", number);
    add(to, key, json_object_new_double_s(number, text));
}

void cli_json_bool(json_object *to, const char *key, int truth)
{
    add(to, key, json_object_new_boolean(truth));
}

json_object *cli_json_list(json_object *to, const char *key)
{
    return add(to, key, json_object_new_array());
}

json_object *cli_json_append(json_object *list, json_object *item)
{
    if (!item || json_object_array_add(list, item) != 0)
        app_fail("out of memory");
    return item;
}

void cli_json_print(json_object *root)
{
    const char *text = json_object_to_json_string_ext(
        root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);
    if (!text)
        app_fail("out of memory");
    puts(text);
    json_object_put(root);
}
