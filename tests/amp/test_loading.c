/* What a host asks of a capture, and loading in the conditions of a host's process. */
#include "support/heap.h"
#include "support/system.h"
#include "support/testing.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>

/* Single quotes, which json-c takes, keep these readable. */
static const char fir[] =
    "{'version': '0.5.4', 'architecture': 'Linear', 'sample_rate': 44100.5,"
    " 'metadata': {'loudness': -12.25, 'input_level_dbu': 18.5, 'output_level_dbu': null},"
    " 'config': {'receptive_field': 2, 'bias': true}, 'weights': [0.5, 2.5e-1, 0.125]}";
static const char container[] =
    "{'version': '0.7.0', 'architecture': 'SlimmableContainer', 'weights': [],"
    " 'metadata': {'loudness': -1, 'input_level_dbu': 3}, 'config': {'submodels': ["
    " {'max_value': 1, 'model': {'version': '0.7.0', 'architecture': 'WaveNet',"
    "  'metadata': {'loudness': -2}, 'weights': [1, 1, 1, 1, 1, 1, 1, 1, 1, 1],"
    "  'config': {'layers': [{'input_size': 1, 'condition_size': 1, 'channels': 1, 'head_size': 1,"
    "   'kernel_size': 3, 'dilations': [7], 'activation': 'Tanh'}]}}}]}}";
static const char mixer[] =
    "{'in_shape': [null, null, 3], 'samplerate': '22050.5', 'layers': [{'type': 'dense',"
    " 'shape': [1], 'weights': [[[0.5], [1.5], [2.5]]]}]}";

static tac_model *load(const char *text, const tac_load_options *options, tac_model_info *info)
{
    tac_error error;
    tac_model *model = tac_load_memory(text, strlen(text), options, &error);
    if (!model)
        fail_msg("%s", error.message);
    *info = (tac_model_info)TAC_INIT(tac_model_info);
    tac_model_query(model, info);
    return model;
}

static void check_fir(void **state)
{
    (void)state;
    tac_model_info info;
    tac_model *model = load(fir, NULL, &info);
    assert_string_equal(info.format, "nam");
    assert_int_equal(info.time_axis, 2);
    assert_true(info.sample_rate == 44100.5 && info.loudness_db == -12.25);
    assert_true(info.input_level_dbu == 18.5 && isnan(info.output_level_dbu));
    assert_true(info.knob_count == 0 && !info.slimmable);

    float in[] = {1, 0, 0}, out[3], want[] = {0.625F, 0.375F, 0.125F};
    const tac_tensor args[] = {tac_tensor_wrap(out, TAC_F32, TAC_SHAPE(1, 1, 3)),
                               tac_tensor_wrap(in, TAC_F32, TAC_SHAPE(1, 1, 3))};
    assert_int_equal(tac_evaluate(tac_model_graph(model), args, 2, NULL), TAC_OK);
    assert_memory_equal(out, want, sizeof want);
    tac_model_free(model);
}

static void check_knobs(void **state)
{
    (void)state;
    tac_model_info info;
    tac_model *model = load(mixer, NULL, &info);
    assert_string_equal(info.format, "rtneural");
    assert_true(info.sample_rate == 22050.5 && isnan(info.loudness_db));
    assert_int_equal(info.knob_count, 2);
    assert_string_equal(info.knobs[1].name, "knob2");
    assert_true(info.knobs[1].least == 0 && info.knobs[1].greatest == 1);
    tac_model_free(model);
}

static void bound_knob_is_no_knob(void **state)
{
    (void)state;
    float value = 1;
    tac_input_binding knob = {"knob1", TAC_BIND_CONSTANT,
                              tac_tensor_wrap(&value, TAC_F32, TAC_SHAPE(1))};
    tac_model_info info;
    tac_model *model =
        load(mixer, TAC_OPTIONS(tac_load_options, .inputs = &knob, .input_count = 1), &info);
    assert_int_equal(info.knob_count, 1);
    assert_string_equal(info.knobs[0].name, "knob2");
    tac_model_free(model);
}

static void container_speaks_for_its_model(void **state)
{
    (void)state;
    tac_model_info info;
    tac_model *model = load(container, NULL, &info);
    assert_true(info.slimmable && info.sample_rate == 48000);
    assert_true(info.loudness_db == -2 && info.input_level_dbu == 3);
    assert_int_equal(info.prewarm, 1 + 2 * 7);
    tac_model_free(model);
}

static void guitarml_implies_its_rate(void **state)
{
    (void)state;
    static const struct {
        const char *settings, *column, *row;
        double rate;
    } cases[] = {
        {"'unit_type': 'LSTM'", "[[1], [1], [1], [1]]", "[1, 1, 1, 1]", 44100},
        {"'unit_type': 'GRU'", "[[1], [1], [1]]", "[1, 1, 1]", 48000},
        {"'unit_type': 'GRU', 'sample_rate': 96000", "[[1], [1], [1]]", "[1, 1, 1]", 96000},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[512];
        snprintf(text, sizeof text,
                 "{'model_data': {'hidden_size': 1, %s}, 'state_dict': {'rec.weight_ih_l0': %s,"
                 " 'rec.weight_hh_l0': %s, 'rec.bias_ih_l0': %s, 'rec.bias_hh_l0': %s,"
                 " 'lin.weight': [[1]], 'lin.bias': [0]}}",
                 cases[i].settings, cases[i].column, cases[i].column, cases[i].row, cases[i].row);
        tac_model_info info;
        tac_model *model = load(text, NULL, &info);
        assert_true(info.sample_rate == cases[i].rate);
        tac_model_free(model);
    }
}

static void comma_locale_changes_nothing(void **state)
{
    assert_true(use_comma_locale());
    assert_string_equal(localeconv()->decimal_point, ",");
    check_fir(state);
    check_knobs(state);
    assert_string_equal(localeconv()->decimal_point, ",");
    setlocale(LC_NUMERIC, "C");
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    const char *const files[] = {fir, container, mixer};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        tac_model *model = NULL;
        for (long allowed = 0; !model; allowed++) {
            test_heap heap = {.allowed = allowed};
            tac_error error;
            model = tac_load_memory(
                files[i], strlen(files[i]),
                TAC_OPTIONS(tac_load_options, .allocator = heap_allocator(&heap)), &error);
            assert_int_equal(error.status, model ? TAC_OK : TAC_ERR_MEMORY);
            tac_model_free(model);
            assert_int_equal(heap.live, 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(check_fir),
        cmocka_unit_test(check_knobs),
        cmocka_unit_test(bound_knob_is_no_knob),
        cmocka_unit_test(container_speaks_for_its_model),
        cmocka_unit_test(guitarml_implies_its_rate),
        cmocka_unit_test(comma_locale_changes_nothing),
        cmocka_unit_test(every_allocation_may_fail),
    };
#ifdef __EMSCRIPTEN__ /* Whose C library has only the decimal point. */
    cmocka_set_skip_filter("comma_*");
#endif
    return cmocka_run_group_tests(tests, NULL, NULL);
}
