/* MP3, through the library that libsndfile uses. libsndfile itself stops at a length that it
 * guesses from the first frame, or at the end of the first of several joined files. */
#include "app/messages.h"
#include "app/sound/decoder.h"
#include "app/system/system.h"

#include <mpg123.h>

typedef struct mpeg {
    app_sound_decoder decoder;
    mpg123_handle *handle;
} mpeg;

static void check(const app_sound *in, mpg123_handle *handle, int result)
{
    if (result == MPG123_NEW_FORMAT)
        app_fail("%s changes its sample rate or channels part of the way through", in->path);
    if (result != MPG123_OK && result != MPG123_DONE)
        app_fail("%s is damaged: %s", in->path, mpg123_strerror(handle));
}

static size_t read_mpeg(app_sound *in, float *samples, size_t frames)
{
    mpg123_handle *handle = ((mpeg *)in->decoder)->handle;
    size_t frame_bytes = (size_t)in->info.channels * sizeof *samples, bytes = 0;
    check(in, handle, mpg123_read(handle, samples, frames * frame_bytes, &bytes));
    return bytes / frame_bytes;
}

static void close_mpeg(app_sound *in)
{
    mpg123_delete(((mpeg *)in->decoder)->handle);
}

/* The decoder finds its place again after damage, and says nothing of the frames that it lost. */
static void check_gaps(const app_sound *in, mpg123_handle *handle)
{
    int64_t end = -1; /* Of the frame before. */
    for (int result; (result = mpg123_framebyframe_next(handle)) != MPG123_DONE;) {
        check(in, handle, result);
        struct mpg123_frameinfo frame;
        check(in, handle, mpg123_info(handle, &frame));
        int64_t begin = mpg123_framepos(handle);
        if (end >= 0 && begin > end)
            app_check_gap(in->path, in->descriptor, end, begin);
        end = begin + frame.framesize;
    }
    check(in, handle, mpg123_seek(handle, 0, SEEK_SET) == 0 ? MPG123_OK : MPG123_ERR);
}

app_sound_decoder *app_mpeg_decoder(app_sound *in)
{
    mpg123_handle *handle = mpg123_new(NULL, NULL);
    if (!handle)
        app_fail("out of memory");
    mpg123_param(handle, MPG123_FLAGS, MPG123_FORCE_FLOAT | MPG123_GAPLESS | MPG123_QUIET, 0);
    mpg123_param(handle, MPG123_RESYNC_LIMIT, -1, 0); /* Past a tag of any size. */
    app_move(in->descriptor, 0, SEEK_SET);
    check(in, handle, mpg123_open_fd(handle, in->descriptor));
    check(in, handle, mpg123_getformat(handle, NULL, NULL, NULL));

    /* The length is more than a guess only where the encoder left a header, with its delay. */
    long delay = -1;
    mpg123_getstate(handle, MPG123_ENC_DELAY, &delay, NULL);
    int64_t stated = delay >= 0 ? mpg123_length(handle) : 0;
    check(in, handle, mpg123_scan(handle));
    in->info.frames = mpg123_length(handle);
    if (in->info.frames < stated)
        app_fail_as_cut_short(in->path);
    check_gaps(in, handle);

    mpeg *m = app_allocate(1, sizeof *m);
    *m = (mpeg){{read_mpeg, close_mpeg}, handle};
    return &m->decoder;
}
