#include "cli/verdict.h"

#include <math.h>
#include <stdlib.h>

/* The RMS of the error against that of the reference. */
static const double f32_tolerance = 1e-4, f16_tolerance = 2e-2;
/* What counts as no error at all, for a reference that is nearly silent. */
static const double noise_floor = 1e-6;

/* A last-bit difference at a tie becomes a whole step, which brings more values to ties in the next
 * layer. The reference is tried with ever more doubt about ties, and a quantised output may be off
 * by a margin times the most that it moves. */
enum { DOUBT_TRIALS = 6 };
static const double first_doubt = 0x1p-15, tie_margin = 2;
/* An unwrapped phase is rounded too, to an f32 whose last bit grows with it. That takes one trial,
 * and excuses no more than this, which is -55 dB. */
static const double most_for_totals = 1.778e-3;

static bool passes(const struct cli_judged *output)
{
    const cli_difference *d = &output->difference;
    return !d->shapes_differ && !d->not_finite &&
           (d->worst <= noise_floor || d->error <= output->allowed);
}

static bool all_pass(const cli_verdict *v)
{
    for (size_t i = 0; i < v->session->output_count; i++)
        if (!passes(&v->outputs[i]))
            return false;
    return true;
}

static void allow_for_ties(cli_verdict *v, const tac_tensor *reference)
{
    const cli_session *s = v->session;
    bool rounds = cli_has_rounding(s->model.graph);
    for (int trial = 0; trial < (rounds ? DOUBT_TRIALS : 1) && !all_pass(v); trial++) {
        tac_tensor *doubted = cli_reference(s, ldexp(first_doubt, trial));
        for (size_t i = 0; i < s->output_count; i++) {
            struct cli_judged *output = &v->outputs[i];
            /* Few ties reach a small or flat output, but any one of them moves it a step. */
            double step = cli_output_step(s->model.graph, i);
            double moved = fmax(cli_difference_of(&doubted[i], &reference[i]).error, step * step);
            double most = rounds ? INFINITY : pow(most_for_totals, 2) * output->difference.signal;
            output->allowed = fmax(output->allowed, fmin(tie_margin * tie_margin * moved, most));
        }
        cli_tensors_free(doubted, s->output_count);
    }
}

cli_verdict cli_judge(const cli_session *s, const tac_tensor *got, const tac_tensor *want,
                      const tac_tensor *reference, const double *tolerance)
{
    const tac_graph *g = s->model.graph;
    double share = tolerance ? *tolerance : cli_has_f16(g) ? f16_tolerance : f32_tolerance;
    cli_verdict v = {.session = s, .outputs = app_allocate(s->output_count, sizeof *v.outputs)};
    for (size_t i = 0; i < s->output_count; i++) {
        cli_difference difference = cli_difference_of(&got[i], &want[i]);
        v.outputs[i] = (struct cli_judged){difference, share * share * difference.signal};
    }
    v.has_measured_limits =
        !tolerance && !all_pass(&v) && (cli_has_rounding(g) || cli_has_running_total(g));
    if (v.has_measured_limits)
        allow_for_ties(&v, reference);
    v.passed = all_pass(&v);
    return v;
}

static void print_output(const char *name, const struct cli_judged *output, const char *against)
{
    const cli_difference *d = &output->difference;
    printf("%-4s  output \"%s\": ", passes(output) ? "ok" : "FAIL", cli_printable(name).text);
    if (d->shapes_differ)
        printf("has another shape than %s\n", against);
    else if (d->not_finite)
        printf("differs from %s in %zu NaNs or infinities\n", against, d->not_finite);
    else if (d->worst == 0)
        printf("equal to %s\n", against);
    else if (d->signal == 0)
        printf("up to %.2g where %s is all zeros\n", d->worst, against);
    else
        printf("error %.0f dB against %s (limit %.0f dB), at most %.2g\n",
               10 * log10(d->error / d->signal), against, 10 * log10(output->allowed / d->signal),
               d->worst);
}

void cli_print_verdict(const cli_verdict *verdict, const char *against)
{
    const cli_session *s = verdict->session;
    if (verdict->has_measured_limits)
        puts(cli_has_rounding(s->model.graph)
                 ? "      This model rounds, so the limits follow from how far near ties move it."
                 : "      This model keeps a running total, so the limits follow from how far its "
                   "last bit moves it.");
    for (size_t i = 0; i < s->output_count; i++)
        print_output(tac_argument_name(s->ctx, i), &verdict->outputs[i], against);
}

void cli_json_verdict(json_object *to, const char *key, const cli_verdict *verdict)
{
    json_object *list = cli_json_list(to, key);
    for (size_t i = 0; i < verdict->session->output_count; i++) {
        const struct cli_judged *output = &verdict->outputs[i];
        const cli_difference *d = &output->difference;
        json_object *item = cli_json_append(list, cli_json_object());
        cli_json_text(item, "name", tac_argument_name(verdict->session->ctx, i));
        cli_json_bool(item, "passed", passes(output));
        double error = d->error == 0 ? 0 : sqrt(d->error / d->signal);
        if (d->shapes_differ || d->not_finite || !isfinite(error))
            continue;
        cli_json_number(item, "error", error);
        cli_json_number(item, "tolerance", d->signal > 0 ? sqrt(output->allowed / d->signal) : 0);
    }
}
