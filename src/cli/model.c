#include "cli/model.h"
#include "cli/tensors.h"
#include "cli/threads.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#define PASS_NAMES                                                                                 \
    "simplify, slice-reordering, layout, fusion, copy-elision, weight-repacking, "                 \
    "memory-sharing or all"

enum { MOST_THREADS = 256 };
static const int64_t largest_dim = (int64_t)1 << 40;

struct poptOption cli_model_options(cli_model *m)
{
    *m = (cli_model){
        .loading =
            {
                {"dim", 0, POPT_ARG_ARGV, &m->dim_words, 0, "give a symbolic dimension a size",
                 "NAME=N"},
                {"bind", 0, POPT_ARG_ARGV, &m->bind_words, 0,
                 "make an input a constant: a number or a .npy file", "NAME=VALUE"},
                {"function", 0, POPT_ARG_STRING, &m->function, 0,
                 "the function to load from a file with several", "NAME"},
                {"slim", 0, POPT_ARG_STRING, &m->slim, 0,
                 "run a slimmable capture at this size, from 0 to 1 (default 1)", "SIZE"},
                {"size-limit", 0, POPT_ARG_STRING, &m->size_limit_word, 0,
                 "bound every size that data decides, and the turns of a loop with a condition",
                 "N"},
            },
        .compiling = {
            {.argInfo = POPT_ARG_INCLUDE_TABLE, .arg = m->loading, .descrip = "Loading:"},
            {"threads", 0, POPT_ARG_STRING, &m->threads, 0, "share the work (default 1)", "N"},
            {"isa", 0, POPT_ARG_STRING, &m->isa, 0,
             "cap the instruction set, as portable or avx2 does", "NAME"},
            {"disable", 0, POPT_ARG_ARGV, &m->disabled, 0, "switch off a pass: " PASS_NAMES,
             "PASS"},
            {"precise", 0, POPT_ARG_NONE, &m->precise, 0,
             "slower exp, tanh, sigmoid and erf, good to 1 or 2 ULP", NULL},
            {"memory-limit", 0, POPT_ARG_STRING, &m->memory_limit, 0,
             "the most working memory, in bytes or with K, M, G or T (default 4G)", "SIZE"},
            {"check-finite", 0, POPT_ARG_NONE, &m->check_finite, 0,
             "name the first step that gives NaN or infinity", NULL},
        }};
    return (struct poptOption){
        .argInfo = POPT_ARG_INCLUDE_TABLE, .arg = m->compiling, .descrip = "Compiling:"};
}

struct poptOption cli_loading_options(cli_model *m)
{
    cli_model_options(m);
    return m->compiling[0];
}

/* A number fills the input, and anything else is a file. */
static tac_input_binding read_binding(const char *name, const char *text)
{
    char *end;
    strtod(text, &end);
    if (end == text || *end)
        return (tac_input_binding){name, TAC_BIND_CONSTANT, cli_read_npy(text).tensor};

    bool whole = text[strspn(text, "+-0123456789")] == '\0';
    tac_tensor scalar = cli_tensor_new(whole ? TAC_I64 : TAC_F32, TAC_SCALAR);
    if (whole)
        *(int64_t *)scalar.data = app_integer("--bind", text, INT64_MIN, INT64_MAX);
    else
        *(float *)scalar.data = (float)app_number("--bind", text, -FLT_MAX, FLT_MAX);
    return (tac_input_binding){name, TAC_BIND_FILL, scalar};
}

static void read_bindings(cli_model *m)
{
    if (m->size_limit_word)
        m->size_limit = app_integer("--size-limit", m->size_limit_word, 1, largest_dim);
    m->dims = app_allocate(cli_list_length(m->dim_words), sizeof *m->dims);
    for (size_t i = 0; i < cli_list_length(m->dim_words); i++) {
        const char *size = cli_split_assignment("--dim", m->dim_words[i]);
        m->dims[i] = (tac_dim_binding){m->dim_words[i], app_integer("--dim", size, 0, largest_dim)};
    }
    m->constants = app_allocate(cli_list_length(m->bind_words), sizeof *m->constants);
    for (size_t i = 0; i < cli_list_length(m->bind_words); i++) {
        const char *value = cli_split_assignment("--bind", m->bind_words[i]);
        m->constants[i] = read_binding(m->bind_words[i], value);
    }
}

static tac_model *load(cli_model *m, const char *path, const tac_input_binding *inputs,
                       size_t count, tac_error *error)
{
    if (!m->dims)
        read_bindings(m);
    size_t total = count + cli_list_length(m->bind_words);
    tac_input_binding *all = app_allocate(total, sizeof *all);
    for (size_t i = 0; i < total; i++)
        all[i] = i < count ? inputs[i] : m->constants[i - count];

    tac_load_options options = {
        .size = sizeof options,
        .inputs = all,
        .input_count = total,
        .dims = m->dims,
        .dim_count = cli_list_length(m->dim_words),
        .function = m->function,
        .slimming = m->slim ? (float)(1 - app_number("--slim", m->slim, 0, 1)) : 0,
        .size_limit = m->size_limit,
    };
    tac_model *file = tac_load(path, &options, error);
    free(all);
    return file;
}

