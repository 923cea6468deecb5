/* tactus knows a NaN, at compile time and at run time, whatever the flags of the project around it.
 */
#include <tactus/tactus.h>

int main(void)
{
    const union {
        uint32_t bits;
        float value;
    } nan = {0x7fc00000};
    tac_tensor x = tac_tensor_wrap(&nan.value, TAC_F32, TAC_SCALAR);

    tac_graph *g = tac_graph_new();
    tac_output("both", tac_and(tac_is_nan(tac_constant(g, x)),
                               tac_is_nan(tac_input(g, "x", TAC_F32, TAC_SCALAR))));
    tac_context *ctx = tac_compile(g, NULL, NULL);
    tac_graph_free(g);

    bool both = false;
    tac_execute(ctx, (tac_tensor[]){tac_tensor_wrap(&both, TAC_BOOL, TAC_SCALAR), x}, 2);
    tac_context_free(ctx);
    return !both;
}
