/* The bitcrusher as a plug-in: the audio processor plays its graph, and smooths its controls. */
#include "bitcrusher.h"
#include "plugins.h"

#include <stdlib.h>
#include <tactus/audio.h>

enum { IN, OUT, RESOLUTION, GAIN, MIX, PORT_COUNT };

typedef struct crusher {
    tac_processor *processor;
    float *ports[PORT_COUNT];
} crusher;

static void cleanup(LV2_Handle handle)
{
    crusher *self = handle;
    tac_processor_free(self->processor);
    free(self);
}

static LV2_Handle instantiate(const LV2_Descriptor *descriptor, double rate, const char *bundle,
                              const LV2_Feature *const *features)
{
    (void)descriptor, (void)bundle, (void)features;
    crusher *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->processor = tac_processor_new(
        TAC_OPTIONS(tac_processor_options, .sample_rate = rate, .no_fades = true), NULL);
    tac_graph *g = bitcrusher_graph(TAC_F32);
    tac_status status = tac_processor_play(self->processor, g, NULL, NULL);
    tac_graph_free(g);
    if (status == TAC_OK)
        return self;
    cleanup(self);
    return NULL;
}

static void connect_port(LV2_Handle handle, uint32_t port, void *data)
{
    crusher *self = handle;
    if (port < PORT_COUNT)
        self->ports[port] = data;
}

/* The controls then start where they are, with no glide. */
static void activate(LV2_Handle handle)
{
    crusher *self = handle;
    tac_processor_reset(self->processor);
}

static void run(LV2_Handle handle, uint32_t frames) TAC_RT
{
    crusher *self = handle;
    tac_processor_set_knob(self->processor, 0, read_control(self->ports[RESOLUTION], 1, 32768));
    tac_processor_set_knob(self->processor, 1, read_control(self->ports[GAIN], 0, 20));
    tac_processor_set_knob(self->processor, 2, read_control(self->ports[MIX], 0, 1));
    tac_processor_process(self->processor, self->ports[OUT], self->ports[IN], frames);
}

const LV2_Descriptor crusher_descriptor = {.URI = "urn:tactus:bitcrusher",
                                           .instantiate = instantiate,
                                           .connect_port = connect_port,
                                           .activate = activate,
                                           .run = run,
                                           .cleanup = cleanup};
