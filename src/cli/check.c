/* tactus check: is this model right, and safe in a callback, on this machine? */
#include "cli/reference.h"
#include "cli/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A sanitizer's own memory faults in as the program runs. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) ||                         \
    __has_feature(realtime_sanitizer)
#define SANITIZED 1
#endif
#endif
#ifndef SANITIZED
#define SANITIZED 0
#endif

enum { DEFAULT_BLOCK = 64, OWN_STACK = 64 << 10 };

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

typedef struct checker {
    cli_session session;
    size_t allocator_calls; /* Since the start. */
    tac_tensor *got;        /* The outputs, joined up if streamed. */
    int64_t *frames_got;    /* Latency included. */
    size_t calls, allocations, faults;
    char *tolerance_word, *expected_folder;
    double tolerance;
} checker;

static void *counted_allocate(void *calls, size_t bytes)
{
    ++*(size_t *)calls;
    return malloc(bytes);
}

static void counted_release(void *calls, void *memory)
{
    ++*(size_t *)calls;
    free(memory);
}

/* The caller's stack is outside the contract. */
__attribute__((noinline)) static void touch_stack(void)
{
    volatile char stack[OWN_STACK];
    for (size_t i = 0; i < sizeof stack; i += 1024)
        stack[i] = 0;
}

static void watched_call(checker *c, int64_t frames)
{
    cli_session *s = &c->session;
    cli_session_next_call(s, frames);
    touch_stack();
    size_t allocations = c->allocator_calls, faults = app_page_faults();
    tac_status status = tac_execute(s->ctx, s->args, s->arg_count);
    c->faults += app_page_faults() - faults;
    c->allocations += c->allocator_calls - allocations;
    c->calls++;
    cli_require_ok(s->ctx, status);

    for (size_t i = 0; i < s->output_count; i++) {
        tac_stream_info stream = cli_session_stream(s, i);
        if (stream.time_axis >= 0) {
            cli_copy_frames(&c->got[i], &s->args[i], stream.time_axis,
                            c->frames_got[i] - stream.latency);
            c->frames_got[i] += s->args[i].shape.dims[stream.time_axis];
        } else {
            tac_tensor result = cli_session_result(s, i);
            free(c->got[i].data);
            c->got[i] = cli_tensor_new(result.dtype, result.shape);
            memcpy(c->got[i].data, result.data, cli_tensor_bytes(&result));
        }
    }
}

/* How many input frames bring out the last frame of every output. */
static int64_t frames_to_flush(const checker *c)
{
    int64_t most = 0;
    for (size_t i = 0; i < c->session.output_count; i++) {
        tac_stream_info stream = cli_session_stream(&c->session, i);
        if (stream.time_axis < 0)
            continue;
        int64_t frames = stream.latency + c->got[i].shape.dims[stream.time_axis];
        int64_t needed = (frames / stream.frames + 1) * stream.hop;
        most = needed > most ? needed : most;
    }
    return most;
}

static void run_optimised(checker *c)
{
    cli_session *s = &c->session;
    if (!s->streams) {
        watched_call(c, 0);
        return;
    }
    while (s->position < s->length)
        watched_call(c, s->length - s->position < s->block ? s->length - s->position : s->block);
    tac_stream_end(s->ctx);
    for (int64_t end = frames_to_flush(c); s->position < end;)
        watched_call(c, s->block);
}

typedef struct verdict {
    cli_difference difference;
    double allowed; /* As a sum of squares. */
} verdict;

static bool passes(const verdict *v)
{
    return !v->difference.shapes_differ && !v->difference.not_finite &&
           (v->difference.worst <= noise_floor || v->difference.error <= v->allowed);
}

static bool all_pass(const verdict *verdicts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!passes(&verdicts[i]))
            return false;
    return true;
}

static void allow_for_ties(const cli_session *s, const tac_tensor *reference, verdict *verdicts)
{
    bool rounds = cli_has_rounding(s->model.graph);
    printf("      This model %s, so the limits follow from how far %s it.\n",
           rounds ? "rounds" : "keeps a running total",
           rounds ? "near ties move" : "its last bit moves");
    for (int trial = 0; trial < (rounds ? DOUBT_TRIALS : 1) && !all_pass(verdicts, s->output_count);
         trial++) {
        tac_tensor *doubted = cli_reference(s, ldexp(first_doubt, trial));
        for (size_t i = 0; i < s->output_count; i++) {
            /* Few ties reach a small or flat output, but any one of them moves it a step. */
            double step = cli_output_step(s->model.graph, i);
            double moved = fmax(cli_difference_of(&doubted[i], &reference[i]).error, step * step);
            double most =
                rounds ? INFINITY : pow(most_for_totals, 2) * verdicts[i].difference.signal;
            verdicts[i].allowed =
                fmax(verdicts[i].allowed, fmin(tie_margin * tie_margin * moved, most));
        }
        cli_tensors_free(doubted, s->output_count);
    }
}

static void print_verdict(const char *name, const verdict *v, const char *against)
{
    const cli_difference *d = &v->difference;
    printf("%-4s  output \"%s\": ", passes(v) ? "ok" : "FAIL", cli_printable(name).text);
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
               10 * log10(d->error / d->signal), against, 10 * log10(v->allowed / d->signal),
               d->worst);
}

