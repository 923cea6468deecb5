/* Opening a model: picks the reader by the file's content, and owns what it makes. */
#include "base/options.h"
#include "io/common/files.h"
#include "io/common/flow.h"
#include "io/formats.h"

typedef struct reader {
    const char *format; /* A reader of several formats sets the model's own. */
    const char *title, *option;
    bool (*probe)(const tac_source *source);
    tac_status (*read)(tac_loader *loader);
} reader;

/* The first to claim a file reads it. */
static const reader readers[] = {
    {"tflite", "TFLite", "TACTUS_TFLITE", tac_tflite_probe, TAC_IF_BUILT(TFLITE, tac_tflite_read)},
    {NULL, "amp captures", "TACTUS_AMP", tac_amp_probe, TAC_IF_BUILT(AMP, tac_amp_read)},
    {"nnef", "NNEF", "TACTUS_NNEF", tac_nnef_probe, TAC_IF_BUILT(NNEF, tac_nnef_read)},
    {"coreml", "Core ML", "TACTUS_COREML", tac_coreml_probe, TAC_IF_BUILT(COREML, tac_coreml_read)},
    {"onnx", "ONNX", "TACTUS_ONNX", tac_onnx_probe, TAC_IF_BUILT(ONNX, tac_onnx_read)},
};

/* What people often have in place of a model. */
static const char *explain_non_model(const tac_source *source)
{
    if (source->is_folder)
        return "the folder holds no NNEF graph or Core ML package";
    if (source->bytes.count == 0)
        return "it is empty";
    size_t start = tac_text_start(source->bytes);
    if (tac_has_at(source->bytes, start, "version https://git-lfs"))
        return "it is a Git LFS pointer. Fetch the real file with `git lfs pull`";
    if (tac_has_at(source->bytes, start, "<"))
        return "it is an HTML or XML page. Download the raw file, not the page that shows it";
    if (tac_has_at(source->bytes, start, "PK\x03\x04"))
        return "it is a zip archive. Unpack it or, if it is a PyTorch checkpoint, export to ONNX";
    return "its content is not ONNX, TFLite, NNEF, a Core ML package or an amp capture";
}

static tac_model *new_model(const tac_allocator *allocator)
{
    tac_pool pool = {.allocator = *allocator};
    tac_model *model = tac_pool_take(&pool, 1, sizeof *model);
    if (!model)
        return NULL;
    model->pool = pool;
    model->graph = tac_graph_new_with(allocator);
    if (model->graph)
        return model;
    tac_model_free(model);
    return NULL;
}

static void read_model(tac_loader *loader)
{
    for (size_t i = 0; i < TAC_COUNT(readers); i++) {
        if (!readers[i].probe(&loader->source))
            continue;
        if (!readers[i].read) {
            tac_loader_fail(loader, TAC_ERR_UNSUPPORTED, TAC_LEFT_OUT, readers[i].title,
                            readers[i].option);
            return;
        }
        loader->model->info.format = readers[i].format;
        tac_status status = readers[i].read(loader);
        if (status != TAC_OK)
            tac_loader_fail(loader, status, "%s.", tac_status_text(status));
        tac_graph_set_label(loader->model->graph, NULL);
        tac_loader_check_bindings(loader);
        return;
    }
    tac_loader_fail(loader, TAC_ERR_FORMAT, "this is not a model: %s.",
                    explain_non_model(&loader->source));
}

/* Each further try has one more input bound, its sizes fixed or one more choice made, or is one of
 * a few that backtrack, so they come to an end. If none of those helps, the first mistake counts.
 */
static tac_model *load(tac_loader *loader, tac_error *error)
{
    tac_error failure = {TAC_ERR_MEMORY, "out of memory."};
    bool has_backtracked = false;
    loader->try_again = tac_loader_prepare_bindings(loader);
    while (loader->try_again) {
        loader->try_again = false;
        loader->dims = loader->files = (tac_names){0};
        loader->choices_met = 0;
        loader->failed_side = NULL;
        loader->model = new_model(&loader->options.allocator);
        if (!loader->model) {
            tac_error_set(&failure, TAC_ERR_MEMORY, "out of memory.");
            break;
        }
        tac_graph_set_size_limit(loader->model->graph, loader->options.size_limit);
        int locale = tac_system_confine_locale();
        read_model(loader);
        tac_system_release_locale(locale);
        tac_error mistake;
        tac_status status = tac_graph_error(loader->model->graph, &mistake);
        if (status == TAC_OK && !loader->try_again) {
            tac_error_clear(error);
            return loader->model;
        }
        if (status != TAC_OK && (status != TAC_ERR_SHAPE || !has_backtracked))
            failure = mistake;
        if (status == TAC_ERR_SHAPE && tac_loader_backtrack(loader))
            loader->try_again = has_backtracked = true;
        tac_model_free(loader->model);
    }
    const char *path = loader->source.path;
    tac_error_set(error, failure.status, "%s%s%s", path ? path : "", path ? ": " : "",
                  failure.message);
    return NULL;
}

