#include "io/common/files.h"

#include <stdio.h>
#include <string.h>

static tac_status system_error(tac_error *error, const char *verb, const char *path)
{
    char cause[256];
    tac_system_explain(cause, sizeof cause);
    return tac_error_set(error, TAC_ERR_SYSTEM, "cannot %s \"%s\": %s.", verb, path, cause);
}

static tac_status require_regular(const char *path, const char *verb, tac_error *error)
{
    tac_file_kind kind = tac_system_kind(path);
    if (kind == TAC_FILE_ABSENT || kind == TAC_FILE_REGULAR)
        return TAC_OK;
    return tac_error_set(error, TAC_ERR_SYSTEM, "cannot %s \"%s\": it is not a regular file.", verb,
                         path);
}

static bool is_separator(char letter)
{
    return letter && strchr(TAC_SEPARATORS, letter);
}

bool tac_is_folder(const char *path)
{
    return tac_system_kind(path) == TAC_FILE_FOLDER;
}

static bool respell(const char *entry, void *part)
{
    size_t length = strcspn(part, "/");
    if (strlen(entry) != length || !tac_same_in_any_case(entry, part, length))
        return false;
    memcpy(part, entry, length);
    return true;
}

bool tac_find_in_any_case(const char *folder, char *name)
{
    char path[TAC_PATH_BYTES];
    if (!tac_join_path(path, folder, "/", name))
        return false;
    if (tac_system_kind(path) != TAC_FILE_ABSENT)
        return true;
    for (char *part = name; *part; part += *part == '/') {
        (void)snprintf(path, sizeof path, "%s/%.*s", folder, (int)(part - name), name);
        if (!tac_system_search(path, respell, part))
            return false;
        part += strcspn(part, "/");
    }
    return true;
}

tac_status tac_map_file(const char *path, tac_bytes *bytes, tac_error *error)
{
    *bytes = (tac_bytes){(const unsigned char *)"", 0};
    tac_status status = require_regular(path, "read", error);
    if (status == TAC_OK && !tac_system_map(path, bytes))
        return system_error(error, "open", path);
    return status;
}

static bool climbs(const char *name)
{
    for (const char *dots = name; (dots = strstr(dots, "..")); dots++)
        if ((dots == name || is_separator(dots[-1])) && is_separator(dots[2]))
            return true;
    return is_separator(name[0]);
}

static bool lies_under(const char *path, const char *root)
{
    size_t length = strlen(root);
    return strncmp(path, root, length) == 0 &&
           (is_separator(root[length - 1]) || is_separator(path[length]));
}

tac_status tac_map_inside(const char *folder, const char *name, tac_bytes *bytes, tac_error *error)
{
    char root[TAC_PATH_BYTES], given[TAC_PATH_BYTES], real[TAC_PATH_BYTES];
    if (!tac_system_resolve(folder, root))
        return system_error(error, "open", folder);
    if (!tac_join_path(given, folder, "/", name))
        return system_error(error, "open", name);
    /* Refused before it is looked up, so that the answer says nothing of what lies outside. */
    bool is_outside = climbs(name);
    if (!is_outside && !tac_system_resolve(given, real))
        return system_error(error, "open", given);
    if (is_outside || !lies_under(real, root))
        return tac_error_set(error, TAC_ERR_FORMAT,
                             "\"%s\" leads outside the model's folder, which is not allowed.",
                             name);
    return tac_map_file(real, bytes, error);
}

void tac_unmap_file(tac_bytes bytes)
{
    if (bytes.count)
        tac_system_unmap(bytes);
}

/* One file on its way into a folder, through a private folder of temporary files. */
typedef struct move {
    char draft[TAC_PATH_BYTES], target[TAC_PATH_BYTES];
} move;

static bool plan_move(move *m, const char *drafts, const char *prefix, const char *name)
{
    return tac_join_path(m->draft, drafts, "/", name) && tac_join_path(m->target, prefix, "", name);
}

/* `prefix` is what goes before a file's name in its path. */
static bool make_drafts(char drafts[TAC_PATH_BYTES], const char *prefix)
{
    return tac_join_path(drafts, prefix, "", ".tactus-XXXXXX") &&
           tac_system_make_unique_folder(drafts);
}

static tac_status replace_files(const char *prefix, const tac_named_bytes *files, size_t count,
                                const char *shown, tac_error *error)
{
    char drafts[TAC_PATH_BYTES];
    if (!make_drafts(drafts, prefix))
        return system_error(error, "write", shown);

    move m;
    bool good = true;
    for (size_t i = 0; good && i < count; i++)
        good = plan_move(&m, drafts, prefix, files[i].name) &&
               tac_system_create(m.draft, m.target, files[i].bytes);
    for (size_t i = 0; good && i < count; i++)
        good = plan_move(&m, drafts, prefix, files[i].name) && tac_system_rename(m.draft, m.target);

    tac_status status = good ? TAC_OK : system_error(error, "write", shown);
    for (size_t i = 0; !good && i < count; i++)
        if (plan_move(&m, drafts, prefix, files[i].name))
            tac_system_remove_file(m.draft);
    tac_system_remove_folder(drafts);
    return status;
}

/* It writes the first file's draft, sees to the others, and only then renames that. */
tac_status tac_write_files(const tac_named_bytes *files, size_t count, tac_error *error)
{
    const char *path = files->name;
    tac_status status = require_regular(path, "write", error);
    if (status != TAC_OK)
        return status;
    /* Through a link, it is the file linked to that changes. */
    char real[TAC_PATH_BYTES], prefix[TAC_PATH_BYTES], drafts[TAC_PATH_BYTES];
    if (!tac_system_resolve(path, real) && !tac_join_path(real, path, "", ""))
        return system_error(error, "write", path);
    const char *name = tac_file_name(real);
    (void)snprintf(prefix, sizeof prefix, "%.*s", (int)(name - real), real);
    if (!make_drafts(drafts, prefix))
        return system_error(error, "write", path);

    move m;
    bool planned = plan_move(&m, drafts, prefix, name);
    if (!planned || !tac_system_create(m.draft, m.target, files->bytes))
        status = system_error(error, "write", path);
    else if (count > 1)
        status = tac_write_files(files + 1, count - 1, error);
    if (status == TAC_OK && !tac_system_rename(m.draft, m.target))
        status = system_error(error, "write", path);
    if (status != TAC_OK && planned)
        tac_system_remove_file(m.draft);
    tac_system_remove_folder(drafts);
    return status;
}

tac_status tac_write_file(const char *path, tac_bytes bytes, tac_error *error)
{
    return tac_write_files(&(tac_named_bytes){path, bytes}, 1, error);
}

tac_status tac_write_folder(const char *path, const tac_named_bytes *files, size_t count,
                            tac_error *error)
{
    char prefix[TAC_PATH_BYTES];
    bool is_new = !tac_is_folder(path);
    if (!tac_join_path(prefix, path, "/", "") || (is_new && !tac_system_make_folder(path)))
        return system_error(error, "write", path);
    tac_status status = replace_files(prefix, files, count, path, error);
    if (status != TAC_OK && is_new)
        tac_system_remove_folder(path);
    return status;
}
