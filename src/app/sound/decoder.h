/* Where libsndfile alone would stop before the end of a file, a decoder reads it all. */
#ifndef TAC_APP_SOUND_DECODER_H
#define TAC_APP_SOUND_DECODER_H

#include "app/sound.h"
#include "app/sound/chunks.h"

/* Some of a file's bytes, which libsndfile takes for a whole file. */
typedef struct app_excerpt {
    int file;
    int64_t begin, end, position;
    app_field corrected; /* Reads as `correction`. */
    unsigned char correction[8];
} app_excerpt;

/* `excerpt` must last until the result is closed. */
SNDFILE *app_open_excerpt(const char *path, app_excerpt *excerpt, SF_INFO *info);

/* Gives fewer frames than asked only at the end. */
size_t app_read_frames(const char *path, SNDFILE *file, float *samples, size_t frames);

_Noreturn void app_fail_as_cut_short(const char *path);

/* Fails unless these bytes, which a decoder would pass over, are only tags or padding. */
void app_check_gap(const char *path, int file, int64_t begin, int64_t end);

/* The first member of each kind of decoder, which is then given to free. */
typedef struct app_sound_decoder {
    size_t (*read)(app_sound *in, float *samples, size_t frames);
    void (*close)(app_sound *in); /* May be NULL. */
} app_sound_decoder;

/* Moves `link`, empty at first, to the next of the streams that a file joins. False at the end. */
typedef bool app_next_link(const char *path, app_excerpt *link);
app_next_link app_next_ogg_link, app_next_flac_link;

/* Each takes a regular file that libsndfile has opened, and corrects `in->info`. */
app_sound_decoder *app_chain_decoder(app_sound *in, app_next_link *next);
app_sound_decoder *app_mpeg_decoder(app_sound *in);

#endif
