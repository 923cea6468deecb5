/* Files that were joined end to end, of which libsndfile would read only the first. */
#include "app/messages.h"
#include "app/sound/decoder.h"
#include "app/sound/formats.h"

typedef struct chain {
    app_sound_decoder decoder;
    app_next_link *next;
    app_excerpt link;
    SNDFILE *playing; /* NULL after the last link. */
    int64_t left;     /* Of the frames that it states; SF_COUNT_MAX if it states none. */
    int widest;       /* The format of the link with the most bits in a sample. */
} chain;

static void open_next_link(const app_sound *in, chain *c)
{
    if (c->playing)
        sf_close(c->playing);
    c->playing = NULL;
    if (!c->next(in->path, &c->link))
        return;
    SF_INFO info;
    c->playing = app_open_excerpt(in->path, &c->link, &info);
    c->left = info.frames;
    if (info.samplerate != in->info.samplerate || info.channels != in->info.channels)
        app_fail("%s joins streams that differ: %d channels at %d Hz, then %d at %d Hz", in->path,
                 in->info.channels, in->info.samplerate, info.channels, info.samplerate);
    c->widest = app_sample_bits(info.format) > app_sample_bits(c->widest) ? info.format : c->widest;
}

static size_t read_chain(app_sound *in, float *samples, size_t frames)
{
    chain *c = (chain *)in->decoder;
    size_t done = 0;
    while (c->playing && done < frames) {
        /* Asking for more than is left would have a closing tag taken for damage. */
        size_t wanted = (int64_t)(frames - done) < c->left ? frames - done : (size_t)c->left;
        size_t count = app_read_frames(in->path, c->playing,
                                       samples + done * (size_t)in->info.channels, wanted);
        done += count;
        if (c->left != SF_COUNT_MAX && count < wanted)
            app_fail("%s is cut short or damaged: it holds fewer samples than it states", in->path);
        if (c->left != SF_COUNT_MAX)
            c->left -= (int64_t)count;
        if (done < frames)
            open_next_link(in, c);
    }
    return done;
}

static void close_chain(app_sound *in)
{
    chain *c = (chain *)in->decoder;
    if (c->playing)
        sf_close(c->playing);
}

app_sound_decoder *app_chain_decoder(app_sound *in, app_next_link *next)
{
    chain *c = app_allocate(1, sizeof *c);
    *c = (chain){
        {read_chain, close_chain}, next, {.file = in->descriptor}, .widest = in->info.format};
    in->info.frames = 0;
    for (open_next_link(in, c); c->playing; open_next_link(in, c))
        if (__builtin_add_overflow(in->info.frames, c->left, &in->info.frames))
            in->info.frames = SF_COUNT_MAX;
    in->info.format = c->widest;

    c->link = (app_excerpt){.file = in->descriptor};
    open_next_link(in, c);
    return &c->decoder;
}
