/* The bundle's plug-ins. tactus.ttl describes their ports. */
#ifndef EXAMPLES_LV2_PLUGINS_H
#define EXAMPLES_LV2_PLUGINS_H

#include <lv2/core/lv2.h>

extern const LV2_Descriptor crusher_descriptor, player_descriptor, stereo_player_descriptor;

/* A control port's value, which a host need not keep in range. NaN gives `least`. */
static inline float read_control(const float *port, float least, float greatest)
{
    if (!(*port > least))
        return least;
    return *port < greatest ? *port : greatest;
}

#endif
