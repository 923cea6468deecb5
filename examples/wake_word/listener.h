/* One streaming graph from sound to the probability of a wake word. */
#ifndef EXAMPLES_LISTENER_H
#define EXAMPLES_LISTENER_H

#include <tactus/tactus.h>

enum { LISTENER_RATE = 16000, LISTENER_HOP = 160 };

/* `model` is one of microWakeWord's second version. The graph takes f32[1, frames], and gives
 * f32[1, steps]: a probability each time that the model has had its few hops of features. */
tac_graph *listener_graph(const tac_graph *model, tac_dim frames);

#endif
