/* tactus inspect: a model's arguments, and the plan that the optimiser made of it. */
#include "app/output.h"
#include "cli/report.h"
#include "cli/session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_RUNS = 3, WIDEST_OPERATORS = 40 };
static const double profile_ns = 3e8;

typedef struct inspection {
    const cli_session *session;
    const tac_context *ctx;
    tac_plan_info plan;
    double *step_ns; /* NULL without --profile. */

    /* Over all steps. */
    uint64_t multiply_adds;
    double total_ns;
    int kernel_width, operators_width;
} inspection;

/* Each step's best time, which leaves out what the rest of the machine did meanwhile. */
static double *profile(cli_session *s, size_t steps)
{
    double *best = app_allocate(steps, sizeof *best), *run = app_allocate(steps, sizeof *run);
    double end = app_now_ns() + profile_ns;
    for (int runs = 0; runs < FEWEST_RUNS || app_now_ns() < end; runs++) {
        memset(run, 0, steps * sizeof *run);
        cli_session_next_block(s);
        cli_require_ok(s->ctx, tac_profile(s->ctx, s->args, s->arg_count, run));
        for (size_t i = 0; i < steps; i++)
            if (run[i] > 0 && (best[i] == 0 || run[i] < best[i]))
                best[i] = run[i];
    }
    free(run);
    return best;
}

static int wider(int width, const char *text)
{
    int length = (int)strlen(cli_printable(text).text);
    return length > width ? length : width;
}

static void add_up_steps(inspection *in)
{
    in->kernel_width = wider(0, "kernel");
    in->operators_width = wider(0, "computes");
    tac_step_info step = TAC_INIT(tac_step_info);
    for (size_t i = 0; tac_context_step(in->ctx, i, &step); i++) {
        in->multiply_adds += step.multiply_adds;
        in->total_ns += in->step_ns ? in->step_ns[i] : 0;
        in->kernel_width = wider(in->kernel_width, step.kernel);
        in->operators_width = wider(in->operators_width, step.operators);
    }
    if (in->operators_width > WIDEST_OPERATORS)
        in->operators_width = WIDEST_OPERATORS;
}

static const char *direction(const inspection *in, size_t position)
{
    return position < in->session->output_count ? "output" : "input";
}

static cli_text describe_argument(const inspection *in, size_t position)
{
    cli_text result;
    tac_describe(NULL, tac_argument_dtype(in->ctx, position), tac_argument_shape(in->ctx, position),
                 result.text, sizeof result.text);
    return result;
}

static void print_arguments(const inspection *in)
{
    int width = 0;
    for (size_t i = 0; i < in->session->arg_count; i++)
        width = wider(width, tac_argument_name(in->ctx, i));

    puts("Arguments");
    for (size_t i = 0; i < in->session->arg_count; i++) {
        printf("%5zu  %-6s  %-*s  %s", i, direction(in, i), width,
               cli_printable(tac_argument_name(in->ctx, i)).text, describe_argument(in, i).text);
        tac_stream_info stream = cli_session_stream(in->session, i);
        if (stream.time_axis >= 0 && i < in->session->output_count)
            printf(", latency %" PRId64, stream.latency);
        putchar('\n');
    }
}

static void print_steps(const inspection *in)
{
    printf("\nSteps  %-*s  %-*s  %8s  %9s%s  name\n", in->kernel_width, "kernel",
           in->operators_width, "computes", "mul-adds", "bytes",
           in->step_ns ? "       time  share  G mul-adds/s" : "");
    tac_step_info step = TAC_INIT(tac_step_info);
    for (size_t i = 0; tac_context_step(in->ctx, i, &step); i++) {
        cli_text operators = cli_printable(step.operators);
        if (strlen(operators.text) > WIDEST_OPERATORS)
            memcpy(operators.text + WIDEST_OPERATORS - 3, "...", 4);
        printf("%5zu  %-*s  %-*s  %8s  %9s", i, in->kernel_width, step.kernel, in->operators_width,
               operators.text, cli_count(step.multiply_adds).text, cli_bytes(step.bytes).text);
        if (in->step_ns) {
            double ns = in->step_ns[i];
            printf("  %9s  %4.1f%%  %12.1f", cli_duration(ns).text,
                   ns > 0 ? 100 * ns / in->total_ns : 0,
                   ns > 0 ? (double)step.multiply_adds / ns : 0);
        }
        printf("  %s\n", cli_printable(step.name).text);
    }
}

static void print_summary(const inspection *in)
{
    puts("\nPasses");
    tac_pass_info pass = TAC_INIT(tac_pass_info);
    for (size_t i = 0; tac_context_pass(in->ctx, i, &pass); i++) {
        if (pass.enabled)
            printf("  %-18s %zu %s\n", pass.name, pass.changes, pass.unit);
        else
            printf("  %-18s off\n", pass.name);
    }

    const tac_plan_info *plan = &in->plan;
    printf("\nTotals\n  %-18s %zu, with %s\n", "steps", plan->step_count, plan->isa);
    printf("  %-18s %s\n", "multiply-adds", cli_count(in->multiply_adds).text);
    if (in->step_ns)
        printf("  %-18s %s\n", "time", cli_duration(in->total_ns).text);
    printf("  %-18s %s; the lower bound is %s\n", "arena", cli_bytes(plan->arena_bytes).text,
           cli_bytes(plan->arena_lower_bound_bytes).text);
    printf("  %-18s %s\n", "weights", cli_bytes(plan->weight_bytes).text);
    printf("  %-18s %s\n", "scratch", cli_bytes(plan->scratch_bytes).text);
    printf("  %-18s %s\n", "state", cli_bytes(plan->state_bytes).text);
}

