/* The widths that the size control leaves a WaveNet's array of layers. */
#include "io/amp/nam.h"

#include "base/numbers.h"

#include <string.h>

/* Which of `count` choices the size control makes, from 0. */
static int64_t choose(const tac_nam *nam, int64_t count)
{
    return tac_min64((int64_t)(nam->size * (double)count), count - 1);
}

static int64_t choose_listed(const tac_nam *nam, tac_json allowed, int64_t channels)
{
    int64_t count = (int64_t)tac_json_length(allowed), last = 0, kept = channels;
    bool rises = true;
    for (int64_t i = 0; i < count && rises; i++) {
        int64_t width = tac_json_size(tac_json_item(allowed, (size_t)i), 0, TAC_AMP_MAX_WIDTH);
        rises = width > last;
        last = width;
        kept = i == choose(nam, count) ? width : kept;
    }
    if (!rises || last < 1 || last > channels)
        tac_json_fail(allowed, TAC_ERR_FORMAT, "must rise, and not pass the array's channels.");
    return kept;
}

tac_nam_widths tac_nam_slim(const tac_nam *nam, tac_json slimmable, tac_nam_widths full)
{
    if (!slimmable.object)
        return full;
    tac_json method = tac_json_member(slimmable, "method");
    if (strcmp(tac_json_text(method, NULL), "slice_channels_uniform") != 0)
        tac_json_fail(method, TAC_ERR_UNSUPPORTED, "must be slice_channels_uniform.");
    nam->amp->info->slimmable = true;

    tac_json settings = tac_json_member(slimmable, "kwargs");
    tac_json_skip(settings, "boosting"); /* These two only steer the training. */
    tac_json_skip(settings, "init_strategy");
    tac_json allowed = tac_json_member(settings, "allowed_channels");
    tac_nam_widths slim;
    slim.channels = allowed.object ? choose_listed(nam, allowed, full.channels)
                                   : 1 + choose(nam, full.channels);

    /* The trainer holds the bottleneck to a list that it was given. With none, every width of the
     * bottleneck is allowed, and it writes a list of every width of the channels. */
    if (!allowed.object || (int64_t)tac_json_length(allowed) == full.channels)
        slim.bottleneck = 1 + choose(nam, full.bottleneck);
    else if (tac_json_size(tac_json_last(allowed), 0, TAC_AMP_MAX_WIDTH) <= full.bottleneck)
        slim.bottleneck = slim.channels;
    else /* Only the engine takes such a list. */
        slim.bottleneck = tac_max64(1, full.bottleneck * slim.channels / full.channels);
    return slim;
}
