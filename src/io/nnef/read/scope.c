/* The values that names have, frame by frame. */
#include "io/nnef/read/reader.h"

const nnef_value *tac_nnef_lookup(const nnef_reader *r, const nnef_symbol *name)
{
    const nnef_binding *binding = name->binding;
    return binding && binding->frame == r->frame ? &binding->value : NULL;
}

void tac_nnef_shadow(nnef_reader *r, nnef_place place, nnef_symbol *name, nnef_value value)
{
    if (!tac_nnef_count_terms(r->doc, place, 1))
        return;
    nnef_binding *binding = tac_nnef_allocate(r->doc, 1, sizeof *binding);
    if (!binding)
        return;
    *binding = (nnef_binding){value, name, r->frame, name->binding, r->latest};
    r->latest = name->binding = binding;
}

void tac_nnef_bind(nnef_reader *r, nnef_place place, nnef_symbol *name, nnef_value value)
{
    if (tac_nnef_lookup(r, name))
        nnef_error(r->doc, place, "%s already has a value, and a name is assigned only once",
                   name->text);
    tac_nnef_shadow(r, place, name, value);
}

void tac_nnef_unbind(nnef_reader *r, const nnef_binding *mark)
{
    for (; r->latest != mark; r->latest = r->latest->earlier)
        r->latest->name->binding = r->latest->hidden;
}
