/* NOLINTBEGIN: the C libraries reserve these names for this. */
#undef _GNU_SOURCE /* Its strerror_r is another function. */
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE
#define _FILE_OFFSET_BITS 64
/* NOLINTEND */

#include "io/system/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(TAC_PATH_BYTES >= PATH_MAX, "realpath may fill PATH_MAX bytes");

bool tac_system_too_long(void)
{
    errno = ENAMETOOLONG;
    return false;
}

tac_file_kind tac_system_kind(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return TAC_FILE_ABSENT;
    if (S_ISDIR(facts.st_mode))
        return TAC_FILE_FOLDER;
    return S_ISREG(facts.st_mode) ? TAC_FILE_REGULAR : TAC_FILE_SPECIAL;
}

bool tac_system_resolve(const char *path, char real[TAC_PATH_BYTES])
{
    return realpath(path, real) != NULL;
}

bool tac_system_search(const char *folder, bool (*accept)(const char *name, void *user), void *user)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    const struct dirent *entry = readdir(listing);
    while (entry && !accept(entry->d_name, user))
        entry = readdir(listing);
    (void)closedir(listing);
    return entry != NULL;
}

static bool map_open_file(int file, tac_bytes *bytes)
{
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return false;
    if (facts.st_size == 0)
        return true;
    /* With 32-bit addresses, a size that does not fit stays too large to map. */
    size_t size = (uint64_t)facts.st_size < SIZE_MAX ? (size_t)facts.st_size : SIZE_MAX;
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data != MAP_FAILED)
        *bytes = (tac_bytes){data, size};
    return data != MAP_FAILED;
}

bool tac_system_map(const char *path, tac_bytes *bytes)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* A pipe would block. */
    if (file < 0)
        return false;
    bool mapped = map_open_file(file, bytes);
    (void)close(file);
    return mapped;
}

void tac_system_unmap(tac_bytes bytes)
{
    (void)munmap((void *)bytes.data, bytes.count);
}

static bool write_all(int file, tac_bytes bytes)
{
    enum { MOST_AT_ONCE = 1 << 30 }; /* macOS refuses more than INT_MAX. */
    for (size_t done = 0; done < bytes.count;) {
        size_t left = bytes.count - done;
        ssize_t count = write(file, bytes.data + done, left < MOST_AT_ONCE ? left : MOST_AT_ONCE);
        if (count < 0 && errno != EINTR)
            return false;
        done += count < 0 ? 0 : (size_t)count;
    }
    return true;
}

bool tac_system_create(const char *path, const char *like, tac_bytes bytes)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return false;
    struct stat old;
    if (stat(like, &old) == 0)
        (void)fchmod(file, old.st_mode & 0777);
    bool written = write_all(file, bytes) && fsync(file) == 0;
    return close(file) == 0 && written;
}

bool tac_system_rename(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

void tac_system_remove_file(const char *path)
{
    (void)unlink(path);
}

bool tac_system_make_folder(const char *path)
{
    return mkdir(path, 0777) == 0;
}

bool tac_system_make_unique_folder(char *path)
{
    return mkdtemp(path) != NULL;
}

void tac_system_remove_folder(const char *path)
{
    (void)rmdir(path);
}

/* Here it has uselocale. */
int tac_system_confine_locale(void)
{
    return 0;
}

void tac_system_release_locale(int before)
{
    (void)before;
}

void tac_system_explain(char *text, size_t size)
{
    text[0] = '\0';
    (void)strerror_r(errno, text, size);
}
