/* The words that a mistake is told in. */
#ifndef TAC_GRAPH_CORE_MESSAGES_H
#define TAC_GRAPH_CORE_MESSAGES_H

#include "graph/core/graph.h"

/* tac_fail, with "conv (node 7): " in front. Say what was given, the rule, and the cure. */
tac_value tac_refuse(tac_graph *g, tac_status status, const char *format, ...) TAC_PRINTF(3, 4);

/* The message that tac_refuse would record, for a check to report later. */
const char *tac_check_message(tac_graph *g, const char *format, ...) TAC_PRINTF(2, 3);

/* Text for messages. It lasts as long as the graph, so make it only on the way to a refusal. */
const char *tac_show(tac_value value);                     /* "level" is f32[512] */
const char *tac_show_name(tac_value value);                /* "level", or node 7 */
const char *tac_show_dim(tac_graph *g, tac_dim dim);       /* n - 2 */
const char *tac_show_shape(tac_graph *g, tac_shape shape); /* [1, n - 2] */

#endif
