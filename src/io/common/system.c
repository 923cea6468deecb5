/* NOLINTBEGIN: the C libraries reserve these names for this. */
#undef _GNU_SOURCE /* Its strerror_r is another function. */
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE
#define _FILE_OFFSET_BITS 64
/* NOLINTEND */

#include "io/common/system.h"

#include <stdio.h>
#include <string.h>

#ifdef _WIN32
#include <locale.h>
#include <wchar.h>
#include <windows.h>

enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

static bool is_too_long(void)
{
    SetLastError(ERROR_FILENAME_EXCED_RANGE);
    return false;
}

static size_t drive_length(const char *path)
{
    return path[0] && path[1] == ':' ? 2 : 0;
}

/* The host's code page is not ours to choose, so all goes through UTF-16. The prefix \\?\ lifts the
 * limit of MAX_PATH, but is for absolute paths in their plainest form. */
static bool widen(const char *path, wchar_t wide[TAC_PATH_BYTES])
{
    enum { PREFIX_ROOM = 8, ROOM = TAC_PATH_BYTES - PREFIX_ROOM };
    wchar_t given[TAC_PATH_BYTES];
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, given, TAC_PATH_BYTES))
        return false;
    for (wchar_t *slash = given; (slash = wcschr(slash, L'/'));)
        *slash = L'\\';
    wchar_t *full = wide + PREFIX_ROOM;
    DWORD length = GetFullPathNameW(given, ROOM, full, NULL);
    if (length == 0 || length >= ROOM)
        return length && is_too_long();

    const wchar_t *prefix = L"\\\\?\\";
    if (wcsncmp(full, prefix, 4) == 0 || wcsncmp(full, L"\\\\.\\", 4) == 0) {
        prefix = L"";
    } else if (full[0] == L'\\') { /* \\server\share */
        prefix = L"\\\\?\\UNC";
        full++;
    }
    wmemmove(wide + wcslen(prefix), full, wcslen(full) + 1);
    wmemcpy(wide, prefix, wcslen(prefix));
    return true;
}

static bool narrow(const wchar_t *wide, char *text, size_t size)
{
    return WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, (int)size, NULL, NULL) > 0;
}

/* A file or a folder. */
static HANDLE open_existing(const char *path, DWORD access)
{
    wchar_t wide[TAC_PATH_BYTES];
    if (!widen(path, wide))
        return INVALID_HANDLE_VALUE;
    return CreateFileW(wide, access, SHARE_ALL, NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS,
                       NULL);
}

/* Returns `result`, and keeps its cause. */
static bool close_after(HANDLE handle, bool result)
{
    DWORD cause = GetLastError();
    CloseHandle(handle);
    SetLastError(cause);
    return result;
}

tac_file_kind tac_system_kind(const char *path)
{
    HANDLE file = open_existing(path, 0);
    if (file == INVALID_HANDLE_VALUE)
        return TAC_FILE_ABSENT;
    tac_file_kind kind = TAC_FILE_SPECIAL;
    BY_HANDLE_FILE_INFORMATION facts;
    if (GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, &facts))
        kind =
            facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? TAC_FILE_FOLDER : TAC_FILE_REGULAR;
    CloseHandle(file);
    return kind;
}

bool tac_system_resolve(const char *path, char real[TAC_PATH_BYTES])
{
    HANDLE file = open_existing(path, 0);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    wchar_t wide[TAC_PATH_BYTES];
    DWORD length = GetFinalPathNameByHandleW(file, wide, TAC_PATH_BYTES, FILE_NAME_NORMALIZED);
    if (length >= TAC_PATH_BYTES)
        return close_after(file, is_too_long());
    return close_after(file, length > 0 && narrow(wide, real, TAC_PATH_BYTES));
}

bool tac_system_search(const char *folder, bool (*accept)(const char *name, void *user), void *user)
{
    char text[TAC_PATH_BYTES];
    wchar_t pattern[TAC_PATH_BYTES];
    if (!tac_join_path(text, folder, "/", "*") || !widen(text, pattern))
        return false;
    WIN32_FIND_DATAW entry;
    HANDLE listing = FindFirstFileW(pattern, &entry);
    if (listing == INVALID_HANDLE_VALUE)
        return false;
    bool found;
    do
        found = narrow(entry.cFileName, text, sizeof text) && accept(text, user);
    while (!found && FindNextFileW(listing, &entry));
    FindClose(listing);
    return found;
}

