/* ONNX's own operator cases, through optimised contexts at every instruction set. Only inputs that
 * decide a shape are bound. With an argument, it runs the cases whose names hold that text. */
#include "app/npy.h"
#include "support/tensors.h"

#include <archive.h>
#include <archive_entry.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>

enum { CASES = 1014, MOST_FILES = 16, NAME_BYTES = 128 };

/* Every case must pass but these, which must run and give other values. */
static const struct {
    const char *name, *reason;
} disputed[] = {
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

typedef struct onnx_case {
    char name[NAME_BYTES];
    char *model;
    size_t model_bytes;
    tac_input_binding inputs[MOST_FILES];
    tac_tensor expected[MOST_FILES];
    size_t input_count, output_count;
} onnx_case;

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

static void run_case(const onnx_case *c, tally *t)
{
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

static void finish_case(onnx_case *c, tally *t)
{
    if (c->model && strstr(c->name, wanted))
        run_case(c, t);
    for (size_t i = 0; i < MOST_FILES; i++) {
        free(c->inputs[i].tensor.data);
        free(c->expected[i].data);
    }
    free(c->model);
    *c = (onnx_case){0};
}

/* `file` is model.onnx, in/K.npy or out/K.npy. Takes the bytes. */
static void add_file(onnx_case *c, const char *file, char *bytes, size_t count)
{
    const char *slash = strchr(file, '/');
    if (!slash) {
        c->model = bytes;
        c->model_bytes = count;
        return;
    }
    npy_array array;
    FILE *stream = fmemopen(bytes, count, "rb");
    assert_null(npy_read(stream, &array));
    fclose(stream);
    free(bytes);
    size_t k = strtoul(slash + 1, NULL, 10);
    assert_true(k < MOST_FILES);
    if (file[0] == 'i')
        c->inputs[k] = (tac_input_binding){NULL, TAC_BIND_AS_NEEDED, array.tensor};
    else
        c->expected[k] = array.tensor;
    ++*(file[0] == 'i' ? &c->input_count : &c->output_count);
}

static void operator_cases(void **state)
{
    (void)state;
    struct archive *archive = archive_read_new();
    archive_read_support_filter_xz(archive);
    archive_read_support_format_tar(archive);
    if (archive_read_open_filename(archive, CASES_ARCHIVE, 1 << 16) != ARCHIVE_OK) {
        archive_read_free(archive);
        print_message("the outside test data is not at %s\n", CASES_ARCHIVE);
        skip();
        return;
    }

    onnx_case c = {0};
    tally t = {0};
    for (struct archive_entry *entry; archive_read_next_header(archive, &entry) == ARCHIVE_OK;) {
        const char *path = archive_entry_pathname(entry);
        size_t length = strcspn(path, "/"), count = (size_t)archive_entry_size(entry);
        if (strlen(c.name) != length || strncmp(c.name, path, length) != 0)
            finish_case(&c, &t);
        snprintf(c.name, sizeof c.name, "%.*s", (int)length, path);
        char *bytes = malloc(count);
        assert_int_equal(archive_read_data(archive, bytes, count), count);
        add_file(&c, path + length + 1, bytes, count);
    }
    finish_case(&c, &t);
    archive_read_free(archive);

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
