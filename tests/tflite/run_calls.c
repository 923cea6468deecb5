/* run_calls MODEL IN.npy...: loads a model with no options, and calls it until the inputs are used
 * up. The outputs of each call go to standard output, as .npy files. */
#include "app/messages.h"
#include "app/npy.h"
#include "app/shapes.h"

#include <stdlib.h>
#include <tactus/io.h>
#include <tactus/tactus.h>

enum { MOST_PORTS = 16 };

/* Returns the paths that are left. */
static char **call(tac_context *ctx, const tac_graph *g, char **paths)
{
    size_t inputs = tac_graph_port_count(g, TAC_PORT_INPUT);
    size_t outputs = tac_graph_port_count(g, TAC_PORT_OUTPUT);
    if (inputs + outputs > MOST_PORTS)
        app_fail("too many ports");
    tac_tensor args[MOST_PORTS] = {0};
    tac_shape shapes[MOST_PORTS] = {0};
    for (size_t i = outputs; i < outputs + inputs; i++) {
        FILE *file = *paths ? fopen(*paths++, "rb") : NULL;
        npy_array array;
        if (!file || npy_read(file, &array))
            app_fail("cannot read an input");
        fclose(file);
        args[i] = array.tensor;
        shapes[i] = array.tensor.shape;
    }
    tac_error error;
    if (tac_reserve(ctx, shapes + outputs, inputs, &error) != TAC_OK)
        app_fail("%s", error.message);
    tac_status status = tac_output_shapes(ctx, shapes + outputs, inputs, shapes, outputs);
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; status == TAC_OK && tac_graph_port(g, TAC_PORT_OUTPUT, i, &port); i++) {
        void *room = app_allocate(app_element_count(shapes[i]), tac_dtype_size(port.dtype));
        args[i] = tac_tensor_wrap(room, port.dtype, shapes[i]);
    }
    if (status != TAC_OK || (status = tac_execute(ctx, args, inputs + outputs)) != TAC_OK)
        app_fail("%s", tac_status_text(status));
    for (size_t i = 0; i < inputs + outputs; i++) {
        if (i < outputs)
            npy_write(stdout, args[i]);
        free(args[i].data);
    }
    return paths;
}

int main(int argc, char **argv)
{
    tac_error error = {.message = "usage: run_calls MODEL IN.npy..."};
    tac_model *model = argc > 2 ? tac_load(argv[1], NULL, &error) : NULL;
    tac_context *ctx = model ? tac_compile(tac_model_graph(model), NULL, &error) : NULL;
    if (!ctx)
        app_fail("%s", error.message);
    for (char **paths = argv + 2; *paths;)
        paths = call(ctx, tac_model_graph(model), paths);
    tac_context_free(ctx);
    tac_model_free(model);
    return 0;
}
