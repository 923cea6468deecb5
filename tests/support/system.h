/* What the tests ask of the system, for POSIX and for Windows. Paths are UTF-8.
 * A function that has no way to report a failure aborts. */
#ifndef TESTS_SUPPORT_SYSTEM_H
#define TESTS_SUPPORT_SYSTEM_H

#include <stdbool.h>
#include <stdio.h>

/* Whole pages that nothing has touched yet, between two that cannot be touched. */
typedef struct guarded_pages {
    char *begin, *end;
} guarded_pages;

guarded_pages pages_new(size_t least_bytes);
void pages_make_read_only(guarded_pages pages);
void pages_free(guarded_pages pages);

void *aligned_new(size_t alignment, size_t bytes);
void aligned_free(void *memory);

enum { TEST_PATH_BYTES = 1024 };

/* A new one among the temporary files. */
void make_scratch_folder(char path[TEST_PATH_BYTES]);
bool make_folder(const char *path);
bool enter_folder(const char *path);
/* A file, or a folder with all that it holds. */
void remove_tree(const char *path);
/* Gives `visit` the path of each entry. False if there is no such folder. */
bool visit_folder(const char *folder, void (*visit)(const char *path, void *user), void *user);

FILE *open_file(const char *path, const char *mode);
/* A stream that reads these bytes, which must outlive it. */
FILE *open_bytes(const void *bytes, size_t count);
/* A file with no name, to write and read. */
FILE *open_scratch_file(void);

/* Has numbers written with a decimal comma, until setlocale(LC_NUMERIC, "C"). On POSIX, the
 * variable COMMA_LOCALE_FOLDER says where the locale "comma" is. */
bool use_comma_locale(void);

#endif
