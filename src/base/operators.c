#include "base/operators.h"

#define SUMMARY(ID, name, least, most, types, traits, ...) [TAC_OP_##ID] = {traits, least},
const tac_op_summary tac_op_summaries[TAC_OP_COUNT] = {TAC_OPERATORS(SUMMARY)};
