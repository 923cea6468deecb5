/* The lowerings that the operator table names, and that of an alias which is copied. */
#ifndef TAC_OPT_LOWER_LOWERINGS_H
#define TAC_OPT_LOWER_LOWERINGS_H

#include "opt/lower/steps.h"

typedef void tac_lower_fn(tac_compiler *c, const tac_group *group);

#define tac_lower_kernel(name)                                                                     \
    tac_lower_by_kernel;                                                                           \
    extern const tac_kernel tac_kernel_##name
#define TAC_DECLARE_LOWERING(ID, name, least, most, types, traits, infer, evaluate, attributes,    \
                             stream, lower)                                                        \
    tac_lower_fn tac_lower_##lower;
TAC_OPERATORS(TAC_DECLARE_LOWERING)
#undef TAC_DECLARE_LOWERING
#undef tac_lower_kernel

tac_lower_fn tac_lower_copied_alias;

#endif
