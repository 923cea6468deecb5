#include "io/system/system.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <windows.h>

enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

bool tac_system_too_long(void)
{
    SetLastError(ERROR_FILENAME_EXCED_RANGE);
    return false;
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
        return length && tac_system_too_long();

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
        return close_after(file, tac_system_too_long());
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
