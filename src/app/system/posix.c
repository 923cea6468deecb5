/* NOLINTBEGIN: the C libraries reserve these names for this. */
#undef _GNU_SOURCE
#define _GNU_SOURCE
#define _DARWIN_C_SOURCE
#define _FILE_OFFSET_BITS 64
/* NOLINTEND */

#include "app/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

const int app_fatal_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, 0};

#ifdef __APPLE__
const char *app_program_name(void)
{
    return getprogname();
}

void app_use_utf8(void)
{
    setlocale(LC_CTYPE, "UTF-8");
}
#else
const char *app_program_name(void)
{
    return program_invocation_short_name;
}

void app_use_utf8(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
}
#endif

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

double app_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double app_cpu_ns(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

size_t app_page_faults(void)
{
    struct rusage usage;
#ifdef RUSAGE_THREAD
    getrusage(RUSAGE_THREAD, &usage);
#else
    getrusage(RUSAGE_SELF, &usage);
#endif
    return (size_t)(usage.ru_minflt + usage.ru_majflt);
}

void *app_aligned_memory(size_t bytes)
{
    void *memory;
    return posix_memalign(&memory, 64, bytes) == 0 ? memory : NULL;
}

size_t app_decode_character(const char *text, size_t bytes, uint32_t *character)
{
    wchar_t wide = 0;
    size_t length = mbrtowc(&wide, text, bytes, &(mbstate_t){0});
    *character = (uint32_t)wide;
    return length <= bytes && *character <= 0x10ffff ? length : 0;
}

bool app_is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

app_file_kind app_kind_of(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return APP_ABSENT;
    if (S_ISDIR(facts.st_mode))
        return APP_FOLDER;
    return S_ISREG(facts.st_mode) ? APP_REGULAR : APP_SPECIAL;
}

bool app_is_same_file(const char *path, const char *other)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool app_is_writable(const char *path)
{
    return access(path, W_OK) == 0;
}

char *app_resolve(const char *path)
{
    return realpath(path, NULL);
}

bool app_make_folder(const char *path)
{
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

bool app_rename(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

void app_remove(const char *path)
{
    unlink(path);
}

static mode_t mode_like(const char *path)
{
    struct stat old;
    if (stat(path, &old) == 0)
        return old.st_mode & 0777;
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

FILE *app_create_unique(char *path, const char *like)
{
    int file = mkstemp(path);
    if (file < 0)
        return NULL;
    if (like)
        fchmod(file, mode_like(like)); /* Not every file system has modes. */
    return fdopen(file, "w+b");
}

const char *app_temporary_folder(void)
{
    return P_tmpdir "/";
}

int app_duplicate(int file)
{
    return dup(file);
}

FILE *app_open_standard_output(void)
{
    int copy = dup(STDOUT_FILENO);
    return copy >= 0 ? fdopen(copy, "wb") : NULL;
}

bool app_seek(FILE *stream, int64_t offset, int whence)
{
    return fseeko(stream, offset, whence) == 0;
}

int64_t app_tell(FILE *stream)
{
    return ftello(stream);
}

int app_open_to_read(const char *path)
{
    return open(path, O_RDONLY);
}

int app_descriptor_of(FILE *stream)
{
    return fileno(stream);
}

void app_close(int file)
{
    close(file);
}

bool app_is_pipe(int file)
{
    struct stat facts;
    return fstat(file, &facts) == 0 && (S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode));
}

int64_t app_file_bytes(int file)
{
    struct stat facts;
    return fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) ? facts.st_size : -1;
}

int64_t app_move(int file, int64_t offset, int whence)
{
    return lseek(file, offset, whence);
}

int64_t app_read(int file, void *bytes, size_t count)
{
    return read(file, bytes, count);
}

int64_t app_read_at(int file, void *bytes, size_t count, int64_t at)
{
    return pread(file, bytes, count, at);
}

bool app_peek(int source, void *bytes, size_t count)
{
#ifdef __linux__
    int ends[2];
    if (pipe(ends) != 0)
        return false;
    bool seen = tee(source, ends[1], count, 0) == (ssize_t)count &&
                read(ends[0], bytes, count) == (ssize_t)count;
    close(ends[0]);
    close(ends[1]);
    return seen;
#else
    (void)source, (void)bytes, (void)count;
    return false;
#endif
}