static bool compare(const checker *c, const tac_tensor *want, const tac_tensor *reference)
{
    const cli_session *s = &c->session;
    double tolerance = cli_has_f16(s->model.graph) ? f16_tolerance : f32_tolerance;
    if (c->tolerance_word)
        tolerance = c->tolerance;
    verdict *verdicts = app_allocate(s->output_count, sizeof *verdicts);
    for (size_t i = 0; i < s->output_count; i++) {
        cli_difference difference = cli_difference_of(&c->got[i], &want[i]);
        verdicts[i] = (verdict){difference, tolerance * tolerance * difference.signal};
    }
    if (!c->tolerance_word && !all_pass(verdicts, s->output_count) &&
        (cli_has_rounding(s->model.graph) || cli_has_running_total(s->model.graph)))
        allow_for_ties(s, reference, verdicts);

    for (size_t i = 0; i < s->output_count; i++)
        print_verdict(tac_argument_name(s->ctx, i), &verdicts[i],
                      want == reference ? "the reference" : "the expected");
    bool ok = all_pass(verdicts, s->output_count);
    free(verdicts);
    return ok;
}

static tac_tensor *read_expected(const checker *c)
{
    tac_tensor *expected = app_allocate(c->session.output_count, sizeof *expected);
    for (size_t i = 0; i < c->session.output_count; i++) {
        char *path = app_format("%s/%zu.npy", c->expected_folder, i), text[256];
        expected[i] = cli_read_npy(path).tensor;
        tac_shape shape = c->got[i].shape;
        if (expected[i].shape.rank != shape.rank ||
            memcmp(expected[i].shape.dims, shape.dims, shape.rank * sizeof(tac_dim)) != 0)
            app_fail("%s has another shape than the output \"%s\", %s", path,
                     tac_argument_name(c->session.ctx, i),
                     tac_describe(NULL, c->got[i].dtype, shape, text, sizeof text));
        free(path);
    }
    return expected;
}

static bool report_count(const checker *c, const char *what, size_t count)
{
    printf("%-4s  %zu %s in %zu call%s\n", count ? "FAIL" : "ok", count, what, c->calls,
           c->calls == 1 ? "" : "s");
    return count == 0;
}

/* The reference runs last, so that it touches no page for the context. */
static bool check(checker *c)
{
    const cli_session *s = &c->session;
    c->got = cli_whole_arguments(s);
    c->frames_got = app_allocate(s->output_count, sizeof *c->frames_got);
    run_optimised(c);

    tac_tensor *expected = c->expected_folder ? read_expected(c) : NULL;
    tac_tensor *reference = cli_reference(s, 0);
    bool ok = compare(c, reference, reference);
    int64_t period = s->streams ? cli_session_stream(s, 0).period : 1;
    if (!ok && s->length % period != 0)
        printf("      The model's strides do not divide these %lld frames. A stream resizes and "
               "pads as\n"
               "      for a length that they do, so try a multiple of %lld.\n",
               (long long)s->length, (long long)period);
    if (expected) {
        ok &= compare(c, expected, reference);
        cli_tensors_free(expected, s->output_count);
    }
    ok &= report_count(c, "allocations", c->allocations);
    if (!SANITIZED)
        ok &= report_count(c, "page faults", c->faults);

    cli_tensors_free(reference, s->output_count);
    cli_tensors_free(c->got, s->output_count);
    free(c->frames_got);
    return ok;
}

int cli_check(int argc, const char **argv)
{
    checker c = {0};
    struct poptOption model_options = cli_session_options(&c.session);
    struct poptOption options[] = {
        {"tolerance", 0, POPT_ARG_STRING, &c.tolerance_word, 0,
         "the RMS error allowed, as a share of the reference's (default 0.0001; 0.02 with f16; "
         "measured for a model that rounds, or keeps a running total)",
         "SHARE"},
        {"expect", 0, POPT_ARG_STRING, &c.expected_folder, 0,
         "also compare with DIR/0.npy, DIR/1.npy..., as from another runtime", "DIR"},
        cli_stream_options(&c.session),
        model_options,
        POPT_TABLEEND,
    };
    cli_line line;
    cli_parse(&line, argc, argv, (cli_syntax){"MODEL [[NAME=]IN.npy]...", 1, SIZE_MAX, options});
    if (c.tolerance_word)
        c.tolerance = app_number("--tolerance", c.tolerance_word, 0, 1);

    tac_compile_options how = cli_compile_options(&c.session.model, CLI_REAL_TIME);
    how.allocator = (tac_allocator){counted_allocate, counted_release, &c.allocator_calls};
    cli_session_load(&c.session, &line, CLI_MAKE_UP_INPUTS, DEFAULT_BLOCK);
    cli_session_fit_limit(&c.session, how);
    cli_session_compile(&c.session, how);
    const cli_frozen *frozen = &c.session.frozen;
    if (frozen->what)
        printf("FAIL  %s\n", frozen->what);
    bool ok = !frozen->what && check(&c);

    cli_session_free(&c.session);
    cli_line_free(&line);
    return ok ? 0 : 1;
}