static bool map_open_file(HANDLE file, tac_bytes *bytes)
{
    LARGE_INTEGER size;
    if (!GetFileSizeEx(file, &size))
        return false;
    if (size.QuadPart == 0)
        return true;
    HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READONLY, 0, 0, NULL);
    if (!mapping)
        return false;
    const void *data = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
    if (data)
        *bytes = (tac_bytes){data, (size_t)size.QuadPart};
    return close_after(mapping, data != NULL);
}

bool tac_system_map(const char *path, tac_bytes *bytes)
{
    HANDLE file = open_existing(path, GENERIC_READ);
    return file != INVALID_HANDLE_VALUE && close_after(file, map_open_file(file, bytes));
}

void tac_system_unmap(tac_bytes bytes)
{
    UnmapViewOfFile(bytes.data);
}

static bool write_all(HANDLE file, tac_bytes bytes)
{
    enum { MOST_AT_ONCE = 1 << 24 };
    DWORD count;
    for (size_t done = 0; done < bytes.count; done += count) {
        count = bytes.count - done < MOST_AT_ONCE ? (DWORD)(bytes.count - done) : MOST_AT_ONCE;
        if (!WriteFile(file, bytes.data + done, count, &count, NULL))
            return false;
    }
    return true;
}

bool tac_system_create(const char *path, const char *like, tac_bytes bytes)
{
    wchar_t wide[TAC_PATH_BYTES];
    DWORD permissions[1024], size;
    SECURITY_ATTRIBUTES security = {.nLength = sizeof security};
    if (widen(like, wide) &&
        GetFileSecurityW(wide, DACL_SECURITY_INFORMATION, permissions, sizeof permissions, &size))
        security.lpSecurityDescriptor = permissions;
    if (!widen(path, wide))
        return false;
    HANDLE file =
        CreateFileW(wide, GENERIC_WRITE, 0, &security, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
    return file != INVALID_HANDLE_VALUE &&
           close_after(file, write_all(file, bytes) && FlushFileBuffers(file));
}

bool tac_system_rename(const char *from, const char *to)
{
    wchar_t wide_from[TAC_PATH_BYTES], wide_to[TAC_PATH_BYTES];
    return widen(from, wide_from) && widen(to, wide_to) &&
           MoveFileExW(wide_from, wide_to, MOVEFILE_REPLACE_EXISTING);
}

void tac_system_remove_file(const char *path)
{
    wchar_t wide[TAC_PATH_BYTES];
    if (widen(path, wide))
        DeleteFileW(wide);
}

bool tac_system_make_folder(const char *path)
{
    wchar_t wide[TAC_PATH_BYTES];
    return widen(path, wide) && CreateDirectoryW(wide, NULL);
}

bool tac_system_make_unique_folder(char *path)
{
    enum { DIGITS = 6, MOST_TRIES = 1000 };
    char *digits = path + strlen(path) - DIGITS;
    for (unsigned long i = 0; i < MOST_TRIES; i++) {
        snprintf(digits, DIGITS + 1, "%06lx", (GetCurrentThreadId() + i) & 0xffffff);
        if (tac_system_make_folder(path))
            return true;
        if (GetLastError() != ERROR_ALREADY_EXISTS)
            break;
    }
    return false;
}

void tac_system_remove_folder(const char *path)
{
    wchar_t wide[TAC_PATH_BYTES];
    if (widen(path, wide))
        RemoveDirectoryW(wide);
}

int tac_system_confine_locale(void)
{
    return _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
}

void tac_system_release_locale(int before)
{
    if (before == _DISABLE_PER_THREAD_LOCALE)
        _configthreadlocale(before);
}

void tac_system_explain(char *text, size_t size)
{
    wchar_t wide[256];
    DWORD cause = GetLastError();
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL,
                                  cause, 0, wide, ARRAYSIZE(wide), NULL);
    while (length > 0 && wcschr(L". \r\n", wide[length - 1]))
        wide[--length] = L'\0';
    if (length == 0 || !narrow(wide, text, size))
        snprintf(text, size, "error %lu of Windows", cause);
}

#else
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(TAC_PATH_BYTES >= PATH_MAX, "realpath may fill PATH_MAX bytes");

static bool is_too_long(void)
{
    errno = ENAMETOOLONG;
    return false;
}

static size_t drive_length(const char *path)
{
    (void)path;
    return 0;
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
#endif

const char *tac_file_name(const char *path)
{
    const char *start = path + drive_length(path), *name = path + strlen(path);
    while (name > start && !strchr(TAC_SEPARATORS, name[-1]))
        name--;
    return name;
}

bool tac_join_path(char path[TAC_PATH_BYTES], const char *first, const char *second,
                   const char *third)
{
    return snprintf(path, TAC_PATH_BYTES, "%s%s%s", first, second, third) < TAC_PATH_BYTES ||
           is_too_long();
}
