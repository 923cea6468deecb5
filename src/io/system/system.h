/* Every system call that libtactus-io makes, in posix.c or windows.c. Paths are UTF-8.
 * After a function has returned false, tac_system_explain gives the cause. */
#ifndef TAC_IO_SYSTEM_SYSTEM_H
#define TAC_IO_SYSTEM_SYSTEM_H

#include "io/common/bytes.h"

enum { TAC_PATH_BYTES = 4096 };

#ifdef _WIN32
#define TAC_SEPARATORS "/\\"
#define TAC_HAS_DRIVES true
#else
#define TAC_SEPARATORS "/"
#define TAC_HAS_DRIVES false
#endif

/* What follows the last separator, or the letter of a drive. */
const char *tac_file_name(const char *path);

/* Concatenates three texts. False if they do not fit. */
bool tac_join_path(char path[TAC_PATH_BYTES], const char *first, const char *second,
                   const char *third);

typedef enum tac_file_kind {
    TAC_FILE_ABSENT, /* Or out of reach. */
    TAC_FILE_REGULAR,
    TAC_FILE_FOLDER,
    TAC_FILE_SPECIAL
} tac_file_kind;

tac_file_kind tac_system_kind(const char *path);
/* The absolute path, with no link in it, of something that exists. */
bool tac_system_resolve(const char *path, char real[TAC_PATH_BYTES]);
/* Offers each name in a folder to `accept`, until it takes one. */
bool tac_system_search(const char *folder, bool (*accept)(const char *name, void *user),
                       void *user);

/* An empty file leaves `bytes` as they are. */
bool tac_system_map(const char *path, tac_bytes *bytes);
void tac_system_unmap(tac_bytes bytes);

/* Writes a new file through to the disk. It has the permissions of `like`, if that exists. */
bool tac_system_create(const char *path, const char *like, tac_bytes bytes);
/* Replaces any file at `to`, in one step. */
bool tac_system_rename(const char *from, const char *to);
void tac_system_remove_file(const char *path);

bool tac_system_make_folder(const char *path);
/* Changes the "XXXXXX" that ends `path`, to give a name that was not in use. */
bool tac_system_make_unique_folder(char *path);
void tac_system_remove_folder(const char *path);

/* Where json-c would set the whole process's locale as it parses, this keeps that to the thread.
 * The first gives what the second takes. */
int tac_system_confine_locale(void);
void tac_system_release_locale(int before);

/* Returns false, with a path too long as the cause. */
bool tac_system_too_long(void);
/* With no full stop. */
void tac_system_explain(char *text, size_t size);

#endif
