/* How tac_call carries what a graph states about its playback from one graph to another. */
#ifndef TAC_GRAPH_CALL_PLAYBACK_H
#define TAC_GRAPH_CALL_PLAYBACK_H

#include <tactus/tactus.h>

/* After a call of `callee` has been built into `g`. */
void tac_inherit_playback(tac_graph *g, const tac_graph *callee, const tac_value *inputs,
                          const tac_value *outputs);

#endif
