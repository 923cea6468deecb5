/* tactus check: is this model right, and safe in a callback, on this machine? */
#include "cli/verdict.h"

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

typedef struct checker {
    cli_session session;
    size_t allocator_calls; /* Since the start. */
    tac_tensor *got;        /* The outputs, joined up if streamed. */
    int64_t *frames_got;    /* Latency included. */
    size_t calls, allocations, faults;
    char *tolerance_word, *expected_folder;
    double tolerance;
    cli_verdict by_reference, by_expected;
    bool passed;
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

/* The reference runs last, so that it touches no page for the context. */
static void check(checker *c)
{
    const cli_session *s = &c->session;
    c->got = cli_whole_arguments(s);
    c->frames_got = app_allocate(s->output_count, sizeof *c->frames_got);
    run_optimised(c);

    const double *tolerance = c->tolerance_word ? &c->tolerance : NULL;
    tac_tensor *expected = c->expected_folder ? read_expected(c) : NULL;
    tac_tensor *reference = cli_reference(s, 0);
    c->by_reference = cli_judge(s, c->got, reference, reference, tolerance);
    c->passed = c->by_reference.passed && !c->allocations && (SANITIZED || !c->faults);
    if (expected) {
        c->by_expected = cli_judge(s, c->got, expected, reference, tolerance);
        c->passed &= c->by_expected.passed;
        cli_tensors_free(expected, s->output_count);
    }
    cli_tensors_free(reference, s->output_count);
    cli_tensors_free(c->got, s->output_count);
    free(c->frames_got);
}

static void print_count(const checker *c, const char *what, size_t count)
{
    printf("%-4s  %zu %s in %zu call%s\n", count ? "FAIL" : "ok", count, what, c->calls,
           c->calls == 1 ? "" : "s");
}

static void print_text(const checker *c)
{
    const cli_session *s = &c->session;
    if (s->frozen.what) {
        printf("FAIL  %s\n", s->frozen.what);
        return;
    }
    cli_print_verdict(&c->by_reference, "the reference");
    int64_t period = s->streams ? cli_session_stream(s, 0).period : 1;
    if (!c->by_reference.passed && s->length % period != 0)
        printf("      The model's strides do not divide these %lld frames. A stream resizes and "
               "pads as\n"
               "      for a length that they do, so try a multiple of %lld.\n",
               (long long)s->length, (long long)period);
    if (c->expected_folder)
        cli_print_verdict(&c->by_expected, "the expected");
    print_count(c, "allocations", c->allocations);
    if (!SANITIZED)
        print_count(c, "page faults", c->faults);
}

static void print_json(const checker *c)
{
    json_object *root = cli_json_object();
    cli_json_bool(root, "passed", c->passed);
    cli_json_bool(root, "frozen", c->session.frozen.what != NULL);
    cli_json_bool(root, "streamed", c->session.streams);
    if (c->by_reference.outputs)
        cli_json_verdict(root, "outputs", &c->by_reference);
    if (c->by_expected.outputs)
        cli_json_verdict(root, "expected", &c->by_expected);
    cli_json_count(root, "calls", c->calls);
    cli_json_count(root, "allocations", c->allocations);
    cli_json_count(root, "page_faults", c->faults);
    cli_json_print(root);
}

int cli_check(int argc, const char **argv)
{
    checker c = {0};
    int json = 0;
    struct poptOption model_options = cli_session_options(&c.session);
    struct poptOption options[] = {
        {"json", 0, POPT_ARG_NONE, &json, 0, "print JSON", NULL},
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
    if (!c.session.frozen.what)
        check(&c);
    (json ? print_json : print_text)(&c);

    free(c.by_reference.outputs);
    free(c.by_expected.outputs);
    cli_session_free(&c.session);
    cli_line_free(&line);
    return c.passed ? 0 : 1;
}
