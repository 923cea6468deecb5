/* Spreading a hop's work changes when it is done, and nothing else. bench_hops times it. */
#include "audio/models.h"
#include "support/building.h"

enum { FRAMES = 5000, CHANNELS = 2 };

/* Frames of `hop` samples go through a stack of layers, one frame looking at the next. */
static tac_graph *build_codec(tac_dim frames, int hop, int width, int layers)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(1, 1, frames));
    tac_value basis = tac_div(tac_sin(ramp(g, TAC_SHAPE(width, 1, hop))), tac_scalar(x, hop));
    tac_value mixer = tac_div(tac_cos(ramp(g, TAC_SHAPE(width, width, 2))), tac_scalar(x, width));
    const tac_conv_options *strided = TAC_OPTIONS(tac_conv_options, .stride = {hop});
    tac_value h = tac_conv(x, basis, strided);
    for (int i = 0; i < layers; i++) {
        const tac_conv_options *padded =
            TAC_OPTIONS(tac_conv_options, .pad_before = {i > 0}, .pad_after = {i == 0});
        h = tac_add(h, tac_tanh(tac_conv(h, mixer, padded)));
    }
    tac_output("y", tac_conv_transpose(h, basis, strided));
    return g;
}

/* Returns the latency. The signal ends partway, and is then flushed. */
static int64_t render(const tac_graph *g, double rate, int hop, bool spread, int largest,
                      float (*samples)[CHANNELS])
{
    tac_processor *processor =
        new_graph_player(HOST(.channels = CHANNELS, .max_block = 100, .no_fades = true), g,
                         PLAY(.sample_rate = rate, .hop = hop, .spread = spread));
    test_random random = {7};
    for (int round = 0; round < 2; round++) {
        memset(samples, 0, FRAMES * sizeof *samples);
        random_fill(&(test_random){1}, *samples, CHANNELS * FRAMES / 2);
        tac_processor_reset(processor);
        for (int64_t at = 0, frames; at < FRAMES; at += frames) {
            int64_t left = (at < FRAMES / 2 ? FRAMES / 2 : FRAMES) - at;
            frames = random_between(&random, 0, left < largest ? left : largest);
            if (at == FRAMES / 2)
                tac_processor_end(processor);
            assert_int_equal(
                tac_processor_process(processor, samples[at], samples[at], (size_t)frames), TAC_OK);
        }
    }
    int64_t latency = tac_processor_latency(processor);
    tac_processor_free(processor);
    return latency;
}

static void check_same_sound(tac_graph *g, double rate, int hop, int extra)
{
    static float want[FRAMES][CHANNELS], got[FRAMES][CHANNELS];
    int64_t latency = render(g, rate, hop, false, 100, want);
    for (int largest = 2; largest < FRAMES; largest *= 30) {
        int64_t later = render(g, rate, hop, true, largest, got) - latency;
        assert_true(fabs((double)later - extra * 48000 / rate) < 1);
        for (int64_t i = latency; i < latency + FRAMES / 2; i++)
            for (int c = 0; c < CHANNELS; c++)
                assert_float_equal(got[i + later][c], want[i][c], 1e-5);
    }
    tac_graph_free(g);
}

static void sound_is_the_same_one_hop_later(void **state)
{
    (void)state;
    check_same_sound(build_codec(TAC_ANY, 160, 8, 2), 48000, 0, 160);
    check_same_sound(build_codec(TAC_ANY, 101, 8, 2), 16000, 0, 101);
    check_same_sound(build_codec(TAC_ANY, 256, 8, 2), 96000, 0, 256);
    check_same_sound(build_codec(TAC_ANY, 4, 8, 2), 48000, 0, 0);
    check_same_sound(build_codec(256, 64, 8, 2), 44100, 128, 128);
}

/* A thread pool is handed each costly step, so it can count them. */
static void count_step(void *count, void (*task)(void *job, size_t index), void *job, size_t tasks)
{
    ++*(int *)count;
    for (size_t i = 0; i < tasks; i++)
        task(job, i);
}

/* Of the blocks in a hop, how many do some of the costly steps. */
static int count_busy_blocks(tac_dim frames, bool spread)
{
    enum { HOP = 512, BLOCK = 32, WIDE = 1024 };
    int steps = 0, busy = 0;
    tac_graph *g = build_codec(frames, HOP, WIDE, 3);
    const tac_compile_options *counted =
        TAC_OPTIONS(tac_compile_options, .parallel = {count_step, &steps, 2});
    tac_processor *processor =
        new_graph_player(HOST(.max_block = BLOCK), g,
                         PLAY(.spread = spread, .compile = counted, .hop = frames > 0 ? HOP : 0));
    for (int at = 0; at < 5 * HOP; at += BLOCK) {
        float samples[BLOCK] = {0};
        steps = 0;
        assert_int_equal(tac_processor_process(processor, samples, samples, BLOCK), TAC_OK);
        busy += at >= 4 * HOP && steps > 0;
    }
    tac_processor_free(processor);
    tac_graph_free(g);
    return busy;
}

static void most_blocks_share_the_work(void **state)
{
    (void)state;
    assert_int_equal(count_busy_blocks(TAC_ANY, false), 1);
    assert_in_range(count_busy_blocks(TAC_ANY, true), 11, 16);
    assert_in_range(count_busy_blocks(512, true), 11, 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_is_the_same_one_hop_later),
        cmocka_unit_test(most_blocks_share_the_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
