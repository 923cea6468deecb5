/* tactus check: is this model right, and safe in a callback, on this machine? */
#include "cli/report.h"
#include "cli/session.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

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

/* The RMS of the error against that of the reference. A last-bit difference before a rounding
 * becomes a whole step. */
static const double f32_tolerance = 1e-4, rounding_tolerance = 2e-2;
/* What counts as no error at all, for a reference that is nearly silent. */
static const double noise_floor = 1e-6;

typedef struct checker {
    cli_session session;
    size_t allocator_calls; /* Since the start. */
    tac_tensor *got;        /* The outputs, joined up if streamed. */
    int64_t *frames_got;    /* Latency included. */
    size_t calls, allocations, faults;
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

static size_t page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return (size_t)(usage.ru_minflt + usage.ru_majflt);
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
    size_t allocations = c->allocator_calls, faults = page_faults();
    tac_status status = tac_execute(s->ctx, s->args, s->arg_count);
    c->faults += page_faults() - faults;
    c->allocations += c->allocator_calls - allocations;
    c->calls++;
    cli_require_ok(s->ctx, status);

    for (size_t i = 0; i < s->output_count; i++) {
        tac_stream_info stream = cli_session_stream(s, i);
        if (stream.time_axis >= 0) {
            cli_copy_frames(&c->got[i], &s->args[i], stream.time_axis,
                            c->frames_got[i] - stream.latency);
            c->frames_got[i] += s->args[i].shape.dims[stream.time_axis];
        } else if (cli_tensor_bytes(&c->got[i]) == cli_tensor_bytes(&s->args[i])) {
            memcpy(c->got[i].data, s->args[i].data, cli_tensor_bytes(&c->got[i]));
        } else {
            app_fail("the output \"%s\" does not have the reference's shape",
                     tac_argument_name(s->ctx, i));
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

/* New outputs in the reference's shapes, followed by the session's own inputs. */
static tac_tensor *whole_arguments(const cli_session *s)
{
    tac_tensor *args = app_allocate(s->arg_count, sizeof *args);
    tac_shape *shapes = app_allocate(s->arg_count, sizeof *shapes);
    for (size_t i = 0; i < s->input_count; i++) {
        args[s->output_count + i] = s->inputs[i];
        shapes[s->output_count + i] = s->inputs[i].shape;
    }
    tac_error error;
    if (tac_evaluate_shapes(s->model.graph, shapes + s->output_count, s->input_count, shapes,
                            s->output_count, &error) != TAC_OK)
        app_fail("%s", error.message);
    for (size_t i = 0; i < s->output_count; i++)
        args[i] = cli_tensor_new(tac_argument_dtype(s->ctx, i), shapes[i]);
    free(shapes);
    return args;
}

static double default_tolerance(const tac_graph *g, bool *is_quantised)
{
    size_t roundings = 0;
    bool has_f16 = false;
    tac_node_info node = TAC_INIT(tac_node_info);
    for (uint32_t id = 1; tac_graph_node(g, id, &node); id++) {
        roundings += strcmp(node.op, "round") == 0;
        has_f16 |= node.dtype == TAC_F16 && !node.data;
    }
    *is_quantised = roundings > 1;
    return roundings || has_f16 ? rounding_tolerance : f32_tolerance;
}

static bool compare(const char *name, const tac_tensor *got, const tac_tensor *want,
                    double tolerance)
{
    size_t count = app_element_count(want->shape), not_finite = 0;
    double error = 0, signal = 0, worst = 0;
    for (size_t i = 0; i < count; i++) {
        double x = cli_element(got, i), y = cli_element(want, i);
        if (isfinite(x) && isfinite(y)) {
            error += (x - y) * (x - y);
            signal += y * y;
            worst = fmax(worst, fabs(x - y));
        } else if (x != y && !(isnan(x) && isnan(y))) {
            not_finite++;
        }
    }
    bool ok = !not_finite && (worst <= noise_floor || sqrt(error) <= tolerance * sqrt(signal));
    printf("%-4s  output \"%s\": ", ok ? "ok" : "FAIL", cli_printable(name).text);
    if (not_finite)
        printf("differs from the reference in %zu NaNs or infinities\n", not_finite);
    else if (worst == 0)
        puts("equal to the reference");
    else
        printf("error %.0f dB against the reference (limit %.0f dB), at most %.2g\n",
               10 * log10(error / signal), 20 * log10(tolerance), worst);
    return ok;
}

static bool report_count(const checker *c, const char *what, size_t count)
{
    printf("%-4s  %zu %s in %zu call%s\n", count ? "FAIL" : "ok", count, what, c->calls,
           c->calls == 1 ? "" : "s");
    return count == 0;
}

/* The reference runs last, so that it touches no page for the context. */
static bool check(checker *c, double tolerance, bool is_quantised)
{
    const cli_session *s = &c->session;
    tac_tensor *want = whole_arguments(s);
    c->got = whole_arguments(s);
    c->frames_got = app_allocate(s->output_count, sizeof *c->frames_got);
    run_optimised(c);

    tac_error error;
    if (tac_evaluate(s->model.graph, want, s->arg_count, &error) != TAC_OK)
        app_fail("%s", error.message);
    bool ok = true;
    for (size_t i = 0; i < s->output_count; i++)
        ok &= compare(tac_argument_name(s->ctx, i), &c->got[i], &want[i], tolerance);
    if (!ok && is_quantised)
        puts("      This model is quantised: a last-bit difference flips a rounding, and each flip "
             "moves more\n      in later layers. Set --tolerance to what your use allows.");
    ok &= report_count(c, "allocations", c->allocations);
    if (!SANITIZED)
        ok &= report_count(c, "page faults", c->faults);

    cli_tensors_free(want, s->output_count);
    cli_tensors_free(c->got, s->output_count);
    free(c->frames_got);
    return ok;
}

int cli_check(int argc, const char **argv)
{
    checker c = {0};
    char *tolerance_word = NULL;
    struct poptOption model_options = cli_session_options(&c.session);
    struct poptOption options[] = {
        {"tolerance", 0, POPT_ARG_STRING, &tolerance_word, 0,
         "the RMS error allowed, as a share of the reference's (default 0.0001; 0.02 with f16 "
         "or a rounding)",
         "SHARE"},
        cli_stream_options(&c.session),
        model_options,
        POPT_TABLEEND,
    };
    cli_line line;
    cli_parse(&line, argc, argv, (cli_syntax){"MODEL [[NAME=]IN.npy]...", 1, SIZE_MAX, options});
    double tolerance = tolerance_word ? app_number("--tolerance", tolerance_word, 0, 1) : 0;

    tac_compile_options how = cli_compile_options(&c.session.model, CLI_REAL_TIME);
    how.allocator = (tac_allocator){counted_allocate, counted_release, &c.allocator_calls};
    cli_session_load(&c.session, &line, CLI_MAKE_UP_INPUTS, DEFAULT_BLOCK);
    cli_session_compile(&c.session, how);
    bool is_quantised;
    double usual = default_tolerance(c.session.model.graph, &is_quantised);
    bool ok = check(&c, tolerance_word ? tolerance : usual, is_quantised);

    cli_session_free(&c.session);
    cli_line_free(&line);
    return ok ? 0 : 1;
}
