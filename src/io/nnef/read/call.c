/* Calls: finds the operation, matches arguments to its parameters, and builds or expands it. */
#include "io/nnef/read/ops/operations.h"
#include "io/nnef/syntax/parse.h"

/* Calls were written against the file's own declaration of a standard operation. */
static void adopt_defaults(nnef_reader *r, nnef_place place, nnef_fragment *standard,
                           const nnef_fragment *declared)
{
    for (const nnef_parameter *given = declared->parameters; given; given = given->next) {
        if (!given->default_value)
            continue;
        nnef_parameter *known = standard->parameters;
        while (known && known->name != given->name)
            known = known->next;
        if (known)
            known->default_value = given->default_value;
        else
            tac_nnef_fail(r->doc, place, TAC_ERR_UNSUPPORTED,
                          "%s is declared with %s, which the standard operation lacks. Give its "
                          "fragment a body",
                          declared->name->text, given->name->text);
    }
    standard->default_generic = declared->default_generic;
}

/* Files may repeat the standard's declarations, with no body; a body of their own wins. */
static const nnef_fragment *find_fragment(nnef_reader *r, nnef_place place, nnef_symbol *name)
{
    if (name->fragment && (name->fragment->body || name->fragment->standard))
        return name->fragment;

    const nnef_operation *operation = tac_nnef_find_standard(name);
    if (!operation && name->fragment)
        tac_nnef_fail(r->doc, place, TAC_ERR_UNSUPPORTED,
                      "%s is a custom operation. Give its fragment a body", name->text);
    else if (!operation)
        nnef_error(r->doc, place, "%s is neither a standard operation nor a fragment of this file",
                   name->text);
    else if (!operation->build)
        tac_nnef_fail(r->doc, place, TAC_ERR_UNSUPPORTED,
                      "tactus does not support the operation %s", name->text);

    nnef_fragment *fragment = tac_nnef_allocate(r->doc, 1, sizeof *fragment);
    if (!fragment || !operation)
        return NULL;
    *fragment = (nnef_fragment){.name = name, .standard = operation};
    tac_nnef_parse_signature(r->doc, operation->parameters, fragment);
    if (name->fragment)
        adopt_defaults(r, place, fragment, name->fragment);
    name->fragment = fragment;
    return fragment;
}

static bool begin_call(nnef_reader *r, nnef_place place, nnef_symbol *name, nnef_call *call)
{
    *call = (nnef_call){.reader = r, .place = place, .fragment = find_fragment(r, place, name)};
    nnef_value list;
    if (call->fragment)
        call->arguments =
            tac_nnef_new_list(r, place, NNEF_TUPLE, call->fragment->parameter_count, &list);
    return call->arguments != NULL;
}

static void place_argument(nnef_call *call, const nnef_term *argument, size_t position)
{
    nnef_reader *r = call->reader;
    const char *callee = call->fragment->name->text;
    const nnef_parameter *parameter = call->fragment->parameters;
    size_t at = 0;
    while (parameter && (argument->label ? parameter->name != argument->label : at < position)) {
        parameter = parameter->next;
        at++;
    }

    if (!parameter && argument->label)
        nnef_error(r->doc, argument->place, "%s has no parameter %s", callee,
                   argument->label->text);
    else if (!parameter)
        nnef_error(r->doc, argument->place, "%s takes at most %zu arguments", callee, at);
    else if (call->arguments[at].kind != NNEF_NONE)
        nnef_error(r->doc, argument->place, "%s is given %s twice", callee, parameter->name->text);
    else
        call->arguments[at] = tac_nnef_evaluate(r, argument);
}

static void report_wrong_type(const nnef_call *call, const nnef_parameter *parameter,
                              nnef_value given)
{
    const nnef_type *type = parameter->type;
    while (type->kind == NNEF_ARRAY)
        type = type->items;
    nnef_kind base = type->kind == NNEF_TENSOR ? type->element : type->kind;
    if (base == NNEF_GENERIC && call->generic != NNEF_NONE)
        base = call->generic;
    bool tensor = type->kind == NNEF_TENSOR;
    nnef_error(call->reader->doc, call->place,
               "%s needs %s to be of type %s%s%s%s, which the %s given is not",
               call->fragment->name->text, parameter->name->text, tensor ? "tensor<" : "",
               base == NNEF_NONE ? "" : nnef_kind_name(base), tensor ? ">" : "",
               type == parameter->type ? "" : "[]", tac_nnef_type_name(given));
}

