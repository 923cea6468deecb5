/* What every part of the reader needs: failing, counting work, and reading strings and maps. */
#include "io/coreml/reader.h"

void tac_mil_fail(mil_reader *r, tac_status status, const char *format, ...)
{
    tac_error error;
    va_list values;
    va_start(values, format);
    tac_error_vset(&error, status, format, values);
    va_end(values);
    if (r->damaged)
        tac_loader_fail(r->loader, TAC_ERR_FORMAT, "the Core ML model is damaged or cut short.");
    else
        tac_loader_fail(r->loader, status, "%s.", error.message);
}

const char *tac_mil_string(mil_reader *r, tac_bytes bytes)
{
    char *text = bytes.count ? tac_loader_take(r->loader, bytes.count + 1, 1) : NULL;
    return text ? memcpy(text, bytes.data, bytes.count) : "";
}

tac_pb_field tac_mil_find_named(mil_reader *r, tac_bytes message, uint32_t tag, const char *name)
{
    for (tac_pb_field f = mil_fields(r, message); mil_next(r, &f, tag);)
        if (mil_equals(mil_bytes(r, f.bytes, ENTRY_KEY), name))
            return f;
    return (tac_pb_field){0};
}

bool tac_mil_count_work(mil_reader *r, uint64_t work)
{
    if (work > r->work_left)
        tac_mil_fail(r, TAC_ERR_LIMIT,
                     "with its loops unrolled, the program comes to more than %d MiB plus %d times "
                     "the size of its files. Give it a shorter sequence",
                     MIL_WORK_ALLOWANCE >> 20, MIL_WORK_RATIO);
    else
        r->work_left -= work;
    return mil_ok(r);
}
