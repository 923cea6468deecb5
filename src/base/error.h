/* Filling in errors and calling the caller's logger. */
#ifndef TAC_BASE_ERROR_H
#define TAC_BASE_ERROR_H

#include <stdarg.h>
#include <tactus/types.h>

#if defined(__MINGW32__) && !defined(__clang__)
#define TAC_PRINTF(at, first) __attribute__((format(gnu_printf, at, first)))
#elif defined(__GNUC__)
#define TAC_PRINTF(at, first) __attribute__((format(printf, at, first)))
#else
#define TAC_PRINTF(at, first)
#endif

/* Both return `status`, and take a NULL `error`. */
tac_status tac_error_set(tac_error *error, tac_status status, const char *format, ...)
    TAC_PRINTF(3, 4);
tac_status tac_error_vset(tac_error *error, tac_status status, const char *format, va_list values)
    TAC_PRINTF(3, 0);
void tac_error_clear(tac_error *error);

/* TAC_ERR_LIMIT, for a size from data that is past its bound. `name` may be NULL. */
tac_status tac_explain_excess(tac_error *error, const char *name, int64_t count, int64_t bound);

void tac_logf(const tac_logger *logger, tac_log_level level, const char *format, ...)
    TAC_PRINTF(3, 4);

#endif
