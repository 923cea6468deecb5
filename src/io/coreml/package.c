/* The files of an .mlpackage: a manifest, which leads to the model, which names its weights. */
#include "io/common/files.h"
#include "io/coreml/reader.h"

#include <json_object.h>
#include <json_tokener.h>
#include <stdio.h>

#define BESIDE_MODEL "@model_path/"

enum { MAX_MANIFEST_BYTES = 1 << 20 };

static char *joined(mil_reader *r, const char *first, const char *second)
{
    size_t size = strlen(first) + strlen(second) + 1;
    char *path = tac_loader_take(r->loader, size, 1);
    if (path)
        snprintf(path, size, "%s%s", first, second);
    return path;
}

/* Packages come from file systems that ignore case. */
static bool map(mil_reader *r, char *name, tac_bytes *bytes)
{
    if (name && r->loader->source.folder)
        tac_find_in_any_case(r->loader->source.folder, name);
    return name && tac_loader_map(r->loader, name, bytes);
}

static json_object *parse_manifest(tac_bytes text)
{
    size_t mark = tac_bom_length(text);
    json_tokener *tokener = text.count <= MAX_MANIFEST_BYTES ? json_tokener_new() : NULL;
    if (!tokener)
        return NULL;
    json_object *root =
        json_tokener_parse_ex(tokener, (const char *)text.data + mark, (int)(text.count - mark));
    json_tokener_free(tokener);
    return root;
}

static json_object *member(json_object *object, const char *key)
{
    json_object *value = NULL;
    return key && json_object_object_get_ex(object, key, &value) ? value : NULL;
}

static char *find_model(mil_reader *r, tac_bytes manifest)
{
    json_object *root = parse_manifest(manifest);
    const char *identifier = json_object_get_string(member(root, "rootModelIdentifier"));
    json_object *item = member(member(root, "itemInfoEntries"), identifier);
    const char *path = json_object_get_string(member(item, "path"));
    if (!root)
        tac_mil_fail(r, TAC_ERR_FORMAT, MANIFEST " is not JSON in UTF-8 of at most %d MiB",
                     MAX_MANIFEST_BYTES >> 20);
    else if (!path)
        tac_mil_fail(r, TAC_ERR_FORMAT, MANIFEST " gives no path for its rootModelIdentifier");
    char *name = path ? joined(r, "Data/", path) : NULL;
    json_object_put(root);
    return name;
}

bool tac_mil_open_package(mil_reader *r, tac_bytes *model)
{
    const tac_source *source = &r->loader->source;
    r->folder = "";
    *model = source->bytes;
    if (!source->is_folder)
        return true;
    char manifest_name[] = MANIFEST;
    if (!tac_find_in_any_case(source->folder, manifest_name)) {
        tac_mil_fail(r, TAC_ERR_UNSUPPORTED,
                     "this is a compiled Core ML model. Open the .mlpackage that it was made from");
        return false;
    }

    tac_bytes manifest;
    char *name = map(r, joined(r, "", MANIFEST), &manifest) ? find_model(r, manifest) : NULL;
    if (!map(r, name, model))
        return false;
    r->folder = tac_mil_string(
        r, (tac_bytes){(const unsigned char *)name, (size_t)(strrchr(name, '/') + 1 - name)});
    return true;
}

bool tac_mil_open_weights(mil_reader *r, const char *name, tac_bytes *file)
{
    tac_bytes *known = tac_names_get(&r->blob_files, name);
    if (known) {
        *file = *known;
        return true;
    }
    if (strncmp(name, BESIDE_MODEL, strlen(BESIDE_MODEL)) != 0) {
        tac_mil_fail(r, TAC_ERR_FORMAT, "the weight file \"%s\" must begin with " BESIDE_MODEL,
                     name);
        return false;
    }
    if (!map(r, joined(r, r->folder, name + strlen(BESIDE_MODEL)), file))
        return false;
    /* Only once, or many spellings of one name would lift the limit. */
    if (r->blob_files.count == 0)
        r->work_left += (uint64_t)file->count * MIL_WORK_RATIO;
    known = tac_pool_copy(&r->loader->scratch, file, 1, sizeof *file);
    if (!known || !tac_names_set(&r->blob_files, &r->loader->scratch, name, known))
        tac_mil_fail(r, TAC_ERR_MEMORY, "out of memory");
    return mil_ok(r);
}
