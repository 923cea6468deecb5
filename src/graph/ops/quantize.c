/* Between floats and codes of 8 bits. */
#include "graph/ops/operators.h"

#include <math.h>

enum { X, SCALE, ZERO };

void tac_infer_quantize(tac_graph *g, tac_node *node)
{
    bool encodes = node->op == TAC_OP_QUANTIZE;
    tac_value x = tac_input_of(g, node, X), scale = tac_input_of(g, node, SCALE),
              zero = tac_input_of(g, node, ZERO);
    tac_check_same_type(x, encodes ? scale : zero);
    tac_check_type(scale, TAC_FLOATS);
    tac_check_type(zero, TAC_BYTES);
    node->dtype = tac_dtype_of(encodes ? zero : scale);
    tac_broadcast_operands(g, node);
}

void tac_evaluate_quantize(tac_evaluation *e)
{
    tac_tensor views[3];
    for (int i = 0; i < 3; i++)
        views[i] = tac_broadcast_tensor(&e->in[i], &e->out.shape);
    int64_t index[TAC_MAX_RANK] = {0}, next = 0;
    do {
        double in[3];
        for (int i = 0; i < 3; i++)
            in[i] = tac_load_real(&views[i], tac_offset_of(&views[i], index));
        tac_store_real(&e->out, next++,
                       e->node->op == TAC_OP_QUANTIZE
                           ? nearbyint((double)(float)(in[X] / in[SCALE])) + in[ZERO]
                           : (in[X] - in[ZERO]) * in[SCALE]);
    } while (tac_next_index(&e->out.shape, index));
}
