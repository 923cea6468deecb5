#include "app/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include <psapi.h>

enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, PATH_BYTES = 4096 };

const int app_fatal_signals[] = {SIGINT, SIGBREAK, SIGTERM, 0};

/* Returns `result`. If that is false, errno takes the cause from Windows. */
static bool with_errno(bool result)
{
    if (result)
        return true;
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
        errno = ENOENT;
        break;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_WRITE_PROTECT:
        errno = EACCES;
        break;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        errno = EEXIST;
        break;
    case ERROR_DISK_FULL:
        errno = ENOSPC;
        break;
    case ERROR_FILENAME_EXCED_RANGE:
        errno = ENAMETOOLONG;
        break;
    case ERROR_INVALID_NAME:
        errno = EINVAL;
        break;
    default:
        errno = EIO;
    }
    return false;
}

const char *app_program_name(void)
{
    static char path[PATH_BYTES];
    GetModuleFileNameA(NULL, path, sizeof path - 1);
    char *ending = strrchr(app_file_name(path), '.');
    if (ending)
        *ending = '\0';
    return app_file_name(path);
}

double app_now_ns(void)
{
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart * 1e9 / (double)rate.QuadPart;
}

static double nanoseconds(FILETIME time)
{
    return (time.dwHighDateTime * 0x1p32 + time.dwLowDateTime) * 100;
}

double app_cpu_ns(void)
{
    FILETIME start, end, kernel, user;
    GetProcessTimes(GetCurrentProcess(), &start, &end, &kernel, &user);
    return nanoseconds(kernel) + nanoseconds(user);
}

size_t app_page_faults(void)
{
    PROCESS_MEMORY_COUNTERS counters = {0};
    K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return counters.PageFaultCount;
}

void *app_aligned_memory(size_t bytes)
{
    return malloc(bytes);
}

/* The C runtime then converts what goes to a console. */
void app_use_utf8(void)
{
    setlocale(LC_CTYPE, ".UTF-8");
}

size_t app_decode_character(const char *text, size_t bytes, uint32_t *character)
{
    for (size_t length = 1; length <= bytes && length <= 4; length++) {
        wchar_t units[2];
        int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, (int)length, units, 2);
        if (count == 0)
            continue;
        *character = count == 1 ? units[0] : 0x10000 + (units[0] % 1024U << 10) + units[1] % 1024U;
        return length;
    }
    return 0;
}

static HANDLE handle_of(int file)
{
    return (HANDLE)_get_osfhandle(file);
}

/* _isatty takes NUL for one. */
bool app_is_terminal(FILE *stream)
{
    DWORD mode;
    return GetConsoleMode(handle_of(_fileno(stream)), &mode);
}

/* A device or a named pipe is known by its name, since to open a pipe is to use it. */
app_file_kind app_kind_of(const char *path)
{
    char full[PATH_BYTES] = "";
    GetFullPathNameA(path, sizeof full, full, NULL);
    if (strncmp(full, "\\\\.\\", 4) == 0)
        return APP_SPECIAL;
    DWORD attributes = GetFileAttributesA(path);
    if (!with_errno(attributes != INVALID_FILE_ATTRIBUTES))
        return APP_ABSENT;
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? APP_FOLDER : APP_REGULAR;
}

