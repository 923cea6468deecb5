/* convert MODEL [COPY] loads a model and saves it, or prints why not. */
#include <stdio.h>
#include <tactus/io.h>

int main(int argc, char **argv)
{
    tac_error error;
    tac_model *model = tac_load(argc > 1 ? argv[1] : NULL, NULL, &error);
    if (model && argc > 2)
        tac_save(tac_model_graph(model), argv[2], &error);
    puts(error.status == TAC_OK ? "done" : error.message);
    tac_model_free(model);
    return 0;
}
