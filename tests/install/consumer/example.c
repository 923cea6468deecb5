/* The public API as a new user meets it, in pedantic C11 or C++17. */
#include <tactus/tactus.h>

#include <stdio.h>

int main(void)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(4096)));
    tac_value gain = tac_input(g, "gain", TAC_F32, TAC_SHAPE(1));
    tac_value steps = tac_input(g, "steps", TAC_F32, TAC_SHAPE(1));
    tac_value hot = tac_tanh(tac_mul(x, gain));
    tac_output("y", tac_div(tac_round(tac_mul(hot, steps)), steps));

    tac_error error;
    tac_context *ctx = tac_compile(g, NULL, &error);
    tac_graph_free(g);
    if (!ctx) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    float in[] = {0, 0.25F, -2}, out[] = {9, 9, 9}, gain_now = 2, steps_now = 4;
    size_t frames = 3;
    tac_tensor args[] = {
        tac_tensor_wrap(out, TAC_F32, TAC_SHAPE(frames)),
        tac_tensor_wrap(in, TAC_F32, TAC_SHAPE(frames)),
        tac_tensor_wrap(&gain_now, TAC_F32, TAC_SHAPE(1)),
        tac_tensor_wrap(&steps_now, TAC_F32, TAC_SHAPE(1)),
    };
    tac_status status = tac_execute(ctx, args, 4);
    tac_context_free(ctx);
    return status == TAC_OK && out[0] == 0 && out[1] == 0.5F && out[2] == -1 ? 0 : 1;
}
