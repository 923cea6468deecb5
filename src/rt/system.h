/* All that the core asks of the operating system. */
#ifndef TAC_RT_SYSTEM_H
#define TAC_RT_SYSTEM_H

#include "base/memory.h"

/* Brings in every page of the code and tables that a run can reach: tactus's own, and those of the
 * C and maths libraries. */
void tac_touch_code(void);

tac_status tac_lock_pool(const tac_pool *pool, tac_error *error);
void tac_unlock_pool(const tac_pool *pool);

double tac_now_ns(void);

#endif
