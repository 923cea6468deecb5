#include "kernels/integer/plan.h"

/* The transformed weights are 3.6 times the size, so the image must be large enough to repay them.
 * Four times a sum must fit 32 bits. */
static bool suits_winograd(const tac_kernel *kernel, const tac_conv_problem *p)
{
    enum { FEWEST_INPUTS = 16, MOST_INPUTS = 912, FEWEST_CHANNELS = 16, SHORTEST = 10 };
    const tac_conv_window plain = {{1, 3, 3}, {1, 1, 1}, {1, 1, 1}};
    int64_t inputs = p->depth / 9;
    return kernel->variants[TAC_BY_WINOGRAD].name && p->kind == TAC_CONV_DENSE &&
           p->constant_weights && memcmp(&p->window, &plain, sizeof plain) == 0 &&
           inputs >= FEWEST_INPUTS && inputs <= MOST_INPUTS && inputs % 2 == 0 &&
           p->channels >= FEWEST_CHANNELS && p->height >= SHORTEST && p->length >= SHORTEST;
}

/* A centred weight is within 254 of zero, which two bytes hold, unless its zero point is the least
 * code. */
void tac_choose_integer_method(const tac_kernel *kernel, const tac_conv_problem *problem,
                               const tac_tensor *zeros, tac_integer_params *params)
{
    bool off_centre = !zeros, least = !zeros;
    for (int64_t i = 0; zeros && i < zeros->shape.dims[0]; i++) {
        int code = ((const uint8_t *)zeros->data)[i] ^ tac_sign_flip(zeros->dtype);
        off_centre |= code != 128;
        least |= code == 0;
    }
    params->winograd = suits_winograd(kernel, problem);
    params->asymmetric = off_centre && params->kind == TAC_CONV_DENSE && !params->winograd;
    params->parts = params->kind == TAC_CONV_DEPTHWISE ? 1 + off_centre + least : 1;
}