static const char *fault_in(const tac_load_options *options)
{
    if ((options->input_count && !options->inputs) || (options->dim_count && !options->dims))
        return "a list of bindings is NULL, but its count is not 0";
    for (size_t i = 0; i < options->input_count; i++) {
        const tac_input_binding *binding = &options->inputs[i];
        if ((unsigned)binding->how > TAC_BIND_FILL)
            return "a binding's `how` is not a tac_bind";
        const tac_tensor *tensor = &binding->tensor;
        if (binding->how == TAC_BIND_FILL &&
            (tensor->shape.rank != 0 || !tensor->data ||
             (tensor->dtype != TAC_F32 && tensor->dtype != TAC_I64)))
            return "TAC_BIND_FILL takes an f32 or i64 scalar";
        if ((unsigned)binding->tensor.shape.rank > TAC_MAX_RANK)
            return "a binding's rank is not from 0 to TAC_MAX_RANK";
    }
    return NULL;
}

static bool start(tac_loader *loader, const void *model, const tac_load_options *options,
                  tac_error *error)
{
    const char *fault = "make the options with TAC_INIT or TAC_OPTIONS";
    if (tac_read_options(&loader->options, sizeof loader->options, options))
        fault = model ? fault_in(&loader->options) : "the path or the bytes are NULL";
    if (fault)
        tac_error_set(error, TAC_ERR_ARGUMENT, "cannot load: %s.", fault);
    loader->scratch.allocator = loader->options.allocator;
    return !fault;
}

static const char *folder_of(tac_pool *pool, const char *path)
{
    size_t length = (size_t)(tac_file_name(path) - path);
    char *folder = tac_pool_take(pool, length + sizeof ".", 1);
    if (!folder)
        return NULL;
    memcpy(folder, path, length);
    /* With "" or a drive's letter before it, a file is in the current folder. */
    if (length == 0 || !strchr(TAC_SEPARATORS, path[length - 1]))
        folder[length] = '.';
    else if (length > 1 && path[length - 2] != ':')
        folder[length - 1] = '\0';
    return folder;
}

tac_model *tac_load(const char *path, const tac_load_options *options, tac_error *error)
{
    tac_loader loader = {0};
    if (!start(&loader, path, options, error))
        return NULL;
    tac_source *source = &loader.source;
    source->path = path;
    source->is_folder = tac_is_folder(path);
    source->folder = source->is_folder ? path : folder_of(&loader.scratch, path);

    tac_model *model = NULL;
    if (!source->folder)
        tac_error_set(error, TAC_ERR_MEMORY, "out of memory.");
    else if (source->is_folder || tac_map_file(path, &source->bytes, error) == TAC_OK)
        model = load(&loader, error);
    tac_unmap_file(source->bytes);
    tac_pool_free(&loader.scratch);
    return model;
}

tac_model *tac_load_memory(const void *bytes, size_t count, const tac_load_options *options,
                           tac_error *error)
{
    tac_loader loader = {.source.bytes = {bytes, count}};
    if (!start(&loader, bytes, options, error))
        return NULL;
    tac_model *model = load(&loader, error);
    tac_pool_free(&loader.scratch);
    return model;
}

void tac_model_free(tac_model *model)
{
    if (!model)
        return;
    tac_graph_free(model->graph);
    for (size_t i = 0; i < model->mapping_count; i++)
        tac_unmap_file(model->mappings[i]);
    tac_pool_free(&model->pool);
}

const tac_graph *tac_model_graph(const tac_model *model)
{
    return model ? model->graph : NULL;
}

void tac_model_query(const tac_model *model, tac_model_info *info)
{
    if (!model)
        return;
    tac_playback stated = TAC_INIT(tac_playback);
    tac_port_info first = TAC_INIT(tac_port_info);
    tac_graph_playback(model->graph, &stated);
    tac_graph_port(model->graph, TAC_PORT_INPUT, 0, &first);

    tac_model_info ours = model->info;
    ours.time_axis = stated.time_input == first.name ? stated.time_axis : -1;
    ours.prewarm = stated.prewarm;
    ours.sample_rate = stated.sample_rate;
    ours.loudness_db = stated.loudness_db;
    ours.input_level_dbu = stated.input_level_dbu;
    ours.output_level_dbu = stated.output_level_dbu;
    ours.knobs = stated.knobs;
    ours.knob_count = stated.knob_count;
    tac_write_info(info, &ours, sizeof ours);
}
