#include "app/messages.h"
#include "app/sound/decoder.h"
#include "app/system/system.h"

#include <errno.h>
#include <string.h>

static sf_count_t excerpt_length(void *user)
{
    const app_excerpt *excerpt = user;
    return excerpt->end - excerpt->begin;
}

static sf_count_t excerpt_tell(void *user)
{
    return ((const app_excerpt *)user)->position;
}

static sf_count_t excerpt_seek(sf_count_t offset, int whence, void *user)
{
    app_excerpt *excerpt = user;
    int64_t from = whence == SEEK_SET   ? 0
                   : whence == SEEK_CUR ? excerpt->position
                                        : excerpt_length(user);
    if (offset < -from || offset > INT64_MAX / 2 - from)
        return -1;
    return excerpt->position = from + offset;
}

static sf_count_t excerpt_read(void *bytes, sf_count_t count, void *user)
{
    app_excerpt *excerpt = user;
    int64_t at = excerpt->begin + excerpt->position;
    count = count < excerpt->end - at ? count : excerpt->end - at;
    if (count <= 0)
        return 0;
    count = app_read_at(excerpt->file, bytes, (size_t)count, at);
    if (count < 0)
        app_fail("cannot read the sound file: %s", strerror(errno));
    for (int i = 0; i < excerpt->corrected.width; i++) {
        int64_t offset = excerpt->corrected.at + i - at;
        if (offset >= 0 && offset < count)
            ((unsigned char *)bytes)[offset] = excerpt->correction[i];
    }
    excerpt->position += count;
    return count;
}

SNDFILE *app_open_excerpt(const char *path, app_excerpt *excerpt, SF_INFO *info)
{
    SF_VIRTUAL_IO io = {excerpt_length, excerpt_seek, excerpt_read, NULL, excerpt_tell};
    excerpt->position = 0;
    *info = (SF_INFO){0};
    SNDFILE *file = sf_open_virtual(&io, SFM_READ, info, excerpt);
    if (!file)
        app_fail("cannot read %s as sound: %s", path, sf_strerror(NULL));
    return file;
}

size_t app_read_frames(const char *path, SNDFILE *file, float *samples, size_t frames)
{
    sf_count_t count = sf_readf_float(file, samples, (sf_count_t)frames);
    if (sf_error(file))
        app_fail("%s is damaged: %s", path, sf_strerror(file));
    return (size_t)count;
}

void app_fail_as_cut_short(const char *path)
{
    app_fail("%s is cut short: it holds fewer samples than its header says", path);
}

void app_check_gap(const char *path, int file, int64_t begin, int64_t end)
{
    if (!app_is_trailer(file, begin, end))
        app_fail("%s is damaged, or joins files of different formats: what begins at byte %lld is "
                 "neither its sound nor a tag",
                 path, (long long)begin);
}
