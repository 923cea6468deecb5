/* An Ogg file is a chain of links, as from a radio stream or `cat`. libsndfile reads one. */
#include "app/messages.h"
#include "app/sound/decoder.h"

#include <ogg/ogg.h>
#include <unistd.h>

typedef struct chain {
    app_sound_decoder decoder;
    app_excerpt link;
    SNDFILE *playing; /* NULL after the last link. */
} chain;

/* Moves `link` to the next: from a stream's first page until every stream begun has ended. */
static bool find_next_link(const char *path, app_excerpt *link)
{
    enum { STEP = 4096 };
    ogg_sync_state sync;
    ogg_sync_init(&sync);
    int64_t at = link->end, filled = at, open_streams = 0;
    bool begun = false;
    while (!begun || open_streams > 0) {
        ogg_page page;
        long bytes = ogg_sync_pageseek(&sync, &page);
        if (bytes == 0) {
            char *room = ogg_sync_buffer(&sync, STEP);
            ssize_t count = room ? pread(link->file, room, STEP, filled) : -1;
            if (count <= 0)
                break;
            ogg_sync_wrote(&sync, count);
            filled += count;
        } else if (bytes < 0 && begun) {
            app_fail("%s is damaged: the Ogg page at byte %lld is corrupt", path, (long long)at);
        } else if (bytes > 0) {
            link->begin = begun ? link->begin : at;
            begun = true;
            open_streams += (ogg_page_bos(&page) != 0) - (ogg_page_eos(&page) != 0);
        }
        at += bytes < 0 ? -bytes : bytes;
    }
    ogg_sync_clear(&sync);
    if (open_streams > 0)
        app_fail("%s is cut short: an Ogg stream in it has no last page", path);
    link->end = at;
    return begun;
}

static SNDFILE *open_next_link(const app_sound *in, app_excerpt *link, SF_INFO *info)
{
    if (!find_next_link(in->path, link))
        return NULL;
    SNDFILE *file = app_open_excerpt(in->path, link, info);
    if (info->samplerate != in->info.samplerate || info->channels != in->info.channels)
        app_fail("%s chains Ogg streams that differ: %d channels at %d Hz, then %d at %d Hz",
                 in->path, in->info.channels, in->info.samplerate, info->channels,
                 info->samplerate);
    return file;
}

static size_t read_chain(app_sound *in, float *samples, size_t frames)
{
    chain *c = (chain *)in->decoder;
    size_t done = 0;
    while (c->playing && done < frames) {
        done += app_read_frames(in->path, c->playing, samples + done * (size_t)in->info.channels,
                                frames - done);
        if (done < frames) {
            sf_close(c->playing);
            c->playing = open_next_link(in, &c->link, &(SF_INFO){0});
        }
    }
    if (done < frames && in->info.frames != SF_COUNT_MAX &&
        in->done + (int64_t)done < in->info.frames)
        app_fail("%s is damaged: some of its Ogg pages are missing", in->path);
    return done;
}

static void close_chain(app_sound *in)
{
    chain *c = (chain *)in->decoder;
    if (c->playing)
        sf_close(c->playing);
}

app_sound_decoder *app_ogg_decoder(app_sound *in)
{
    app_excerpt link = {.file = in->descriptor};
    SF_INFO info;
    in->info.frames = 0;
    for (SNDFILE *file; (file = open_next_link(in, &link, &info)); sf_close(file))
        if (__builtin_add_overflow(in->info.frames, info.frames, &in->info.frames))
            in->info.frames = SF_COUNT_MAX;

    chain *c = app_allocate(1, sizeof *c);
    *c = (chain){.decoder = {read_chain, close_chain}, .link.file = in->descriptor};
    c->playing = open_next_link(in, &c->link, &info);
    return &c->decoder;
}
