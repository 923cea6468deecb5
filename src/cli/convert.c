/* tactus convert: writes a model as ONNX or NNEF. */
#include "cli/model.h"
#include "cli/output.h"

int cli_convert(int argc, const char **argv)
{
    cli_model model;
    struct poptOption options[] = {cli_model_options(&model), POPT_TABLEEND};
    cli_line line;
    cli_parse(&line, argc, argv, (cli_syntax){"MODEL OUT.onnx|OUT.nnef|OUT.tgz", 2, 2, options});
    const char *from = line.operands[0], *to = line.operands[1];

    cli_protect_input(to, from);
    cli_model_load(&model, from, NULL, 0);

    tac_error error;
    cli_hold_signals();
    tac_status status = tac_save(model.graph, to, &error);
    cli_release_signals();
    if (status == TAC_ERR_ARGUMENT)
        cli_fail_usage("%s", error.message);
    if (status != TAC_OK)
        cli_fail("%s", error.message);

    cli_model_free(&model);
    cli_line_free(&line);
    return 0;
}
