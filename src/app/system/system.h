/* Every system call of the programs, in posix.c or windows.c. A failure sets errno.
 * Paths are UTF-8: on Windows, utf8.manifest makes that the code page of arguments and of fopen. */
#ifndef TAC_APP_SYSTEM_SYSTEM_H
#define TAC_APP_SYSTEM_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The process. */

/* With no folder or ending. */
const char *app_program_name(void);
/* The signals that would end the process, and then 0. */
extern const int app_fatal_signals[];
/* Has `handler` take those, unless they are being ignored. */
void app_catch_signals(void (*handler)(int));
/* From some moment in the past; it never goes back. */
double app_now_ns(void);
/* What all the threads of this process have used. */
double app_cpu_ns(void);
/* Those of this thread so far, or of all where the system does not tell them apart. */
size_t app_page_faults(void);
/* Memory for free, on a cache line where free can take such. NULL if there is none. */
void *app_aligned_memory(size_t bytes);

/* Text. */

/* Makes UTF-8 the encoding of characters. Numbers keep their point. */
void app_use_utf8(void);
/* After that, the length of the character that begins a text which is not empty; 0 if it is bad. */
size_t app_decode_character(const char *text, size_t bytes, uint32_t *character);
bool app_is_terminal(FILE *stream);

/* Paths. */

#ifdef _WIN32
#define APP_SEPARATORS "/\\"
#define APP_HAS_DRIVES true
#else
#define APP_SEPARATORS "/"
#define APP_HAS_DRIVES false
#endif

typedef enum app_file_kind { APP_ABSENT, APP_REGULAR, APP_FOLDER, APP_SPECIAL } app_file_kind;

/* What follows the last separator, or the letter of a drive. */
const char *app_file_name(const char *path);
app_file_kind app_kind_of(const char *path);
bool app_is_same_file(const char *path, const char *other);
bool app_is_writable(const char *path);
/* The absolute path with no link in it, for free. NULL if nothing is there. */
char *app_resolve(const char *path);
/* True too if it exists. */
bool app_make_folder(const char *path);
/* Replaces any file at `to`, in one step. */
bool app_rename(const char *from, const char *to);
/* The file may be open. A signal handler may call it. */
void app_remove(const char *path);

/* Streams, all binary. */

/* A new file, to read and write, whose name is `path` with its closing "XXXXXX" changed. It has the
 * permissions of `like`, or the usual ones if that is absent. If `like` is NULL, it is private. */
FILE *app_create_unique(char *path, const char *like);
/* Where files belong that have no other place. It ends in a separator. */
const char *app_temporary_folder(void);
/* A second stream for standard output. */
FILE *app_open_standard_output(void);
/* As fseek and ftell, past 2 GiB too. */
bool app_seek(FILE *stream, int64_t offset, int whence);
int64_t app_tell(FILE *stream);

/* Descriptors, which the sound libraries take. Those that give a number fail with -1. */

int app_open_to_read(const char *path);
/* The same, but "-" is standard input. */
int app_open_input(const char *path);
int app_descriptor_of(FILE *stream);
int app_duplicate(int file);
void app_close(int file);
bool app_is_pipe(int file);
/* Fails unless the file is regular. */
int64_t app_file_bytes(int file);
/* Gives the new position. Fails for a pipe. */
int64_t app_move(int file, int64_t offset, int whence);
int64_t app_read(int file, void *bytes, size_t count);
/* Leaves the position as it is. */
int64_t app_read_at(int file, void *bytes, size_t count, int64_t at);
/* Waits for a pipe's first bytes, and copies them without taking them. macOS cannot. */
bool app_peek(int source, void *bytes, size_t count);

#endif
