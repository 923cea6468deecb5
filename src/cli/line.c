#include "cli/cli.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HELP = 'h', FIRST_STRING = 256 };

static _Noreturn void show_help(poptContext popt, const char *command, const char *operands)
{
    char *usage = app_format("tactus %s [OPTION]... %s", command, operands);
    poptSetOtherOptionHelp(popt, usage);
    poptPrintHelp(popt, stdout, 0);
    _Exit(fflush(stdout) != 0);
}

static bool is_end(const struct poptOption *option)
{
    return !option->longName && !option->shortName && !option->arg;
}

/* popt would leak the first value of an option that is repeated, so cli_parse stores them. */
static void take_over_strings(cli_line *line, struct poptOption *option)
{
    for (; !is_end(option); option++) {
        unsigned kind = option->argInfo & POPT_ARG_MASK;
        if (kind == POPT_ARG_INCLUDE_TABLE)
            take_over_strings(line, option->arg);
        if (kind != POPT_ARG_STRING)
            continue;
        assert(line->string_count < CLI_MOST_STRING_OPTIONS);
        option->val = FIRST_STRING + line->string_count;
        line->strings[line->string_count++] = (char **)option->arg;
        option->arg = NULL;
    }
}

void cli_parse(cli_line *line, int argc, const char **argv, cli_syntax syntax)
{
    *line = (cli_line){.table = {
                           {"help", 'h', POPT_ARG_NONE, NULL, HELP, "show this help", NULL},
                           {.argInfo = POPT_ARG_INCLUDE_TABLE, .arg = syntax.options},
                       }};
    take_over_strings(line, line->table);
    /* With KEEP_FIRST, popt leaves the program's name out of the help. */
    line->popt = poptGetContext(NULL, argc - 1, argv + 1, line->table, POPT_CONTEXT_KEEP_FIRST);
    if (!line->popt)
        app_fail("out of memory");

    int result;
    while ((result = poptGetNextOpt(line->popt)) >= FIRST_STRING) {
        char **value = line->strings[result - FIRST_STRING];
        free(*value);
        *value = poptGetOptArg(line->popt);
    }
    if (result == HELP)
        show_help(line->popt, argv[0], syntax.operands);
    if (result != -1)
        app_fail_usage("%s: %s. See 'tactus %s --help'.", poptBadOption(line->popt, 0),
                       poptStrerror(result), argv[0]);

    line->operands = poptGetArgs(line->popt);
    line->count = cli_list_length((char *const *)line->operands);
    if (line->count < syntax.least || line->count > syntax.most)
        app_fail_usage("%s takes %s. See 'tactus %s --help'.", argv[0], syntax.operands, argv[0]);
}

static void free_list(char **list)
{
    for (size_t i = 0; list && list[i]; i++)
        free(list[i]);
    free(list);
}

static void free_lists(const struct poptOption *option)
{
    for (; !is_end(option); option++) {
        unsigned kind = option->argInfo & POPT_ARG_MASK;
        if (kind == POPT_ARG_INCLUDE_TABLE)
            free_lists(option->arg);
        else if (kind == POPT_ARG_ARGV)
            free_list(*(char ***)option->arg);
    }
}

void cli_line_free(cli_line *line)
{
    for (int i = 0; i < line->string_count; i++)
        free(*line->strings[i]);
    free_lists(line->table);
    poptFreeContext(line->popt);
}

const char *cli_split_assignment(const char *option, char *text)
{
    char *sign = strrchr(text, '=');
    if (!sign || sign == text)
        app_fail_usage("%s needs NAME=VALUE, not '%s'", option, text);
    *sign = '\0';
    return sign + 1;
}

size_t cli_list_length(char *const *list)
{
    size_t length = 0;
    while (list && list[length])
        length++;
    return length;
}
