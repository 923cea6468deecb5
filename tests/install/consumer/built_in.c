/* A model that tactus_add_model built in, with no library but the core. */
#include "amp.h"

#include <tactus/playback.h>

int main(void)
{
    tac_graph *g = amp_graph();
    tac_playback playback = TAC_INIT(tac_playback);
    tac_graph_playback(g, &playback);
    tac_context *ctx = tac_compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true), NULL);
    bool good = ctx && playback.sample_rate == 44100;
    tac_context_free(ctx);
    tac_graph_free(g);
    return good ? 0 : 1;
}
