/* tactus bench: how long a call takes, and how that compares with a block's deadline. */
#include "cli/report.h"
#include "cli/session.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { FEWEST_CALLS = 5, MOST_CALLS = 1 << 20, DEFAULT_BLOCK = 64, DEFAULT_RATE = 48000 };

typedef struct latency {
    size_t calls;
    double first, median, p999, worst;
    double rate, deadline; /* 0 without a block. */
} latency;

static int compare(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The first call counts too: a callback has no warm-up. */
static latency measure(cli_session *s, double seconds)
{
    double *times = app_allocate(MOST_CALLS, sizeof *times);
    double now = app_now_ns(), end = now + seconds * 1e9;
    size_t calls = 0;
    for (; calls < MOST_CALLS && (calls < FEWEST_CALLS || now < end); calls++) {
        if (calls == 0 || s->streams)
            cli_session_next_block(s);
        double start = app_now_ns();
        cli_execute(s->ctx, s->args, s->arg_count);
        now = app_now_ns();
        times[calls] = now - start;
    }
    latency result = {.calls = calls, .first = times[0]};
    qsort(times, calls, sizeof *times, compare);
    result.median = times[calls / 2];
    result.p999 = times[(size_t)ceil(0.999 * (double)calls) - 1];
    result.worst = times[calls - 1];
    free(times);
    return result;
}

static void print_json(const cli_session *s, const char *isa, const latency *t)
{
    json_object *root = cli_json_object();
    cli_json_text(root, "isa", isa);
    cli_json_count(root, "calls", t->calls);
    cli_json_count(root, "median_ns", (uint64_t)t->median);
    cli_json_count(root, "p999_ns", (uint64_t)t->p999);
    cli_json_count(root, "max_ns", (uint64_t)t->worst);
    cli_json_count(root, "first_ns", (uint64_t)t->first);
    cli_json_count(root, "load_ns", (uint64_t)s->load_ns);
    cli_json_count(root, "compile_ns", (uint64_t)s->compile_ns);
    if (s->block) {
        cli_json_count(root, "block", (uint64_t)s->block);
        cli_json_number(root, "sample_rate", t->rate);
        cli_json_count(root, "deadline_ns", (uint64_t)t->deadline);
        cli_json_number(root, "deadline_share", t->median / t->deadline);
    }
    json_object *frozen = cli_json_list(root, "frozen_inputs");
    for (size_t i = 0; i < s->frozen.input_count; i++)
        cli_json_text(cli_json_append(frozen, cli_json_object()), "name", s->frozen.inputs[i]);
    cli_json_bool(root, "frozen", s->frozen.what != NULL);
    cli_json_print(root);
}

static void print_time(const char *label, double ns, double deadline)
{
    printf("%-18s %9s", label, cli_duration(ns).text);
    if (deadline > 0)
        printf("  %6.2f%% of the deadline", 100 * ns / deadline);
    putchar('\n');
}

static void print_text(const cli_session *s, const char *isa, const latency *t)
{
    printf("%zu calls with %s%s\n", t->calls, isa,
           s->frozen.what ? ", of the model as the input files froze it" : "");
    print_time("load", s->load_ns, 0);
    print_time("compile", s->compile_ns, 0);
    print_time("first call", t->first, t->deadline);
    print_time("median", t->median, t->deadline);
    print_time("99.9th percentile", t->p999, t->deadline);
    print_time("worst", t->worst, t->deadline);
    if (s->block)
        printf("%-18s %9s  for %" PRId64 " frames at %g Hz; the median is %.1f ns a frame\n",
               "deadline", cli_duration(t->deadline).text, s->block, t->rate,
               t->median / (double)s->block);
}

int cli_bench(int argc, const char **argv)
{
    cli_session session;
    char *seconds_word = NULL, *rate_word = NULL;
    int json = 0;
    struct poptOption model_options = cli_session_options(&session);
    struct poptOption options[] = {
        {"json", 0, POPT_ARG_NONE, &json, 0, "print JSON", NULL},
        {"seconds", 0, POPT_ARG_STRING, &seconds_word, 0, "how long to measure (default 1)", "S"},
        {"rate", 0, POPT_ARG_STRING, &rate_word, 0,
         "the sample rate, for the deadline (default: the model's, or 48000)", "HZ"},
        cli_stream_options(&session),
        model_options,
        POPT_TABLEEND,
    };
    cli_line line;
    cli_parse(&line, argc, argv, (cli_syntax){"MODEL [[NAME=]IN.npy]...", 1, SIZE_MAX, options});
    double seconds = seconds_word ? app_number("--seconds", seconds_word, 0, 86400) : 1;
    double rate = rate_word ? app_number("--rate", rate_word, 1, 1e7) : 0;

    tac_compile_options how = cli_compile_options(&session.model, CLI_REAL_TIME);
    cli_session_load(&session, &line, CLI_MAKE_UP_INPUTS, DEFAULT_BLOCK);
    how.prewarm = session.streams ? session.model.info.prewarm : 0;
    if (session.frozen.what)
        app_note("warning: %s", session.frozen.what);
    cli_session_fit_limit(&session, how);
    cli_session_compile(&session, how);

    latency t = measure(&session, seconds);
    if (session.block) {
        double model_rate = session.model.info.sample_rate;
        t.rate = rate > 0 ? rate : model_rate > 0 ? model_rate : DEFAULT_RATE;
        t.deadline = 1e9 * (double)session.block / t.rate;
    }
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(session.ctx, &plan);
    (json ? print_json : print_text)(&session, plan.isa, &t);

    cli_session_free(&session);
    cli_line_free(&line);
    return 0;
}