static HANDLE open_to_ask(const char *path)
{
    return CreateFileA(path, 0, SHARE_ALL, NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

static bool identify(const char *path, BY_HANDLE_FILE_INFORMATION *facts)
{
    HANDLE file = open_to_ask(path);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    bool known = GetFileInformationByHandle(file, facts);
    CloseHandle(file);
    return known;
}

bool app_is_same_file(const char *path, const char *other)
{
    BY_HANDLE_FILE_INFORMATION a, b;
    return identify(path, &a) && identify(other, &b) &&
           a.dwVolumeSerialNumber == b.dwVolumeSerialNumber &&
           a.nFileIndexHigh == b.nFileIndexHigh && a.nFileIndexLow == b.nFileIndexLow;
}

bool app_is_writable(const char *path)
{
    enum { FOR_WRITING = 2 };
    return _access(path, FOR_WRITING) == 0;
}

char *app_resolve(const char *path)
{
    HANDLE file = open_to_ask(path);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    char real[PATH_BYTES];
    DWORD length = GetFinalPathNameByHandleA(file, real, sizeof real, FILE_NAME_NORMALIZED);
    CloseHandle(file);
    if (length == 0 || length >= sizeof real)
        return NULL;
    size_t prefix = strlen("\\\\?\\"); /* Which messages are better without. */
    return _strdup(real[prefix + 1] == ':' ? real + prefix : real);
}

bool app_make_folder(const char *path)
{
    return with_errno(CreateDirectoryA(path, NULL)) || errno == EEXIST;
}

bool app_rename(const char *from, const char *to)
{
    return with_errno(MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING));
}

void app_remove(const char *path)
{
    DeleteFileA(path);
}

/* It shares deleting, as the C runtime's files do not, so it can be removed while it is open. */
FILE *app_create_unique(char *path, const char *like)
{
    enum { DIGITS = 6, MOST_TRIES = 1000 };
    static unsigned long count;
    DWORD permissions[1024], size;
    SECURITY_ATTRIBUTES security = {.nLength = sizeof security};
    if (like &&
        GetFileSecurityA(like, DACL_SECURITY_INFORMATION, permissions, sizeof permissions, &size))
        security.lpSecurityDescriptor = permissions;

    char *digits = path + strlen(path) - DIGITS;
    for (int i = 0; i < MOST_TRIES; i++) {
        snprintf(digits, DIGITS + 1, "%06lx", ((GetCurrentProcessId() << 6) + count++) & 0xffffff);
        HANDLE file = CreateFileA(path, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_DELETE, &security,
                                  CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
        if (with_errno(file != INVALID_HANDLE_VALUE))
            return _fdopen(_open_osfhandle((intptr_t)file, _O_BINARY), "w+b");
        if (errno != EEXIST)
            break;
    }
    return NULL;
}

const char *app_temporary_folder(void)
{
    static char folder[PATH_BYTES];
    GetTempPathA(sizeof folder, folder);
    return folder;
}

int app_duplicate(int file)
{
    int copy = _dup(file);
    if (copy >= 0)
        _setmode(copy, _O_BINARY);
    return copy;
}

FILE *app_open_standard_output(void)
{
    int copy = app_duplicate(_fileno(stdout));
    return copy >= 0 ? _fdopen(copy, "wb") : NULL;
}

bool app_seek(FILE *stream, int64_t offset, int whence)
{
    return _fseeki64(stream, offset, whence) == 0;
}

int64_t app_tell(FILE *stream)
{
    return _ftelli64(stream);
}

int app_open_to_read(const char *path)
{
    return _open(path, _O_RDONLY | _O_BINARY);
}

int app_descriptor_of(FILE *stream)
{
    return _fileno(stream);
}

void app_close(int file)
{
    _close(file);
}

bool app_is_pipe(int file)
{
    return GetFileType(handle_of(file)) == FILE_TYPE_PIPE;
}

int64_t app_file_bytes(int file)
{
    return GetFileType(handle_of(file)) == FILE_TYPE_DISK ? _filelengthi64(file) : -1;
}

/* Windows lets a pipe pretend to. */
int64_t app_move(int file, int64_t offset, int whence)
{
    if (!app_is_pipe(file))
        return _lseeki64(file, offset, whence);
    errno = ESPIPE;
    return -1;
}

int64_t app_read(int file, void *bytes, size_t count)
{
    return _read(file, bytes, count < INT_MAX ? (unsigned)count : INT_MAX);
}

int64_t app_read_at(int file, void *bytes, size_t count, int64_t at)
{
    int64_t position = app_move(file, 0, SEEK_CUR);
    if (position < 0 || _lseeki64(file, at, SEEK_SET) < 0)
        return -1;
    int64_t got = app_read(file, bytes, count);
    return _lseeki64(file, position, SEEK_SET) < 0 ? -1 : got;
}

bool app_peek(int source, void *bytes, size_t count)
{
    DWORD got = 0;
    while (PeekNamedPipe(handle_of(source), bytes, (DWORD)count, &got, NULL, NULL) && got == 0)
        Sleep(1);
    return got == count;
}
