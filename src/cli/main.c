#include "app/output.h"
#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <tactus/types.h>

static const struct command {
    const char *name;
    int (*run)(int argc, const char **argv);
    const char *summary;
} commands[] = {
    {"run", cli_run, "run a model once on .npy files"},
    {"audio", cli_audio, "stream a sound file through a model"},
    {"image", cli_image, "run a model on a photo"},
    {"bench", cli_bench, "measure a model's latency"},
    {"inspect", cli_inspect, "show a model's arguments and its optimised plan"},
    {"check", cli_check, "check that a model is right, and safe in a callback"},
    {"convert", cli_convert, "write a model as ONNX, NNEF or C"},
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static void show_help(FILE *to)
{
    fputs("Usage: tactus COMMAND [OPTION]... MODEL...\n"
          "Runs tensor graphs on the CPU inside a deadline.\n\n",
          to);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(to, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs(
        "\n  -h, --help  show this help, or after a command, its options\n"
        "  --version   show the version\n\n"
        "MODEL is ONNX, TFLite, NNEF, a Core ML package, or a NAM, RTNeural or GuitarML capture.\n",
        to);
}

static int dispatch(int argc, const char **argv)
{
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].run(argc, argv);

    if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0)
        show_help(stdout);
    else if (strcmp(argv[0], "--version") == 0)
        printf("tactus %s\n", tac_version());
    else
        app_fail_usage("there is no command '%s'. See 'tactus --help'.", argv[0]);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        show_help(stderr);
        return 2;
    }
    app_use_utf8(); /* The encoding of names in every model format. */
    app_watch_signals();
    int status = dispatch(argc - 1, (const char **)argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        app_fail("cannot write to standard output: %s", strerror(errno));
    return status;
}