static bool check_arguments(nnef_call *call)
{
    nnef_reader *r = call->reader;
    nnef_value *argument = call->arguments;
    for (const nnef_parameter *p = call->fragment->parameters; p && nnef_ok(r->doc); p = p->next) {
        nnef_value given = *argument;
        if (given.kind == NNEF_NONE && p->default_value)
            given = *argument = tac_nnef_evaluate(r, p->default_value);
        if (given.kind == NNEF_NONE)
            nnef_error(r->doc, call->place, "%s needs the argument %s", call->fragment->name->text,
                       p->name->text);
        else if (!tac_nnef_coerce(r, call->place, p->type, &call->generic, argument))
            report_wrong_type(call, p, given);
        argument++;
    }
    if (call->generic == NNEF_NONE)
        call->generic = call->fragment->default_generic;
    return nnef_ok(r->doc);
}

bool tac_nnef_prepare_call(nnef_reader *r, const nnef_term *term, nnef_value first, nnef_call *call)
{
    if (!begin_call(r, term->place, term->symbol, call))
        return false;
    call->generic = term->generic == NNEF_GENERIC ? r->generic : term->generic;
    call->arguments[0] = first;
    size_t position = first.kind != NNEF_NONE;
    bool named = false;
    for (const nnef_term *argument = term->operands; argument && nnef_ok(r->doc);
         argument = argument->next) {
        if (named && !argument->label)
            nnef_error(r->doc, argument->place,
                       "this argument needs a name, as it follows a named one");
        named = argument->label != NULL;
        place_argument(call, argument, position++);
    }
    return check_arguments(call);
}

static nnef_value collect_results(nnef_call *call)
{
    nnef_reader *r = call->reader;
    const nnef_fragment *fragment = call->fragment;
    nnef_value results;
    nnef_value *item =
        tac_nnef_new_list(r, call->place, NNEF_TUPLE, fragment->result_count, &results);
    for (const nnef_parameter *p = fragment->results; p && nnef_ok(r->doc); p = p->next, item++) {
        const nnef_value *value = tac_nnef_lookup(r, p->name);
        *item = value ? *value : NNEF_NOTHING;
        if (!value)
            nnef_error(r->doc, fragment->body->place, "%s never assigns its result %s",
                       fragment->name->text, p->name->text);
        else if (!tac_nnef_coerce(r, call->place, p->type, &call->generic, item))
            report_wrong_type(call, p, *value);
    }
    return results.count == 1 ? results.items[0] : results;
}

static nnef_value expand(nnef_call *call)
{
    nnef_reader *r = call->reader;
    const nnef_binding *mark = r->latest;
    nnef_kind callers_generic = r->generic;
    r->generic = call->generic;
    r->frame++;

    const nnef_value *argument = call->arguments;
    for (const nnef_parameter *p = call->fragment->parameters; p; p = p->next)
        tac_nnef_bind(r, call->fragment->body->place, p->name, *argument++);
    for (const nnef_term *s = call->fragment->body->operands; s && nnef_ok(r->doc); s = s->next)
        tac_nnef_execute(r, s);
    nnef_value results = collect_results(call);

    tac_nnef_unbind(r, mark);
    r->frame--;
    r->generic = callers_generic;
    return results;
}

static nnef_value perform(nnef_call *call)
{
    if (call->fragment->body)
        return expand(call);
    /* An operation's nodes outweigh a term, so a runaway expansion must stop sooner. */
    if (!tac_nnef_count_terms(call->reader->doc, call->place, NNEF_OPERATION_TERMS))
        return NNEF_NOTHING;
    tac_value result = call->fragment->standard->build(call);
    return call->results.kind == NNEF_NONE ? nnef_tensor(result) : call->results;
}

nnef_value tac_nnef_call(nnef_reader *r, const nnef_term *term)
{
    nnef_call call;
    if (!tac_nnef_prepare_call(r, term, NNEF_NOTHING, &call))
        return NNEF_NOTHING;
    nnef_value result = perform(&call);
    if (call.fragment->standard && term->generic != NNEF_NONE && result.kind == NNEF_TENSOR &&
        tac_dtype_of(result.tensor) != tac_nnef_dtype(r, call.generic))
        tac_nnef_refuse(&call, "it gives a %s, whatever stands in its angle brackets",
                        tac_nnef_type_name(result));
    return result;
}

nnef_value tac_nnef_call_operator(nnef_reader *r, nnef_place place, const char *name, nnef_value a,
                                  nnef_value b)
{
    nnef_call call;
    nnef_symbol *symbol = tac_nnef_symbol(r->doc, name, strlen(name));
    if (!symbol || !begin_call(r, place, symbol, &call))
        return NNEF_NOTHING;
    call.arguments[0] = a;
    if (call.fragment->parameter_count > 1)
        call.arguments[1] = b;
    return check_arguments(&call) ? perform(&call) : NNEF_NOTHING;
}
