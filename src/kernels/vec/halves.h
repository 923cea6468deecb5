/* f16 for the sets that have no instruction for it, over their vec_widen and vec_select. */

/* tac_half_to_float, without its branches. */
TAC_INLINE vec vec_load_f16(const uint16_t *p)
{
    ivec half = vec_widen(p, TAC_U16), magnitude = half & 0x7fff;
    ivec rebias = (127 - 15) + ((magnitude >= 0x7c00) & (127 - 15));
    vec small = __builtin_convertvector(magnitude, vec) * 0x1p-24F;
    vec value = vec_select(magnitude < 0x400, small, (vec)((magnitude << 13) + (rebias << 23)));
    return (vec)((ivec)value | ((half > 0x7fff) & INT32_MIN));
}

/* tac_float_to_half, likewise. As a signed number, each result fits 16 bits. */
TAC_INLINE ivec vec_to_halves(vec v)
{
    ivec magnitude = (ivec)v & INT32_MAX;
    ivec normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    ivec small = (ivec)((vec)magnitude + 0.5F) & 0x7ff;
    ivec huge = 0x7c00 | ((magnitude > 0x7f800000) & 0x200);
    vec finite = vec_select(magnitude < (127 - 14) << 23, (vec)small, (vec)normal);
    ivec half = (ivec)vec_select(magnitude < (127 + 16) << 23, finite, (vec)huge);
    return half | ((ivec)v >> 16 & ~0x7fff);
}
