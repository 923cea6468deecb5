/* tactus convert: writes a model as ONNX, NNEF or C. */
#include "app/output.h"
#include "cli/inputs.h"

#include <stdlib.h>
#include <string.h>

/* NAME.c comes with NAME.h. */
static void protect_model(const char *to, const char *from)
{
    app_protect_input(to, from);
    const char *ending = strrchr(to, '.');
    if (!ending || (strcmp(ending, ".c") != 0 && strcmp(ending, ".C") != 0))
        return;
    char *header = app_format("%.*s.h", (int)(ending - to), to);
    app_protect_input(header, from);
    free(header);
}

int cli_convert(int argc, const char **argv)
{
    cli_model model;
    struct poptOption options[] = {cli_loading_options(&model), POPT_TABLEEND};
    cli_line line;
    cli_parse(&line, argc, argv,
              (cli_syntax){"MODEL [[NAME=]IN.npy...] OUT.onnx|OUT.nnef|OUT.tgz|NAME.c", 2, SIZE_MAX,
                           options});
    const char *from = line.operands[0], *to = line.operands[line.count - 1];

    protect_model(to, from);
    cli_input_files files = cli_read_inputs(line.operands + 1, line.count - 2);
    cli_load_for_inputs(&model, from, &files, 0);
    cli_frozen frozen = cli_find_frozen(&model, from, &files);
    if (frozen.what)
        app_note("%s", frozen.what);
    cli_frozen_free(&frozen);
    cli_input_files_free(&files);

    tac_error error;
    app_hold_signals();
    tac_status status = tac_save(model.graph, to, &error);
    app_release_signals();
    if (status == TAC_ERR_ARGUMENT)
        app_fail_usage("%s", error.message);
    if (status != TAC_OK)
        cli_fail(&error);

    cli_model_free(&model);
    cli_line_free(&line);
    return 0;
}
