#include "base/error.h"

#include <stdio.h>

tac_status tac_error_vset(tac_error *error, tac_status status, const char *format, va_list values)
{
    if (error) {
        /* Through a copy, so that the old message can be one of the values. */
        tac_error made = {.status = status};
        (void)vsnprintf(made.message, sizeof made.message, format, values);
        *error = made;
    }
    return status;
}

tac_status tac_error_set(tac_error *error, tac_status status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    tac_error_vset(error, status, format, values);
    va_end(values);
    return status;
}

void tac_error_clear(tac_error *error)
{
    if (error)
        *error = (tac_error){.status = TAC_OK};
}

void tac_logf(const tac_logger *logger, tac_log_level level, const char *format, ...)
{
    if (!logger->log)
        return;
    tac_error line;
    va_list values;
    va_start(values, format);
    tac_error_vset(&line, TAC_OK, format, values);
    va_end(values);
    logger->log(logger->user, level, line.message);
}

tac_status tac_explain_excess(tac_error *error, const char *name, int64_t count, int64_t bound)
{
    return tac_error_set(
        error, TAC_ERR_LIMIT,
        "a size that data decides, at \"%s\", is %lld, but its bound is %lld. Raise the "
        "graph's size limit.",
        name ? name : "measure", (long long)count, (long long)bound);
}
