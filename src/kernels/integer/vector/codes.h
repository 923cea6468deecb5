/* Making codes. */
#ifndef TAC_KERNELS_INTEGER_CODES_H
#define TAC_KERNELS_INTEGER_CODES_H

#include "kernels/integer/plan.h"
#include "kernels/vec/integer.h"

#define tac_look_up_codes TAC_ISA(tac_look_up_codes)

/* A tac_code_range in every lane, and what gives its codes their sign back. */
typedef struct tac_encoder {
    hvec zero;
    bvec least, greatest, flip;
} tac_encoder;

TAC_INLINE tac_encoder tac_encoder_of(tac_code_range range, uint8_t flip)
{
    return (tac_encoder){(int16_t)range.zero + (hvec){0}, bvec_splat(range.least),
                         bvec_splat(range.greatest), bvec_splat(flip)};
}

/* From four vectors of whole steps. */
TAC_INLINE bvec tac_encode(const tac_encoder *e, const ivec *four)
{
    return bvec_min(bvec_max(bvec_pack(four, e->zero), e->least), e->greatest) ^ e->flip;
}

/* `to` may be `from`. */
void tac_look_up_codes(char *to, const char *from, int64_t count, const uint8_t *table) TAC_RT;

#endif
