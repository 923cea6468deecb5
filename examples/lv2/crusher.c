/* The bitcrusher as a plug-in: a context, compiled once and executed in the callback. */
#include "bitcrusher.h"
#include "plugins.h"

#include <stdlib.h>

enum { IN, OUT, RESOLUTION, GAIN, MIX, PORT_COUNT };

typedef struct crusher {
    tac_context *ctx;
    float *ports[PORT_COUNT];
} crusher;

static LV2_Handle instantiate(const LV2_Descriptor *descriptor, double rate, const char *bundle,
                              const LV2_Feature *const *features)
{
    (void)descriptor, (void)rate, (void)bundle, (void)features;
    crusher *self = calloc(1, sizeof *self);
    if (self && (self->ctx = bitcrusher_new(TAC_F32, NULL)))
        return self;
    free(self);
    return NULL;
}

static void connect_port(LV2_Handle handle, uint32_t port, void *data)
{
    crusher *self = handle;
    if (port < PORT_COUNT)
        self->ports[port] = data;
}

static void run(LV2_Handle handle, uint32_t frames) TAC_RT
{
    crusher *self = handle;
    const bitcrusher_knobs knobs = {.resolution = read_control(self->ports[RESOLUTION], 1, 32768),
                                    .gain = read_control(self->ports[GAIN], 0, 20),
                                    .mix = read_control(self->ports[MIX], 0, 1)};
    for (uint32_t at = 0, count; at < frames; at += count) {
        count = frames - at < BITCRUSHER_MAX_FRAMES ? frames - at : BITCRUSHER_MAX_FRAMES;
        bitcrusher_run(self->ctx, self->ports[OUT] + at, self->ports[IN] + at, count, 1, &knobs);
    }
}

static void cleanup(LV2_Handle handle)
{
    crusher *self = handle;
    tac_context_free(self->ctx);
    free(self);
}

const LV2_Descriptor crusher_descriptor = {.URI = "urn:tactus:bitcrusher",
                                           .instantiate = instantiate,
                                           .connect_port = connect_port,
                                           .run = run,
                                           .cleanup = cleanup};
