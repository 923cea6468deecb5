/* Decides what each of a model's inputs and outputs is for, from a graph or from a context. */
#ifndef TAC_AUDIO_PORTS_H
#define TAC_AUDIO_PORTS_H

#include <tactus/audio.h>

enum {
    TAC_MAX_AUDIO_PORTS = 96,
    TAC_MAX_AUDIO_FRAMES = 1 << 22, /* In a hop, a latency or a block. */
    /* More channels than this are taken for features, unless the host has as many. */
    TAC_MOST_SPEAKERS = 8
};

typedef struct tac_model_port {
    const char *name;
    tac_dtype dtype;
    tac_shape shape;
    const tac_knob *knob; /* If the model states it. */
    tac_audio_role role;
    int time_axis; /* Or -1. */
} tac_model_port;

/* In the order of tac_execute's arguments. */
typedef struct tac_model_ports {
    const tac_graph *g;     /* They are of this... */
    const tac_context *ctx; /* ...or of this. */
    tac_playback stated;
    size_t count, outputs;
    size_t main; /* The signal that the others keep time with. */
    tac_model_port at[TAC_MAX_AUDIO_PORTS];
} tac_model_ports;

/* Whether a size, of a graph's or of a context's, is not flexible. */
static inline bool tac_is_number(tac_dim dim)
{
    return dim >= 0;
}

/* Each reads names, types and shapes, and leaves the roles as they are. */
tac_status tac_read_graph_ports(tac_model_ports *ports, const tac_graph *g, tac_error *error);
tac_status tac_read_context_ports(tac_model_ports *ports, const tac_context *ctx, tac_error *error);

/* These give the roles and time axes, the inputs' first. */
tac_status tac_assign_inputs(tac_model_ports *ports, tac_error *error);
tac_status tac_assign_outputs(tac_model_ports *ports, const tac_play_options *options,
                              tac_error *error);

/* Its shape for so many frames. A flexible size other than time is taken for a batch of one. */
tac_shape tac_port_shape(const tac_model_port *port, tac_dim frames);
tac_dim tac_port_frames(const tac_model_port *port);
/* In one frame. */
int64_t tac_port_elements(const tac_model_port *port);
int64_t tac_count_channels(const tac_model_ports *ports, tac_audio_role role);

/* NULL if no output is sound. */
const tac_model_port *tac_first_sound(const tac_model_ports *ports);

tac_status tac_refuse_port(const tac_model_ports *ports, const tac_model_port *port,
                           const char *rule, tac_error *error);
tac_status tac_refuse_cut_filter(int64_t window, tac_error *error);
tac_status tac_refuse_memory(tac_error *error);
tac_status tac_refuse_idle_cabinet(tac_error *error);
tac_status tac_refuse_rate(int64_t given, int64_t taken, tac_error *error);

#endif
