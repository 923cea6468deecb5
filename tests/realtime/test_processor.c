/* The audio processor keeps the real-time contract, with all that it can do switched on. */
#include "realtime/watch.h"
#include "support/building.h"

#include <tactus/audio.h>

enum { CHANNELS = 2, KEYS = 1, BLOCK = 96, LONGEST = 200, HOP = 64, TAPS = 3000, BLOCKS = 150 };

typedef struct scenario {
    const char *name;
    double model_rate;
    tac_dim frames;
    bool spread, has_cabinet, only_listens;
} scenario;

/* With one model playing, and another about to. */
typedef struct stage {
    tac_processor *processor;
    float in[(CHANNELS + KEYS) * LONGEST], out[CHANNELS * LONGEST];
} stage;

/* Mono, with a key, a knob of two elements, a hop and a reading. */
static tac_graph *build_model(tac_dim frames)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(1, 1, frames));
    tac_value key = tac_input(g, "key", TAC_F32, tac_shape_of(x));
    tac_value mix = tac_input(g, "mix", TAC_F32, TAC_SHAPE(2, 1));
    tac_value both = tac_mul(tac_concat((tac_value[]){x, key}, 2, 1), mix);
    const tac_conv_options *strided = TAC_OPTIONS(tac_conv_options, .stride = {HOP});
    tac_value code = tac_tanh(tac_conv(both, tac_sin(ramp(g, TAC_SHAPE(8, 2, HOP))), strided));
    tac_output("y", tac_conv_transpose(code, tac_cos(ramp(g, TAC_SHAPE(8, 1, HOP))), strided));
    tac_output("code", code);
    return g;
}

static void *make_stage(const subject *s, tac_compile_options options, tac_error *error)
{
    static stage made;
    static float taps[CHANNELS * TAPS];
    const scenario *c = s->detail;
    random_fill(&(test_random){1}, taps, CHANNELS * TAPS);
    random_fill(&(test_random){2}, made.in, sizeof made.in / sizeof *made.in);
    memset(made.out, 0, sizeof made.out);
    made.processor = tac_processor_new(
        TAC_OPTIONS(tac_processor_options, .allocator = options.allocator, .max_block = BLOCK,
                    .channels = CHANNELS, .key_channels = KEYS),
        error);
    tac_impulse_response cabinet = {taps, TAPS, CHANNELS, 44100};
    const tac_play_options *how =
        TAC_OPTIONS(tac_play_options, .sample_rate = c->model_rate, .compile = &options,
                    .spread = c->spread, .only_listens = c->only_listens, .dc_block = true,
                    .impulse_response = c->has_cabinet ? &cabinet : NULL);
    tac_graph *g = build_model(c->frames);
    bool plays = made.processor && tac_processor_play(made.processor, g, how, error) == TAC_OK &&
                 tac_processor_process(made.processor, made.out, made.in, 1) == TAC_OK &&
                 tac_processor_play(made.processor, g, how, error) == TAC_OK;
    tac_graph_free(g);
    return plays ? &made : NULL;
}

static tac_status play_block(stage *s, size_t number) TAC_RT
{
    size_t frames = number * 37 % LONGEST;
    if (number % 2)
        return tac_processor_process(s->processor, s->out, s->in, frames);
    const float *in[] = {s->in, s->in + LONGEST, NULL};
    float *out[] = {s->out, s->out + LONGEST};
    return tac_processor_process_planar(s->processor, out, in, frames);
}

static tac_status play_stage(void *made) TAC_RT
{
    stage *s = made;
    int64_t position = 0;
    size_t read = 0;
    for (size_t i = 0; i < BLOCKS; i++) {
        if (i % 40 == 0)
            tac_processor_set_knob(s->processor, 0, 0.5F);
        if (i % 40 == 20)
            tac_processor_set_knob_element(s->processor, 0, 1, -1);
        if (i == BLOCKS / 2)
            tac_processor_reset(s->processor);
        if (i == BLOCKS - 10)
            tac_processor_end(s->processor);
        tac_status status = play_block(s, i);
        if (status != TAC_OK)
            return status;
        read += tac_processor_read(s->processor, "code", s->out, LONGEST, i % 2 ? &position : NULL);
    }
    return read > 0 && tac_processor_has_retired(s->processor) ? TAC_OK : TAC_ERR_ARGUMENT;
}

static void processor_keeps_the_contract(void **state)
{
    (void)state;
    static const scenario scenarios[] = {
        {"a stream", 48000, TAC_ANY, .spread = false},
        {"a stream that is resampled and spread", 16000, TAC_ANY, .spread = true},
        {"a stream with a cabinet", 48000, TAC_ANY, .has_cabinet = true},
        {"a fixed size that is spread", 44100, 2 * HOP, .spread = true},
        {"a fixed size with a cabinet", 44100, 2 * HOP, .has_cabinet = true},
        {"a listener", 16000, TAC_ANY, .only_listens = true},
    };
    int breaches = 0;
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        observation seen;
        breaches += count_breaches((subject){scenarios[i].name, .detail = &scenarios[i],
                                             .make = make_stage, .callback = play_stage},
                                   &seen);
    }
    assert_int_equal(breaches, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(processor_keeps_the_contract)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
