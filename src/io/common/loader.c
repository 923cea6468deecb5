#include "io/common/loader.h"

#include "io/common/files.h"

tac_status tac_loader_fail(tac_loader *loader, tac_status status, const char *format, ...)
{
    tac_error error;
    va_list values;
    va_start(values, format);
    tac_error_vset(&error, status, format, values);
    va_end(values);
    tac_graph_fail(loader->model->graph, status, error.message);
    return tac_graph_error(loader->model->graph, NULL);
}

bool tac_loader_failed(const tac_loader *loader)
{
    return tac_graph_error(loader->model->graph, NULL) != TAC_OK;
}

void *tac_loader_take(tac_loader *loader, uint64_t count, size_t size)
{
    void *memory = tac_pool_take(&loader->scratch, count, size);
    if (!memory)
        tac_loader_fail(loader, TAC_ERR_MEMORY, "out of memory.");
    return memory;
}

static const tac_bytes *map_new(tac_loader *loader, const char *name, tac_error *error)
{
    tac_model *model = loader->model;
    tac_error_set(error, TAC_ERR_MEMORY, "out of memory.");
    tac_bytes *mappings =
        tac_pool_grow(&model->pool, model->mappings, model->mapping_count, sizeof *mappings);
    const char *key = tac_pool_string(&loader->scratch, name);
    if (!mappings || !key)
        return NULL;
    model->mappings = mappings;

    tac_bytes *mapping = &mappings[model->mapping_count];
    if (tac_map_inside(loader->source.folder, name, mapping, error) != TAC_OK)
        return NULL;
    model->mapping_count++;
    return tac_names_set(&loader->files, &loader->scratch, key, mapping) ? mapping : NULL;
}

bool tac_loader_map(tac_loader *loader, const char *name, tac_bytes *bytes)
{
    if (!loader->source.folder) {
        tac_loader_fail(loader, TAC_ERR_UNSUPPORTED,
                        "it needs the file \"%s\", but a model in memory has no folder. Load it "
                        "from a path, or save it as one file.",
                        name);
        return false;
    }
    tac_error error = {0};
    const tac_bytes *mapping = tac_names_get(&loader->files, name);
    if (!mapping)
        mapping = map_new(loader, name, &error);
    if (mapping)
        *bytes = *mapping;
    else
        tac_loader_fail(loader, error.status, "%s", error.message);
    return mapping != NULL;
}
