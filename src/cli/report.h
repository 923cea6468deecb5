/* Figures and a model's names, as text and as JSON. */
#ifndef TAC_CLI_REPORT_H
#define TAC_CLI_REPORT_H

#include <json.h>
#include <stdint.h>

/* Short enough to return, so that several can be arguments of one printf. */
typedef struct cli_text {
    char text[256];
} cli_text;

cli_text cli_duration(double ns); /* "1.25 ms" */
cli_text cli_bytes(uint64_t bytes);
cli_text cli_count(uint64_t count); /* "12.5 M" */
/* `name`, or "" for NULL, with '?' for what would act on a terminal. */
cli_text cli_printable(const char *name);

json_object *cli_json_object(void);
void cli_json_text(json_object *to, const char *key, const char *text);
void cli_json_count(json_object *to, const char *key, uint64_t count);
void cli_json_number(json_object *to, const char *key, double number);
void cli_json_bool(json_object *to, const char *key, int truth);
/* Each returns the new member. */
json_object *cli_json_list(json_object *to, const char *key);
json_object *cli_json_append(json_object *list, json_object *item);
/* Prints and frees it. */
void cli_json_print(json_object *root);

#endif
