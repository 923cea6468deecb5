/* The filters of tac_upsample and tac_downsample are as dsp.h states them. */
#include "streams.h"

#include <stdlib.h>

enum { FRAMES = 300, SETTLED = 64 };
static const double TURN = 6.283185307179586, PASS_EDGE = 0.4535, STOP_EDGE = 0.5465;

static recording tone(double cycles_a_frame, int64_t frames)
{
    recording made = silence(1, frames);
    for (int64_t i = 0; i < frames; i++)
        made.samples[i] = (float)cos(TURN * cycles_a_frame * (double)i);
    return made;
}

/* Away from the ends. It frees both. */
static void assert_gives(const tac_graph *g, recording input, recording wanted, double tolerance)
{
    recording got = run_offline(g, input);
    assert_int_equal(got.frames, wanted.frames);
    for (int64_t margin = got.frames / FRAMES * SETTLED, i = margin; i < got.frames - margin; i++)
        assert_float_equal(got.samples[i], wanted.samples[i], tolerance);
    free(got.samples);
    free(input.samples);
    free(wanted.samples);
}

static tac_graph *build(tac_value (*change)(tac_value x, int factor, int axis), int factor)
{
    tac_graph *g = tac_graph_new();
    tac_output("y", change(tac_input(g, "x", TAC_F32, TAC_SHAPE(1, 1, TAC_ANY)), factor, -1));
    return g;
}

static void tones_pass_in_phase_and_leave_no_image_or_alias(void **state)
{
    (void)state;
    const double leak = pow(10, -90 / 20.0);
    for (int factor = 2; factor <= 8; factor += factor < 4 ? 1 : 4) {
        tac_graph *up = build(tac_upsample, factor), *down = build(tac_downsample, factor);
        int64_t fast = (int64_t)FRAMES * factor;
        for (int step = 0; step <= 8; step++) {
            double passed = PASS_EDGE * step / 8;
            double stopped = STOP_EDGE + (factor / 2.0 - STOP_EDGE) * step * step / 64;
            /* The passband's ripple, and the nearest image. */
            assert_gives(up, tone(passed, FRAMES), tone(passed / factor, fast), 2 * leak);
            assert_gives(down, tone(passed / factor, fast), tone(passed, FRAMES), leak);
            assert_gives(down, tone(stopped / factor, fast), silence(1, FRAMES), leak);
        }
        tac_graph_free(up);
        tac_graph_free(down);
    }
}

/* With a dry path beside it. */
static tac_value oversampled_drive(tac_value x, test_random *random)
{
    int factor = 2 << random->state % 3;
    return tac_add(x, tac_downsample(tac_tanh(tac_upsample(x, factor, 2)), factor, 2));
}

static tac_value along_the_first_axis(tac_value x, test_random *random)
{
    (void)random;
    tac_value fast = tac_upsample(tac_transpose(x, TAC_ALL_AXES), 4, 0);
    return tac_transpose(tac_downsample(tac_abs(fast), 4, 0), TAC_ALL_AXES);
}

static void a_round_trip_is_64_frames_late(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        tac_stream_info timing =
            assert_streams(seed < 3 ? oversampled_drive : along_the_first_axis, seed, 201, 0);
        assert_int_equal(timing.latency, 64);
        assert_int_equal(timing.frames, timing.hop);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tones_pass_in_phase_and_leave_no_image_or_alias),
        cmocka_unit_test(a_round_trip_is_64_frames_late),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
