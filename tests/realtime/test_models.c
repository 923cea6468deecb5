/* Every model and capture of the outside data keeps the real-time contract. */
#include "app/npy.h"
#include "realtime/watch.h"

#include <glob.h>
#include <limits.h>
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
        char path[PATH_MAX];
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

static void watch_files(const char *pattern, subject s)
{
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0) {
        print_message("there is no outside data at %s\n", pattern);
        skip();
    }
    int breaches = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        observation seen;
        s.name = found.gl_pathv[i];
        breaches += count_breaches(s, &seen);
    }
    print_message("watched %zu files\n", found.gl_pathc);
    globfree(&found);
    assert_int_equal(breaches, 0);
}

static void models_keep_the_contract(void **state)
{
    (void)state;
    watch_files(SHARED_DATA "/models/*/model.onnx", (subject){.compile = compile_model});
    watch_files(SHARED_DATA "/tflite/*/model.tflite", (subject){.compile = compile_model});
}

static void captures_keep_the_contract(void **state)
{
    (void)state;
    watch_files(SHARED_DATA "/amps/*/model.{nam,json}", (subject){.compile = compile_capture});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(models_keep_the_contract),
        cmocka_unit_test(captures_keep_the_contract),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
