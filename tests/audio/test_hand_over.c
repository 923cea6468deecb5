/* Changing the model while it plays. The tsan build watches the two threads. */
#include "audio/models.h"
#include "support/heap.h"
#include "support/threads.h"

#include <math.h>
#include <stdatomic.h>

enum { FRAMES = 2000, FADE = 960, MODELS = 4 };

/* Plays a level of 1, and checks that the output moves smoothly from `from` to `to`. */
static void check_fade(tac_processor *processor, float from, float to)
{
    float samples[1 + FRAMES] = {from};
    fill_level(samples + 1, FRAMES, 1);
    play_randomly(processor, samples + 1, FRAMES, 100);
    assert_true(largest_step(samples, 1 + FRAMES) <= 1.6F * fabsf(to - from) / FADE);
    assert_true(samples[FRAMES] == to);
}

static void fades_and_hands_back(void **state)
{
    (void)state;
    tac_processor *processor = tac_processor_new(NULL, NULL);
    check_fade(processor, 1, 1);
    load_model(processor, line_model(-1, 0), NULL);
    check_fade(processor, 1, -1);
    assert_false(tac_processor_has_retired(processor));

    /* The first is never heard. The second is silent for a while, which the fade waits out. */
    load_model(processor, line_model(100, 0), NULL);
    load_model(processor, look_ahead_model(700), NULL);
    check_fade(processor, -1, 1);
    assert_true(tac_processor_has_retired(processor));
    tac_processor_collect(processor);
    assert_false(tac_processor_has_retired(processor));
    tac_processor_free(processor);
}

static void load_during_a_fade_needs_no_collection(void **state)
{
    (void)state;
    tac_processor *processor = new_player(NULL, line_model(1, 0), NULL);
    check_fade(processor, 0, 1);
    float samples[2 * FRAMES];
    fill_level(samples, 2 * FRAMES, 1);
    load_model(processor, line_model(2, 0), NULL);
    play_randomly(processor, samples, FADE / 2, 100);
    load_model(processor, line_model(3, 0), NULL);
    play_randomly(processor, samples + FADE / 2, 2 * FRAMES - FADE / 2, 100);
    assert_true(largest_step(samples, 2 * FRAMES) < 1.6F / FADE);
    assert_true(samples[2 * FRAMES - 1] == 3);
    tac_processor_free(processor);
}

static void failed_load_leaves_the_old_model(void **state)
{
    (void)state;
    tac_processor *processor = new_player(NULL, line_model(2, 0), NULL);
    check_fade(processor, 0, 2);
    tac_context *broken = line_model(1, NAN), *late = fixed_model(9);
    assert_int_equal(tac_processor_load(processor, NULL, NULL, NULL), TAC_ERR_ARGUMENT);
    assert_int_equal(tac_processor_load(processor, broken, NULL, NULL), TAC_ERR_NOT_FINITE);
    assert_int_equal(
        tac_processor_load(processor, late, TAC_OPTIONS(tac_play_options, .sample_rate = -1), NULL),
        TAC_ERR_ARGUMENT);
    check_fade(processor, 2, 2);
    assert_int_equal(tac_processor_latency(processor), 0);
    tac_context_free(broken);
    tac_context_free(late);
    tac_processor_free(processor);
}

typedef struct session {
    tac_processor *processor;
    tac_context *models[MODELS];
    atomic_bool over;
    atomic_int hand_backs;
    int failures;
} session;

static void *keep_loading(void *user)
{
    session *s = user;
    test_random random = {3};
    while (!atomic_load(&s->over)) {
        atomic_fetch_add(&s->hand_backs, tac_processor_has_retired(s->processor));
        const tac_context *model = s->models[random_between(&random, 0, MODELS - 1)];
        s->failures += tac_processor_load(s->processor, model, NULL, NULL) != TAC_OK;
        tac_processor_set_knob(s->processor, 0, 1.5F + random_float(&random) / 2);
        test_thread_yield();
    }
    return NULL;
}

