/* A callback that breaks the contract, to show that -Wfunction-effects is on. */
#include <tactus/tactus.h>

void callback(tac_context *ctx, const tac_shape *shape) TAC_RT;

void callback(tac_context *ctx, const tac_shape *shape) TAC_RT
{
    tac_reserve(ctx, shape, 1, NULL);
}