static void add_arguments(const inspection *in, json_object *list)
{
    for (size_t i = 0; i < in->session->arg_count; i++) {
        json_object *item = cli_json_append(list, cli_json_object());
        cli_json_text(item, "name", tac_argument_name(in->ctx, i));
        cli_json_text(item, "direction", direction(in, i));
        cli_json_text(item, "dtype", tac_dtype_name(tac_argument_dtype(in->ctx, i)));

        tac_shape shape = tac_argument_shape(in->ctx, i);
        json_object *dims = cli_json_list(item, "shape");
        for (int axis = 0; axis < shape.rank; axis++)
            cli_json_append(dims,
                            json_object_new_int64(shape.dims[axis] < 0 ? -1 : shape.dims[axis]));
        tac_stream_info stream = cli_session_stream(in->session, i);
        if (stream.time_axis >= 0)
            cli_json_count(item, "latency", (uint64_t)stream.latency);
    }
}

static void add_steps(const inspection *in, json_object *list)
{
    tac_step_info step = TAC_INIT(tac_step_info);
    for (size_t i = 0; tac_context_step(in->ctx, i, &step); i++) {
        json_object *item = cli_json_append(list, cli_json_object());
        cli_json_text(item, "name", step.name);
        cli_json_text(item, "kernel", step.kernel);
        cli_json_text(item, "operators", step.operators);
        cli_json_count(item, "multiply_adds", step.multiply_adds);
        cli_json_count(item, "bytes", step.bytes);
        if (in->step_ns)
            cli_json_count(item, "time_ns", (uint64_t)in->step_ns[i]);
    }
}

static void add_passes(const inspection *in, json_object *list)
{
    tac_pass_info pass = TAC_INIT(tac_pass_info);
    for (size_t i = 0; tac_context_pass(in->ctx, i, &pass); i++) {
        json_object *item = cli_json_append(list, cli_json_object());
        cli_json_text(item, "name", pass.name);
        cli_json_bool(item, "enabled", pass.enabled);
        cli_json_count(item, "changes", pass.changes);
        cli_json_text(item, "unit", pass.unit);
    }
}

static void print_json(const inspection *in)
{
    json_object *root = cli_json_object();
    cli_json_text(root, "format", in->session->model.info.format);
    cli_json_text(root, "isa", in->plan.isa);
    add_arguments(in, cli_json_list(root, "arguments"));
    add_steps(in, cli_json_list(root, "steps"));
    add_passes(in, cli_json_list(root, "passes"));
    cli_json_count(root, "multiply_adds", in->multiply_adds);
    cli_json_count(root, "arena_bytes", in->plan.arena_bytes);
    cli_json_count(root, "arena_lower_bound_bytes", in->plan.arena_lower_bound_bytes);
    cli_json_count(root, "weight_bytes", in->plan.weight_bytes);
    cli_json_count(root, "scratch_bytes", in->plan.scratch_bytes);
    cli_json_count(root, "state_bytes", in->plan.state_bytes);
    cli_json_print(root);
}

static void save_plan(const inspection *in, const char *path)
{
    cli_session_protect(in->session, path);
    tac_error error;
    app_hold_signals();
    tac_status status = tac_save_plan(in->ctx, in->step_ns, path, &error);
    app_release_signals();
    if (status != TAC_OK)
        cli_fail(&error);
}

int cli_inspect(int argc, const char **argv)
{
    cli_session session;
    char *plan_path = NULL;
    int json = 0, profiles = 0;
    struct poptOption model_options = cli_session_options(&session);
    struct poptOption options[] = {
        {"json", 0, POPT_ARG_NONE, &json, 0, "print JSON", NULL},
        {"profile", 0, POPT_ARG_NONE, &profiles, 0, "run the model, and time each step", NULL},
        {"output", 'o', POPT_ARG_STRING, &plan_path, 0, "write the plan as .onnx or .svg", "PLAN"},
        cli_stream_options(&session),
        model_options,
        POPT_TABLEEND,
    };
    cli_line line;
    cli_parse(&line, argc, argv, (cli_syntax){"MODEL [[NAME=]IN.npy]...", 1, SIZE_MAX, options});
    tac_compile_options how = cli_compile_options(&session.model, CLI_REAL_TIME);
    how.keep_plan = plan_path && app_has_ending(plan_path, ".onnx");
    if (plan_path && !how.keep_plan && !app_has_ending(plan_path, ".svg"))
        app_fail_usage("a plan's name must end in .onnx or .svg, unlike %s", plan_path);

    cli_session_load(&session, &line, CLI_MAKE_UP_INPUTS, 0);
    if (session.frozen.what)
        app_note("warning: %s", session.frozen.what);
    if (profiles)
        cli_session_fit_limit(&session, how);
    cli_session_compile(&session, how);
    inspection in = {.session = &session, .ctx = session.ctx, .plan = TAC_INIT(tac_plan_info)};
    tac_context_plan(in.ctx, &in.plan);
    in.step_ns = profiles ? profile(&session, in.plan.step_count) : NULL;
    add_up_steps(&in);

    if (plan_path)
        save_plan(&in, plan_path);
    if (json) {
        print_json(&in);
    } else {
        print_arguments(&in);
        print_steps(&in);
        print_summary(&in);
    }

    free(in.step_ns);
    cli_session_free(&session);
    cli_line_free(&line);
    return 0;
}
