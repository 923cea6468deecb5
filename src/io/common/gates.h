/* Reads a recurrent node's activations, for the writers. */
#ifndef TAC_IO_COMMON_GATES_H
#define TAC_IO_COMMON_GATES_H

#include "base/recurrent.h"

#include <tactus/inspect.h>

static inline tac_gate_activation tac_node_activation(const tac_graph *g, uint32_t id, int place)
{
    static const char *const alphas[] = {"first_alpha", "second_alpha", "third_alpha"};
    static const char *const betas[] = {"first_beta", "second_beta", "third_beta"};
    return (tac_gate_activation){(tac_gate_function)tac_node_dims(g, id, "functions").dims[place],
                                 tac_node_number(g, id, alphas[place]),
                                 tac_node_number(g, id, betas[place])};
}

#endif
