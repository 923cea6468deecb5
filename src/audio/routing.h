/* Which of the host's channels go to which of a model's, and back. */
#ifndef TAC_AUDIO_ROUTING_H
#define TAC_AUDIO_ROUTING_H

#include "audio/ports.h"
#include "audio/queue.h"

typedef struct tac_host {
    tac_allocator allocator;
    int64_t rate, block, glide_frames;
    int64_t channels, key_channels, output_channels;
} tac_host;

/* Copies of the model play side by side. Their channels lie one copy after another. */
typedef struct tac_routing {
    int64_t copies;
    int64_t channels, key_channels, output_channels; /* Of each. */
} tac_routing;

tac_status tac_plan_routing(tac_routing *routing, const tac_model_ports *ports,
                            const tac_host *host, tac_error *error);

/* `from` has the host's channels, then its keys. */
void tac_route_inputs(const tac_routing *routing, const tac_host *host, tac_planes to,
                      tac_planes from, int64_t frames) TAC_RT;

bool tac_can_mix(int64_t from, int64_t to);
/* One channel gets the mean of several. Otherwise they are dealt out in turn, over and over. */
void tac_mix_planes(tac_planes to, tac_planes from, int64_t frames) TAC_RT;

#endif
