/* tactus run: runs a model once, from .npy files to .npy files. */
#include "app/output.h"
#include "cli/session.h"

#include <stdlib.h>

static void write_outputs(const cli_session *s, const char *folder)
{
    for (size_t i = 0; i < s->output_count; i++) {
        char *path = app_format("%s/%zu.npy", folder, i);
        cli_session_protect(s, path);
        if (i == 0)
            app_make_folders(path);
        npy_write(app_open_output(path), cli_session_result(s, i));
        free(path);
    }
    app_commit_outputs();
}

int cli_run(int argc, const char **argv)
{
    cli_session session;
    char *folder = NULL;
    int real_time = 0;
    struct poptOption options[] = {
        {"output", 'o', POPT_ARG_STRING, &folder, 0, "write 0.npy, 1.npy... here", "DIR"},
        {"real-time", 0, POPT_ARG_NONE, &real_time, 0,
         "compile as for a callback: copy all weights", NULL},
        cli_session_options(&session),
        POPT_TABLEEND,
    };
    cli_line line;
    cli_parse(&line, argc, argv,
              (cli_syntax){"MODEL [NAME=]IN.npy... -o DIR", 1, SIZE_MAX, options});
    if (!folder || !*folder)
        app_fail_usage("run needs -o DIR, a folder for the outputs");

    tac_compile_options how =
        cli_compile_options(&session.model, real_time ? CLI_REAL_TIME : CLI_OFFLINE);
    how.report_bad_indices = true;
    cli_session_load(&session, &line, CLI_REQUIRE_INPUTS, 0);
    tac_status status = cli_session_run(&session, how);
    cli_require_ok(session.ctx, status);
    write_outputs(&session, folder);

    cli_session_free(&session);
    cli_line_free(&line);
    return 0;
}
