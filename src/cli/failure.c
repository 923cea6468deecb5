/* A message of the library's ends with a cure for a C programmer. This gives the command's. */
#include "cli/cli.h"

#include <stdio.h>
#include <string.h>

/* The first whose `sign` is in the last sentence replaces that sentence. */
static const struct {
    const char *sign, *cure;
} cures[] = {
    {"TAC_BIND_CONSTANT", " Make that input a constant with --bind NAME=VALUE."},
    {"TAC_BIND_SHAPE", " Fix the sizes with --dim NAME=N, or with input files."},
    {"size limit", " Raise it with --size-limit N."},
    {"memory_limit", " Use smaller sizes, or raise --memory-limit."},
    {"`time_axis`", " Choose another with --time-axis."},
    {"tac_graph_set_time_axis", " Say so with --time-axis N."},
    {"tac_graph_set_knob", " Give it a value with --set NAME=VALUE."},
    {"`sample_rate`", " Choose one with --model-rate HZ."},
    {"`hop`", " To play it in separate pieces all the same, give --hop N."},
    {"run offline", " It can run only on a whole signal."},
    {"without `streaming`", " It can run only on a whole signal."},
    {"`streaming`", " Stream it with --block N."},
    {"tac_", ""},
    {"TAC_", ""},
};

const char *cli_explain(tac_error *error)
{
    char *last = NULL;
    for (char *at = error->message; (at = strstr(at, ". ")); at++)
        last = at + 1;
    if (!last || strchr(last, '"')) /* A name from the model may hold anything. */
        return error->message;
    for (size_t i = 0; i < sizeof cures / sizeof *cures; i++) {
        if (strstr(last, cures[i].sign)) {
            snprintf(last, sizeof error->message - (size_t)(last - error->message), "%s",
                     cures[i].cure);
            break;
        }
    }
    return error->message;
}

void cli_fail(tac_error *error)
{
    app_fail("%s", cli_explain(error));
}
