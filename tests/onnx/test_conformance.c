/* ONNX's own operator cases, through optimised contexts at every instruction set. Only inputs that
 * decide a shape are bound. With an argument, it runs the cases whose names hold that text. */
#include "onnx/cases.h"

#include <math.h>
#include <string.h>

enum { CASES = 1014 };

static const char old_stages[] = "later releases of ONNX put the softcap, mode 1, before the mask";

/* Every case must pass but these, which must run and give other values. */
static const struct {
    const char *name, *reason;
} disputed[] = {
    {"test_attention_3d_with_past_and_present_qk_matmul_bias", old_stages},
    {"test_attention_3d_with_past_and_present_qk_matmul_softcap", old_stages},
    {"test_attention_4d_with_past_and_present_qk_matmul_bias", old_stages},
    {"test_attention_4d_with_past_and_present_qk_matmul_bias_3d_mask_causal", old_stages},
    {"test_attention_4d_with_past_and_present_qk_matmul_bias_4d_mask", old_stages},
    {"test_attention_4d_with_past_and_present_qk_matmul_bias_4d_mask_causal", old_stages},
    {"test_attention_4d_with_qk_matmul_softcap", old_stages},
    {"test_qlinearmatmul_2D_int8_float16", "it expects wrapping, but the operator saturates"},
    {"test_qlinearmatmul_2D_int8_float32", "it expects wrapping, but the operator saturates"},
    {"test_qlinearmatmul_3D_int8_float32", "it expects wrapping, but the operator saturates"},
    {"test_maxunpool_export_with_output_shape",
     "indices count in output_shape, as in ONNX Runtime and later releases of ONNX"},
    {"test_resize_downsample_scales_cubic_align_corners",
     "corners align to the whole output size, as in ONNX Runtime and PyTorch"},
    {"test_resize_downsample_scales_linear_align_corners",
     "corners align to the whole output size, as in ONNX Runtime and PyTorch"},
};

/* These hold zeros to 1e-7 beside values in the hundreds, which is under the rounding of an FFT in
 * f32. One that misses counts as failed, and must still be within 1e-6 of its largest value. */
static bool is_transform(const char *name)
{
    return strstr(name, "test_dft") || strstr(name, "test_stft");
}

typedef enum verdict { PASSED, WITHIN_ROUNDING, DIFFERENT, BROKEN } verdict;

static const char *const isas[] = {"portable", "avx2", NULL};
enum { ISAS = sizeof isas / sizeof *isas };

typedef struct tally {
    size_t cases, passed[ISAS], surprises;
} tally;

static const char *wanted = "";

static verdict compare(const tac_tensor *got, const tac_tensor *want)
{
    double largest = 0, worst = 0;
    for (int64_t i = 0, count = tensor_count(want); i < count; i++) {
        double ours = tensor_get(got, i), theirs = tensor_get(want, i);
        largest = fmax(largest, fabs(theirs));
        if (ours == theirs || (isnan(ours) && isnan(theirs)))
            continue;
        if (!isfinite(ours) || !isfinite(theirs))
            return DIFFERENT;
        worst = fmax(worst, fabs(ours - theirs) - 1e-3 * fabs(theirs));
    }
    return worst <= 1e-7 ? PASSED : worst <= 1e-6 * largest ? WITHIN_ROUNDING : DIFFERENT;
}

/* The outputs have the expected types and shapes, so the context refuses if it disagrees. */
static verdict execute(const onnx_case *c, const tac_model *model, tac_context *ctx,
                       tac_error *error)
{
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_model_query(model, &info);
    guarded_tensor outputs[MOST_FILES];
    tac_tensor args[2 * MOST_FILES];
    size_t count = 0;
    for (; count < c->output_count; count++) {
        outputs[count] = guarded_new(c->expected[count].dtype, c->expected[count].shape, NULL);
        args[count] = outputs[count].tensor;
    }
    for (size_t i = 0; i < c->input_count; i++)
        if (tac_argument_position(ctx, info.input_names[i]) >= 0)
            args[count++] = c->inputs[i].tensor;

    verdict worst = tac_execute(ctx, args, count) == TAC_OK ? PASSED : BROKEN;
    if (worst == BROKEN)
        tac_context_error(ctx, error);
    for (size_t i = 0; i < c->output_count; i++) {
        verdict found = compare(&args[i], &c->expected[i]);
        worst = found > worst ? found : worst;
        assert_true(guarded_intact(&outputs[i]));
        guarded_free(&outputs[i]);
    }
    return worst;
}

static const char *dispute_of(const char *name)
{
    for (size_t i = 0; i < sizeof disputed / sizeof *disputed; i++)
        if (strcmp(disputed[i].name, name) == 0)
            return disputed[i].reason;
    return NULL;
}

static void run_case(const onnx_case *c, void *user)
{
    tally *t = user;
    tac_error error;
    tac_model *model = tac_load_memory(
        c->model, c->model_bytes,
        TAC_OPTIONS(tac_load_options, .inputs = c->inputs, .input_count = c->input_count), &error);
    for (size_t i = 0; i < ISAS; i++) {
        tac_context *ctx =
            model ? tac_compile(tac_model_graph(model),
                                TAC_OPTIONS(tac_compile_options, .isa = isas[i]), &error)
                  : NULL;
        verdict found = ctx ? execute(c, model, ctx, &error) : BROKEN;
        tac_context_free(ctx);
        bool foreseen = dispute_of(c->name) ? found == DIFFERENT
                                            : found == PASSED || (found == WITHIN_ROUNDING &&
                                                                  is_transform(c->name));
        if (!foreseen)
            print_error("%s, %s: %s\n", c->name, isas[i] ? isas[i] : "the best instruction set",
                        found == BROKEN   ? error.message
                        : found == PASSED ? "it now passes"
                                          : "the values differ");
        t->surprises += !foreseen;
        t->passed[i] += found == PASSED;
    }
    t->cases++;
    tac_model_free(model);
}

static void operator_cases(void **state)
{
    (void)state;
    tally t = {0};
    for_each_case(wanted, run_case, &t);
    for (size_t i = 0; i < ISAS; i++)
        print_message("%s: %zu of %zu pass\n", isas[i] ? isas[i] : "best", t.passed[i], t.cases);
    assert_int_equal(t.surprises, 0);
    assert_true(wanted[0] || t.cases == CASES);
}

int main(int argc, char **argv)
{
    wanted = argc > 1 ? argv[1] : "";
    const struct CMUnitTest tests[] = {cmocka_unit_test(operator_cases)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
