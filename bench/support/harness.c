#include "support/harness.h"

#include <glob.h>
#include <math.h>
#include <popt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

float *bench_random(size_t count, unsigned short seed)
{
    unsigned short state[3] = {1, 2, seed};
    float *values = app_allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(2 * erand48(state) - 1);
    return values;
}

double bench_error(const float *got, const float *want, size_t count)
{
    double error = 0, signal = 0;
    for (size_t i = 0; i < count; i++) {
        error += (double)(got[i] - want[i]) * (got[i] - want[i]);
        signal += (double)want[i] * want[i];
    }
    return isnan(error) ? INFINITY : error == 0 ? 0 : sqrt(error / signal);
}

tac_context *bench_compile(tac_graph *g)
{
    tac_error error;
    tac_context *ctx = tac_compile(g, NULL, &error);
    if (!ctx)
        app_fail("%s", error.message);
    tac_graph_free(g);
    return ctx;
}

void bench_execute(void *call)
{
    const bench_call *c = call;
    if (tac_execute(c->ctx, c->args, c->count) != TAC_OK) {
        tac_error error;
        tac_context_error(c->ctx, &error);
        app_fail("%s", error.message);
    }
}

double bench_multiply_adds(const tac_context *ctx)
{
    double total = 0;
    tac_step_info step = TAC_INIT(tac_step_info);
    for (size_t i = 0; tac_context_step(ctx, i, &step); i++)
        total += (double)step.multiply_adds;
    return total;
}

static const char *chosen_isa(void)
{
    tac_graph *g = tac_graph_new();
    tac_output("y", tac_neg(tac_input(g, "x", TAC_F32, TAC_SCALAR)));
    tac_context *ctx = bench_compile(g);
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(ctx, &plan);
    const char *isa = app_format("%s", plan.isa);
    tac_context_free(ctx);
    return isa;
}

bench bench_start(int argc, char **argv)
{
    bench b = {
        .data = "../shared/data", .zoo = getenv("TACTUS_ZOO"), .seconds = 0.3, .isa = chosen_isa()};
    const struct poptOption options[] = {
        {"json", 0, POPT_ARG_NONE, &b.json, 0, "print each row as a line of JSON", NULL},
        {"busy", 0, POPT_ARG_NONE, &b.busy, 0, "time by CPU time, as others use the machine", NULL},
        {"seconds", 0, POPT_ARG_DOUBLE, &b.seconds, 0, "time for each side of a row", "S"},
        {"data", 0, POPT_ARG_STRING, (void *)&b.data, 0, "the folder of models/ and amps/", "DIR"},
        {"zoo", 0, POPT_ARG_STRING, (void *)&b.zoo, 0, "the folder of an exported zoo", "DIR"},
        POPT_AUTOHELP POPT_TABLEEND,
    };
    poptContext popt = poptGetContext(NULL, argc, (const char **)argv, options, 0);
    int result = poptGetNextOpt(popt);
    if (result != -1)
        app_fail("%s: %s", poptBadOption(popt, 0), poptStrerror(result));
    b.words = poptGetArgs(popt); /* popt owns them, so it lasts as long as the program. */
    return b;
}

bool bench_wanted(const bench *b, const char *table, const char *name)
{
    char *path = app_format("%s/%s", table, name);
    bool wanted = !b->words;
    for (size_t i = 0; !wanted && b->words[i]; i++)
        wanted = strstr(path, b->words[i]) != NULL;
    free(path);
    return wanted;
}

void bench_each_folder(bench *b, const char *kind,
                       void (*visit)(bench *b, const char *name, const char *folder))
{
    char *pattern = app_format("%s/%s/*/", b->data, kind);
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) != 0)
        fprintf(stderr, "skipped: nothing matches %s\n", pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *folder = found.gl_pathv[i];
        *strrchr(folder, '/') = '\0';
        visit(b, strrchr(folder, '/') + 1, folder);
    }
    globfree(&found);
    free(pattern);
}
