/* NOLINTBEGIN: the C libraries reserve these names for this. */
#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE
/* NOLINTEND */

#include "support/system.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

static void require(bool done, const char *what)
{
    if (done)
        return;
    perror(what);
    abort();
}

static void visit_entry(const char *folder, const char *name,
                        void (*visit)(const char *path, void *user), void *user)
{
    char path[TEST_PATH_BYTES];
    require(snprintf(path, sizeof path, "%s/%s", folder, name) < TEST_PATH_BYTES, folder);
    if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        visit(path, user);
}

#ifdef _WIN32
#include <malloc.h>
#include <wchar.h>
#include <windows.h>

enum { PAGE = 4096 };

guarded_pages pages_new(size_t least_bytes)
{
    size_t bytes = (least_bytes / PAGE + 1) * PAGE;
    char *all = VirtualAlloc(NULL, bytes + 2 * PAGE, MEM_RESERVE, PAGE_NOACCESS);
    require(all && VirtualAlloc(all + PAGE, bytes, MEM_COMMIT, PAGE_READWRITE), "VirtualAlloc");
    return (guarded_pages){all + PAGE, all + PAGE + bytes};
}

void pages_make_read_only(guarded_pages pages)
{
    DWORD old;
    require(VirtualProtect(pages.begin, (size_t)(pages.end - pages.begin), PAGE_READONLY, &old),
            "VirtualProtect");
}

void pages_free(guarded_pages pages)
{
    VirtualFree(pages.begin - PAGE, 0, MEM_RELEASE);
}

void *aligned_new(size_t alignment, size_t bytes)
{
    void *memory = _aligned_malloc(bytes, alignment);
    require(memory, "_aligned_malloc");
    return memory;
}

void aligned_free(void *memory)
{
    _aligned_free(memory);
}

/* The tests of the libraries keep the system's code page, as most hosts do. */
typedef struct wide_text {
    wchar_t text[TEST_PATH_BYTES];
} wide_text;

static wide_text widen(const char *text)
{
    wide_text wide;
    require(MultiByteToWideChar(CP_UTF8, 0, text, -1, wide.text, TEST_PATH_BYTES), text);
    return wide;
}

static void narrow(const wchar_t *wide, char text[TEST_PATH_BYTES])
{
    require(WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, TEST_PATH_BYTES, NULL, NULL), "UTF-8");
}

/* An empty file, under a name that was free. */
static wide_text reserve_name(void)
{
    wide_text folder, name;
    require(GetTempPathW(TEST_PATH_BYTES, folder.text), "GetTempPath");
    require(GetTempFileNameW(folder.text, L"tac", 0, name.text), "GetTempFileName");
    return name;
}

void make_scratch_folder(char path[TEST_PATH_BYTES])
{
    for (bool made = false; !made;) {
        wide_text name = reserve_name();
        require(DeleteFileW(name.text), "DeleteFile");
        made = CreateDirectoryW(name.text, NULL);
        narrow(name.text, path);
    }
}

bool make_folder(const char *path)
{
    return CreateDirectoryW(widen(path).text, NULL);
}

bool enter_folder(const char *path)
{
    return SetCurrentDirectoryW(widen(path).text);
}

static bool remove_entry(const char *path)
{
    return DeleteFileW(widen(path).text) || RemoveDirectoryW(widen(path).text);
}

bool visit_folder(const char *folder, void (*visit)(const char *path, void *user), void *user)
{
    char text[TEST_PATH_BYTES];
    snprintf(text, sizeof text, "%s/*", folder);
    WIN32_FIND_DATAW entry;
    HANDLE listing = FindFirstFileW(widen(text).text, &entry);
    if (listing == INVALID_HANDLE_VALUE)
        return false;
    do {
        narrow(entry.cFileName, text);
        visit_entry(folder, text, visit, user);
    } while (FindNextFileW(listing, &entry));
    return FindClose(listing);
}

FILE *open_file(const char *path, const char *mode)
{
    return _wfopen(widen(path).text, widen(mode).text);
}

FILE *open_scratch_file(void)
{
    FILE *file = _wfopen(reserve_name().text, L"w+bTD"); /* Kept in memory, and deleted. */
    require(file, "_wfopen");
    return file;
}

FILE *open_bytes(const void *bytes, size_t count)
{
    FILE *file = open_scratch_file();
    require(fwrite(bytes, 1, count, file) == count && fseek(file, 0, SEEK_SET) == 0, "fwrite");
    return file;
}

bool use_comma_locale(void)
{
    return setlocale(LC_NUMERIC, "German") != NULL;
}

#else
#include <dirent.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

guarded_pages pages_new(size_t least_bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = (least_bytes / page + 1) * page;
    char *all = mmap(NULL, bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(all != MAP_FAILED && mprotect(all + page, bytes, PROT_READ | PROT_WRITE) == 0, "mmap");
    return (guarded_pages){all + page, all + page + bytes};
}

void pages_make_read_only(guarded_pages pages)
{
    require(mprotect(pages.begin, (size_t)(pages.end - pages.begin), PROT_READ) == 0, "mprotect");
}

void pages_free(guarded_pages pages)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    munmap(pages.begin - page, (size_t)(pages.end - pages.begin) + 2 * page);
}

void *aligned_new(size_t alignment, size_t bytes)
{
    void *memory = NULL;
    require(posix_memalign(&memory, alignment, bytes) == 0, "posix_memalign");
    return memory;
}

void aligned_free(void *memory)
{
    free(memory);
}

void make_scratch_folder(char path[TEST_PATH_BYTES])
{
    const char *folder = getenv("TMPDIR");
    snprintf(path, TEST_PATH_BYTES, "%s/tactus-test-XXXXXX", folder ? folder : "/tmp");
    require(mkdtemp(path), path);
}

bool make_folder(const char *path)
{
    return mkdir(path, 0777) == 0;
}

bool enter_folder(const char *path)
{
    return chdir(path) == 0;
}

static bool remove_entry(const char *path)
{
    return remove(path) == 0;
}

bool visit_folder(const char *folder, void (*visit)(const char *path, void *user), void *user)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));)
        visit_entry(folder, entry->d_name, visit, user);
    return closedir(listing) == 0;
}

FILE *open_file(const char *path, const char *mode)
{
    return fopen(path, mode);
}

FILE *open_scratch_file(void)
{
    FILE *file = tmpfile();
    require(file, "tmpfile");
    return file;
}

FILE *open_bytes(const void *bytes, size_t count)
{
    FILE *file = count ? fmemopen((void *)bytes, count, "rb") : open_scratch_file();
    require(file, "fmemopen");
    return file;
}

/* While LOCPATH is set, glibc's newlocale leaks. */
bool use_comma_locale(void)
{
    const char *folder = getenv("COMMA_LOCALE_FOLDER");
    bool found = folder && setenv("LOCPATH", folder, 1) == 0 && setlocale(LC_NUMERIC, "comma");
    unsetenv("LOCPATH");
    return found;
}
#endif

static void remove_visited(const char *path, void *user)
{
    (void)user;
    remove_tree(path);
}

void remove_tree(const char *path)
{
    if (!remove_entry(path))
        require(visit_folder(path, remove_visited, NULL) && remove_entry(path), path);
}