static void swaps_between_threads_never_click(void **state)
{
    (void)state;
    test_heap heap = {.allowed = -1}; /* Not atomic: a race, if the audio thread ever freed. */
    session s = {.processor = new_player(
                     TAC_OPTIONS(tac_processor_options, .allocator = heap_allocator(&heap)),
                     line_model(1, 0), NULL),
                 .models = {line_model(2, 0), knob_model(), fixed_model(37), look_ahead_model(9)}};
    tac_processor_set_knob(s.processor, 0, 1);
    test_thread *loader = test_thread_start(keep_loading, &s);

    float samples[1 + FRAMES] = {0}, worst = 0;
    while (atomic_load(&s.hand_backs) < 100) {
        fill_level(samples + 1, FRAMES, 1);
        play_randomly(s.processor, samples + 1, FRAMES, 64);
        worst = fmaxf(worst, largest_step(samples, 1 + FRAMES));
        samples[0] = samples[FRAMES];
        test_thread_yield();
    }
    atomic_store(&s.over, true);
    test_thread_join(loader);
    assert_int_equal(s.failures, 0);
    assert_true(worst < 0.02F);

    tac_processor_free(s.processor);
    assert_int_equal(heap.live, 0);
    for (int i = 0; i < MODELS; i++)
        tac_context_free(s.models[i]);
}

enum { WIDTH = 64, READERS = 2 };

/* Every element of its reading is the input. */
static tac_context *wide_reading_model(void)
{
    tac_value x = tac_input(tac_graph_new(), "x", TAC_F32, TAC_SHAPE(1, TAC_ANY));
    tac_output("y", tac_neg(x));
    tac_output("wide", tac_broadcast(x, TAC_SHAPE(WIDTH, tac_dim_of(x, 1))));
    return compile_model(x.graph,
                         TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = 1));
}

typedef struct reader {
    session *session;
    bool follows; /* It keeps a position, and dawdles so that the writer laps it. */
    atomic_int reads;
    int faults;
} reader;

/* The input rises, so frames must too, and no frame may hold two values. */
static void *keep_reading(void *user)
{
    reader *r = user;
    float values[16 * WIDTH], last = 0;
    for (int64_t position = 0; !atomic_load(&r->session->over); test_thread_yield()) {
        size_t count =
            tac_processor_read(r->session->processor, "wide", values,
                               r->follows ? 16 * WIDTH : WIDTH, r->follows ? &position : NULL);
        for (size_t i = 0; i < count; i++) {
            r->faults += i % WIDTH ? values[i] != last : values[i] < last + r->follows;
            last = values[i];
        }
        atomic_fetch_add(&r->reads, count > 0);
        tac_processor_set_knob_element(r->session->processor, 0, r->follows, last);
    }
    return NULL;
}

static void readers_see_whole_frames_while_models_change(void **state)
{
    (void)state;
    test_heap heap = {.allowed = -1};
    tac_context *model = wide_reading_model();
    session s = {.processor = tac_processor_new(TAC_OPTIONS(tac_processor_options,
                                                            .allocator = heap_allocator(&heap),
                                                            .sample_rate = 1000, .max_block = 64),
                                                NULL),
                 .models = {model, model, model, model}};
    reader readers[READERS] = {{.session = &s}, {.session = &s, .follows = true}};
    test_thread *threads[1 + READERS];
    threads[READERS] = test_thread_start(keep_loading, &s);
    for (int i = 0; i < READERS; i++)
        threads[i] = test_thread_start(keep_reading, &readers[i]);

    /* A float counts exactly only so far. */
    for (int heard = 1; heard < 1 << 23 &&
                        (atomic_load(&s.hand_backs) < 30 || atomic_load(&readers[0].reads) < 100 ||
                         atomic_load(&readers[1].reads) < 100);) {
        float samples[FRAMES];
        for (int i = 0; i < FRAMES; i++)
            samples[i] = (float)heard++;
        play_randomly(s.processor, samples, FRAMES, 64);
        test_thread_yield();
    }
    atomic_store(&s.over, true);
    for (int i = 0; i <= READERS; i++)
        test_thread_join(threads[i]);
    assert_int_equal(s.failures, 0);
    for (int i = 0; i < READERS; i++)
        assert_true(readers[i].faults == 0 && atomic_load(&readers[i].reads) > 0);
    tac_processor_free(s.processor);
    tac_context_free(model);
    assert_int_equal(heap.live, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fades_and_hands_back),
        cmocka_unit_test(load_during_a_fade_needs_no_collection),
        cmocka_unit_test(failed_load_leaves_the_old_model),
        cmocka_unit_test(swaps_between_threads_never_click),
        cmocka_unit_test(readers_see_whole_frames_while_models_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