bool cli_model_loads_unaided(cli_model *m, const char *path, tac_error *error)
{
    tac_model *file = load(m, path, NULL, 0, error);
    bool loads = file != NULL;
    tac_model_free(file);
    return loads;
}

bool cli_model_try_load(cli_model *m, const char *path, const tac_input_binding *inputs,
                        size_t count, tac_error *error)
{
    tac_model *file = load(m, path, inputs, count, error);
    if (!file)
        return false;

    tac_model_free(m->file); /* Only now, since `inputs` may hold its names. */
    m->file = file;
    m->graph = tac_model_graph(file);
    m->info = (tac_model_info)TAC_INIT(tac_model_info);
    tac_model_query(file, &m->info);
    return true;
}

void cli_model_load(cli_model *m, const char *path, const tac_input_binding *inputs, size_t count)
{
    tac_error error;
    if (!cli_model_try_load(m, path, inputs, count, &error))
        cli_fail(&error);
}

/* A failure that a larger limit leaves as it was is past a bound that shapes give. */
bool cli_model_raise_limit(cli_model *m, const tac_context *ctx, tac_status status,
                           tac_error *failure)
{
    enum { LARGEST_SIZE_LIMIT = 1 << 24 };
    tac_error earlier = *failure;
    tac_context_error(ctx, failure);
    if (status != TAC_ERR_LIMIT || m->size_limit_word || m->size_limit >= LARGEST_SIZE_LIMIT ||
        strcmp(failure->message, earlier.message) == 0)
        return false;
    m->size_limit = 2 * (m->size_limit ? m->size_limit : TAC_DEFAULT_SIZE_LIMIT);
    return true;
}

void cli_model_free(cli_model *m)
{
    tac_model_free(m->file);
    for (size_t i = 0; m->constants && i < cli_list_length(m->bind_words); i++)
        free(m->constants[i].tensor.data);
    free(m->constants);
    free(m->dims);
    cli_stop_threads(m->parallel);
}

static uint32_t pass_named(const char *name)
{
    static const struct {
        const char *name;
        uint32_t bit;
    } passes[] = {
        {"simplify", TAC_PASS_SIMPLIFY},
        {"slice-reordering", TAC_PASS_SLICE_REORDERING},
        {"layout", TAC_PASS_LAYOUT},
        {"fusion", TAC_PASS_FUSION},
        {"copy-elision", TAC_PASS_COPY_ELISION},
        {"weight-repacking", TAC_PASS_WEIGHT_REPACKING},
        {"memory-sharing", TAC_PASS_MEMORY_SHARING},
    };
    uint32_t bits = 0;
    for (size_t i = 0; i < sizeof passes / sizeof *passes; i++)
        if (strcmp(name, passes[i].name) == 0 || strcmp(name, "all") == 0)
            bits |= passes[i].bit;
    if (!bits)
        app_fail_usage("--disable needs " PASS_NAMES ", not '%s'", name);
    return bits;
}

/* Only the library knows the names, so it is asked before the model is read. */
static const char *checked_isa(const char *name)
{
    if (!name)
        return NULL;
    tac_graph *g = tac_graph_new();
    tac_output("y", tac_input(g, "x", TAC_F32, TAC_SCALAR));
    tac_error error;
    tac_context_free(tac_compile(g, TAC_OPTIONS(tac_compile_options, .isa = name), &error));
    tac_graph_free(g);
    if (error.status == TAC_ERR_ARGUMENT)
        app_fail_usage("%s", error.message);
    return name;
}

tac_compile_options cli_compile_options(cli_model *m, cli_timing timing)
{
    tac_compile_options options = {
        .size = sizeof options,
        .isa = checked_isa(m->isa),
        .precise_math = m->precise,
        .check_finite = m->check_finite,
        .memory_limit = m->memory_limit ? app_bytes("--memory-limit", m->memory_limit) : 0,
    };
    for (size_t i = 0; i < cli_list_length(m->disabled); i++)
        options.disabled_passes |= pass_named(m->disabled[i]);

    int threads = m->threads ? (int)app_integer("--threads", m->threads, 1, MOST_THREADS) : 1;
    if (threads > 1 && !m->parallel.workers)
        m->parallel = cli_start_threads(threads);
    options.parallel = m->parallel;
    options.not_real_time = timing == CLI_OFFLINE;
    return options;
}

tac_context *cli_compile(const tac_graph *g, const tac_compile_options *options)
{
    tac_error error;
    tac_context *ctx = tac_compile(g, options, &error);
    if (!ctx)
        cli_fail(&error);
    return ctx;
}

void cli_require_ok(const tac_context *ctx, tac_status status)
{
    if (status == TAC_OK)
        return;
    tac_error error;
    tac_context_error(ctx, &error);
    cli_fail(&error);
}

void cli_execute(tac_context *ctx, const tac_tensor *args, size_t count)
{
    cli_require_ok(ctx, tac_execute(ctx, args, count));
}
