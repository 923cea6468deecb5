/* An Ogg file is a chain of links, as from a radio stream or `cat`. */
#include "app/messages.h"
#include "app/sound/decoder.h"
#include "app/system/system.h"

#include <ogg/ogg.h>

/* A link goes from a stream's first page until every stream begun has ended. */
bool app_next_ogg_link(const char *path, app_excerpt *link)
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
            int64_t count = room ? app_read_at(link->file, room, STEP, filled) : -1;
            if (count <= 0)
                break;
            ogg_sync_wrote(&sync, (long)count);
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
    /* Padding may be of any length, so only the start of a gap is judged. */
    int64_t gap = (begun ? link->begin : filled) - link->end;
    app_check_gap(path, link->file, link->end,
                  link->end + (gap < APP_TRAILER_HEAD ? gap : APP_TRAILER_HEAD));
    link->end = at;
    return begun;
}
