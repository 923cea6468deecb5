/* The outline of WAV and its relatives. libsndfile reads them without saying whether the length in
 * the header is that of the sound, and copies few of their chunks. */
#ifndef TAC_APP_SOUND_CHUNKS_H
#define TAC_APP_SOUND_CHUNKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A whole number in a file. */
typedef struct app_field {
    int64_t at;
    int width;
    bool big_endian;
} app_field;

uint64_t app_read_field(int file, app_field field);
void app_encode_field(app_field field, uint64_t value, unsigned char bytes[8]);

typedef struct app_chunk {
    char id[4];
    app_field length;
    uint64_t stated;      /* What `length` holds... */
    int64_t counted_from; /* ...and where it is counted from. */
    int64_t begin, end;   /* Of its contents. */
} app_chunk;

typedef struct app_outline {
    int file;
    int64_t bytes;
    int64_t start;                   /* Past any ID3 tag. */
    const struct app_layout *layout; /* NULL if it is another kind of file. */
} app_outline;

app_outline app_outline_of(int file);

/* Moves a chunk, zeroed at first, to the next. False at the end. */
bool app_next_chunk(const app_outline *outline, app_chunk *chunk);

/* The chunk of samples, with `begin` at the first of them. */
bool app_find_samples(const app_outline *outline, app_chunk *chunk);

/* The length of the whole file, as a WAV or AIFF has it, less 8; of width 0 in other files. */
app_field app_outer_length(const app_outline *outline);

/* True if the bytes from `begin` to `end` are no more sound, but chunks, a tag or padding. */
enum { APP_TRAILER_HEAD = 4096 }; /* It looks at so many. */
bool app_is_trailer(int file, int64_t begin, int64_t end);

#endif
