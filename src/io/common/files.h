/* Reading a model's files, and replacing them safely. */
#ifndef TAC_IO_COMMON_FILES_H
#define TAC_IO_COMMON_FILES_H

#include "io/system/system.h"

bool tac_is_folder(const char *path);

/* Whether `folder` holds the relative `name` in any case. If so, `name` is respelled to match. */
bool tac_find_in_any_case(const char *folder, char *name);

/* Maps a regular file, read-only. Its bytes are not followed by a zero. */
tac_status tac_map_file(const char *path, tac_bytes *bytes, tac_error *error);
/* The same for a relative `name` that a model gave. TAC_ERR_FORMAT if it leads out of `folder`,
 * through ".." or a link; TAC_ERR_SYSTEM if it is missing. */
tac_status tac_map_inside(const char *folder, const char *name, tac_bytes *bytes, tac_error *error);
void tac_unmap_file(tac_bytes bytes);

/* Writes beside `path` and then renames, so that a failure leaves the old file. */
tac_status tac_write_file(const char *path, tac_bytes bytes, tac_error *error);

typedef struct tac_named_bytes {
    const char *name;
    tac_bytes bytes;
} tac_named_bytes;

/* The same for a few files, named by their paths. All are written in full before any replaces an
 * old one. */
tac_status tac_write_files(const tac_named_bytes *files, size_t count, tac_error *error);

/* The same for any number, whose names have no slash. It makes the folder if need be, and other
 * files there stay. */
tac_status tac_write_folder(const char *path, const tac_named_bytes *files, size_t count,
                            tac_error *error);

#endif
