/* Every model and capture of the outside data keeps the real-time contract. */
#include "app/npy.h"
#include "realtime/watch.h"
#include "support/system.h"

#include <string.h>
#include <tactus/io.h>

enum { MOST_INPUTS = 16, BLOCK = 64 };

/* The model is freed first: a context must need nothing of it. The process ends soon after, so
 * nothing else is freed. */
static tac_context *compile_file(const char *path, const tac_input_binding *inputs, size_t count,
                                 const tac_compile_options *options, tac_error *error)
{
    tac_model *model = tac_load(
        path, TAC_OPTIONS(tac_load_options, .inputs = inputs, .input_count = count), error);
    tac_context *ctx = model ? tac_compile(tac_model_graph(model), options, error) : NULL;
    tac_model_free(model);
    return ctx;
}

static tac_context *compile_model(const subject *s, tac_compile_options options, tac_error *error)
{
    tac_input_binding inputs[MOST_INPUTS];
    size_t count = 0;
    for (; count < MOST_INPUTS; count++) {
        char path[TEST_PATH_BYTES];
        snprintf(path, sizeof path, "%.*s/in/%zu.npy", (int)(strrchr(s->name, '/') - s->name),
                 s->name, count);
        FILE *file = fopen(path, "rb");
        if (!file)
            break;
        npy_array array;
        const char *problem = npy_read(file, &array);
        fclose(file);
        if (problem)
            return NULL;
        inputs[count] = (tac_input_binding){NULL, TAC_BIND_AS_NEEDED, array.tensor};
    }
    return compile_file(s->name, inputs, count, &options, error);
}

static tac_context *compile_capture(const subject *s, tac_compile_options options, tac_error *error)
{
    tac_model *model = tac_load(s->name, NULL, error);
    if (!model)
        return NULL;
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_port_info audio = TAC_INIT(tac_port_info);
    tac_model_query(model, &info);
    tac_graph_port(tac_model_graph(model), TAC_PORT_INPUT, 0, &audio);
    tac_model_free(model);

    audio.shape.dims[info.time_axis] = TAC_UPTO(BLOCK);
    options.streaming = true;
    options.time_axis = info.time_axis;
    options.prewarm = info.prewarm;
    return compile_file(s->name, &(tac_input_binding){NULL, TAC_BIND_SHAPE, {.shape = audio.shape}},
                        1, &options, error);
}

typedef struct survey {
    const char *file_name;
    subject subject;
    int files, breaches;
} survey;

static void watch_case(const char *folder, void *user)
{
    survey *s = user;
    char path[TEST_PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s", folder, s->file_name);
    FILE *file = open_file(path, "rb");
    if (!file)
        return;
    fclose(file);
    subject named = s->subject;
    named.name = path;
    observation seen;
    s->breaches += count_breaches(named, &seen);
    s->files++;
}

/* The file of that name in each folder of `cases`. */
static void watch_files(const char *cases, const char *file_name, subject how)
{
    survey s = {.file_name = file_name, .subject = how};
    if (!visit_folder(cases, watch_case, &s)) {
        print_message("there is no outside data at %s\n", cases);
        skip();
    }
    print_message("watched %d files\n", s.files);
    assert_true(s.files > 0);
    assert_int_equal(s.breaches, 0);
}

static void models_keep_the_contract(void **state)
{
    (void)state;
    watch_files(SHARED_DATA "/models", "model.onnx", (subject){.compile = compile_model});
    watch_files(SHARED_DATA "/tflite", "model.tflite", (subject){.compile = compile_model});
}

static void captures_keep_the_contract(void **state)
{
    (void)state;
    watch_files(SHARED_DATA "/amps", "model.nam", (subject){.compile = compile_capture});
    watch_files(SHARED_DATA "/amps", "model.json", (subject){.compile = compile_capture});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(models_keep_the_contract),
        cmocka_unit_test(captures_keep_the_contract),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
