/* FLAC has no mark at its end, so one of several joined files ends where the next begins. */
#include "app/messages.h"
#include "app/sound/decoder.h"
#include "app/system/system.h"

#include <string.h>

/* "fLaC", then the header of STREAMINFO: type 0, perhaps flagged as the last block, of 34 bytes. */
enum { SIGNATURE_BYTES = 8 };
/* The count of frames is 36 bits, which end a field of 5 bytes. 0 means unknown. */
enum { AT_FRAMES = 21, FRAMES_BYTES = 5, FRAMES_BITS = 36 };

static bool is_signature(const unsigned char *bytes)
{
    return memcmp(bytes, "fLaC", 4) == 0 && (bytes[4] & 0x7f) == 0 &&
           memcmp(bytes + 5, "\0\0\x22", 3) == 0;
}

/* Where the next stream begins, or else the file ends. */
static int64_t find_signature(int file, int64_t at)
{
    unsigned char bytes[4096];
    for (;;) {
        int64_t count = app_read_at(file, bytes, sizeof bytes, at);
        if (count < SIGNATURE_BYTES)
            return at + (count > 0 ? count : 0);
        for (int64_t i = 0; i + SIGNATURE_BYTES <= count; i++, at++)
            if (is_signature(bytes + i))
                return at;
    }
}

/* libsndfile stops at the stated count, so this hides the count and looks past it. */
static void check_count(const char *path, app_excerpt link)
{
    link.corrected = (app_field){link.begin + AT_FRAMES, FRAMES_BYTES, true};
    uint64_t field = app_read_field(link.file, link.corrected);
    uint64_t stated = field & (((uint64_t)1 << FRAMES_BITS) - 1);
    app_encode_field(link.corrected, field - stated, link.correction);

    SF_INFO info;
    SNDFILE *file = app_open_excerpt(path, &link, &info);
    float frame[8]; /* FLAC's most channels. */
    if (stated > 0 && info.channels <= 8 && sf_seek(file, (sf_count_t)stated - 1, SEEK_SET) >= 0 &&
        sf_readf_float(file, frame, 1) == 1 && sf_readf_float(file, frame, 1) == 1)
        app_fail("%s goes on after the length in its header, so it is unfinished", path);
    sf_close(file);
}

bool app_next_flac_link(const char *path, app_excerpt *link)
{
    link->begin = find_signature(link->file, link->end);
    link->end = find_signature(link->file, link->begin + 1);
    if (link->end - link->begin < SIGNATURE_BYTES)
        return false;
    check_count(path, *link);
    return true;
}
