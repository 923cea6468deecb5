#define _XOPEN_SOURCE 700 /* NOLINT: POSIX reserves the name for this. */

#include "io/common/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static tac_status system_error(tac_error *error, const char *verb, const char *path)
{
    char reason[128] = "";
    (void)strerror_r(errno, reason, sizeof reason);
    return tac_error_set(error, TAC_ERR_SYSTEM, "cannot %s \"%s\": %s.", verb, path, reason);
}

static bool join(char path[PATH_MAX], const char *first, const char *second, const char *third)
{
    if (snprintf(path, PATH_MAX, "%s%s%s", first, second, third) < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

bool tac_is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

static bool respell(const char *folder, char *part, size_t length)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    const struct dirent *entry = readdir(listing);
    while (entry &&
           (strlen(entry->d_name) != length || strncasecmp(entry->d_name, part, length) != 0))
        entry = readdir(listing);
    if (entry)
        memcpy(part, entry->d_name, length);
    (void)closedir(listing);
    return entry != NULL;
}

bool tac_find_in_any_case(const char *folder, char *name)
{
    char path[PATH_MAX];
    if (!join(path, folder, "/", name))
        return false;
    if (access(path, F_OK) == 0)
        return true;
    for (char *part = name; *part; part += *part == '/') {
        size_t length = strcspn(part, "/");
        (void)snprintf(path, sizeof path, "%s/%.*s", folder, (int)(part - name), name);
        if (!respell(path, part, length))
            return false;
        part += length;
    }
    return true;
}

static tac_status map_open_file(int file, const char *path, tac_bytes *bytes, tac_error *error)
{
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return system_error(error, "read", path);
    if (!S_ISREG(facts.st_mode))
        return tac_error_set(error, TAC_ERR_SYSTEM, "cannot read \"%s\": it is not a regular file.",
                             path);
    if (facts.st_size == 0)
        return TAC_OK;
    void *data = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        return system_error(error, "map", path);
    *bytes = (tac_bytes){data, (size_t)facts.st_size};
    return TAC_OK;
}

tac_status tac_map_file(const char *path, tac_bytes *bytes, tac_error *error)
{
    *bytes = (tac_bytes){(const unsigned char *)"", 0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* A pipe would block. */
    if (file < 0)
        return system_error(error, "open", path);
    tac_status status = map_open_file(file, path, bytes, error);
    (void)close(file);
    return status;
}

static bool lies_under(const char *path, const char *root)
{
    size_t length = strlen(root);
    return length == 1 || (strncmp(path, root, length) == 0 && path[length] == '/');
}

tac_status tac_map_inside(const char *folder, const char *name, tac_bytes *bytes, tac_error *error)
{
    char root[PATH_MAX], given[PATH_MAX], real[PATH_MAX];
    if (!realpath(folder, root))
        return system_error(error, "open", folder);
    if (!join(given, folder, "/", name))
        return system_error(error, "open", name);
    /* Refused before it is looked up, so that the answer says nothing of what lies outside. */
    bool climbs = name[0] == '/' || strstr(given + strlen(folder), "/../");
    if (!climbs && !realpath(given, real))
        return system_error(error, "open", given);
    if (climbs || !lies_under(real, root))
        return tac_error_set(error, TAC_ERR_FORMAT,
                             "\"%s\" leads outside the model's folder, which is not allowed.",
                             name);
    return tac_map_file(real, bytes, error);
}

void tac_unmap_file(tac_bytes bytes)
{
    if (bytes.count)
        (void)munmap((void *)bytes.data, bytes.count);
}

static bool write_all(int file, tac_bytes bytes)
{
    for (size_t done = 0; done < bytes.count;) {
        ssize_t count = write(file, bytes.data + done, bytes.count - done);
        if (count < 0 && errno != EINTR)
            return false;
        done += count < 0 ? 0 : (size_t)count;
    }
    return true;
}

/* Writes a new file that is to replace `target`, with the same permissions. */
static bool write_temporary(const char *draft, const char *target, tac_bytes bytes)
{
    int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return false;
    struct stat old;
    if (stat(target, &old) == 0)
        (void)fchmod(file, old.st_mode & 0777);
    bool written = write_all(file, bytes) && fsync(file) == 0;
    return close(file) == 0 && written;
}

/* One file on its way into a folder, through a private folder of temporary files. */
typedef struct move {
    char draft[PATH_MAX], target[PATH_MAX];
} move;

static bool plan_move(move *m, const char *drafts, const char *prefix, const char *name)
{
    return join(m->draft, drafts, "/", name) && join(m->target, prefix, "", name);
}

/* `prefix` is empty, or a folder and a slash. */
static tac_status replace_files(const char *prefix, const tac_named_bytes *files, size_t count,
                                const char *shown, tac_error *error)
{
    char drafts[PATH_MAX];
    if (!join(drafts, prefix, "", ".tactus-XXXXXX") || !mkdtemp(drafts))
        return system_error(error, "write", shown);

    move m;
    bool good = true;
    for (size_t i = 0; good && i < count; i++)
        good = plan_move(&m, drafts, prefix, files[i].name) &&
               write_temporary(m.draft, m.target, files[i].bytes);
    for (size_t i = 0; good && i < count; i++)
        good = plan_move(&m, drafts, prefix, files[i].name) && rename(m.draft, m.target) == 0;

    tac_status status = good ? TAC_OK : system_error(error, "write", shown);
    for (size_t i = 0; !good && i < count; i++)
        if (plan_move(&m, drafts, prefix, files[i].name))
            (void)unlink(m.draft);
    (void)rmdir(drafts);
    return status;
}

tac_status tac_write_file(const char *path, tac_bytes bytes, tac_error *error)
{
    /* Through a link, it is the file linked to that changes. */
    char real[PATH_MAX], prefix[PATH_MAX];
    struct stat old;
    if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return tac_error_set(error, TAC_ERR_SYSTEM,
                             "cannot write \"%s\": it is not a regular file.", path);
    if (!realpath(path, real) && !join(real, path, "", ""))
        return system_error(error, "write", path);

    const char *slash = strrchr(real, '/');
    tac_named_bytes file = {slash ? slash + 1 : real, bytes};
    (void)snprintf(prefix, sizeof prefix, "%.*s", (int)(file.name - real), real);
    return replace_files(prefix, &file, 1, path, error);
}

tac_status tac_write_folder(const char *path, const tac_named_bytes *files, size_t count,
                            tac_error *error)
{
    char prefix[PATH_MAX];
    bool is_new = !tac_is_folder(path);
    if (!join(prefix, path, "/", "") || (is_new && mkdir(path, 0777) != 0))
        return system_error(error, "write", path);
    tac_status status = replace_files(prefix, files, count, path, error);
    if (status != TAC_OK && is_new)
        (void)rmdir(path);
    return status;
}
