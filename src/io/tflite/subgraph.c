/* Walks a subgraph's operators: once to see that tactus has them all, and then to build them. */
#include "io/tflite/ops/call.h"

#include "base/numbers.h"

#include <stdio.h>

/* Custom operators of a name differ from version to version. */
static const char *custom_name(tfl_reader *r, fb_table table)
{
    const char *name = tac_tfl_string(r, fb_string(table, CODE_CUSTOM_NAME));
    int version = (int)tac_fb_integer(table, CODE_VERSION, 4, 1);
    char text[2 * TFL_LABEL_BYTES];
    int length = version > 1
                     ? snprintf(text, sizeof text, "%.64s (custom, version %d)", name, version)
                     : snprintf(text, sizeof text, "%.64s (custom)", name);
    return tac_tfl_string(r, (tac_bytes){(const unsigned char *)text, (size_t)length});
}

/* On NULL, the load has failed. */
static tfl_code *code_of(tfl_reader *r, fb_table operator)
{
    size_t index = (uint32_t)fb_int(operator, OPERATOR_CODE);
    r->file.damaged |= index >= r->code_count;
    if (!tac_tfl_count_work(r, TFL_OPERATOR_WORK))
        return NULL;
    tfl_code *code = &r->codes[index];
    if (code->name)
        return code;

    /* Codes outgrew their first field, which then holds 127. */
    fb_table table = tac_fb_table_item(fb_list(r->model, MODEL_OPERATOR_CODES), index);
    int number = (int)tac_max64(fb_byte(table, CODE_OLD_BUILTIN), fb_int(table, CODE_BUILTIN));
    if (number == TFL_CUSTOM_OPERATOR) {
        code->name = custom_name(r, table);
    } else {
        code->builtin = tac_tfl_builtin(number);
        code->name = code->builtin ? code->builtin->name : "a newer built-in operator";
    }
    code->operator = tac_tfl_find_operator(code->name);
    return code;
}

tfl_call tac_tfl_open_call(tfl_reader *r, tfl_subgraph *subgraph, size_t index)
{
    fb_table table = tac_fb_table_item(subgraph->operators, index);
    int tag_field =
        fb_byte(table, OPERATOR_OPTIONS_TAG) ? OPERATOR_OPTIONS_TAG : OPERATOR_SECOND_OPTIONS_TAG;
    int tag = fb_byte(table, tag_field);
    tfl_call c = {.reader = r,
                  .g = r->graph,
                  .subgraph = subgraph,
                  .code = code_of(r, table),
                  .table = table,
                  .options =
                      tag ? tac_fb_table(table, tag_field + 1) : (fb_table){.buffer = &r->file},
                  .options_tag = tag_field == OPERATOR_OPTIONS_TAG ? tag : TFL_SECOND_OPTIONS + tag,
                  .inputs = fb_list(table, OPERATOR_INPUTS),
                  .outputs = fb_list(table, OPERATOR_OUTPUTS)};
    uint64_t operands = (uint64_t)c.inputs.count + c.outputs.count;
    tac_tfl_count_work(r, operands * TFL_OPERAND_WORK + (uint64_t)c.options.field_count);
    if (c.outputs.count > 0)
        tac_tfl_label(tac_tfl_output_tensor(&c, 0), c.label);
    return c;
}

static bool enter(tfl_reader *r, tfl_subgraph *subgraph)
{
    if (subgraph->is_running)
        tac_tfl_fail(r, TAC_ERR_UNSUPPORTED, "one of its subgraphs calls itself");
    if (r->depth == TFL_MAX_DEPTH)
        tac_tfl_fail(r, TAC_ERR_LIMIT, "its subgraphs nest more than %d deep", TFL_MAX_DEPTH);
    uint64_t ports = (uint64_t)subgraph->inputs.count + subgraph->outputs.count;
    if (!tac_tfl_count_work(r, TFL_OPERATOR_WORK + ports * TFL_OPERAND_WORK))
        return false;
    subgraph->is_running = true;
    r->depth++;
    return true;
}

static void leave(tfl_reader *r, tfl_subgraph *subgraph)
{
    subgraph->is_running = false;
    r->depth--;
}

typedef struct missing_list {
    char text[900];
    size_t length;
    tac_names names;
} missing_list;

/* Names in these files are long, so a list that gave places too would soon be cut short. */
static void note_missing(tfl_reader *r, missing_list *list, const char *name, const char *kind)
{
    if (list->length >= sizeof list->text || tac_names_get(&list->names, name))
        return;
    if (!tac_names_set(&list->names, &r->loader->scratch, name, list))
        tac_tfl_fail(r, TAC_ERR_MEMORY, "out of memory");
    list->length += (size_t)snprintf(list->text + list->length, sizeof list->text - list->length,
                                     "%s%s%s", list->length ? ", " : "", name, kind);
}

static void check_types(tfl_reader *r, tfl_subgraph *subgraph, fb_vector tensors,
                        missing_list *list)
{
    for (size_t i = 0; i < tensors.count && tfl_ok(r); i++) {
        const tfl_tensor *tensor = tac_tfl_tensor(r, subgraph, tac_fb_item(tensors, i));
        tfl_kind kind = tensor->type->kind;
        if (kind == TFL_UNREAD || kind == TFL_PACKED)
            note_missing(r, list, tensor->type->name,
                         kind == TFL_PACKED ? " tensors other than constants" : " tensors");
    }
}

static void find_missing(tfl_reader *r, tfl_subgraph *subgraph, missing_list *list)
{
    if (!subgraph || subgraph->is_checked || !enter(r, subgraph))
        return;
    check_types(r, subgraph, subgraph->inputs, list);
    for (size_t i = 0; i < subgraph->operators.count; i++) {
        tfl_call c = tac_tfl_open_call(r, subgraph, i);
        if (!tfl_ok(r))
            break;
        if (!c.code->operator)
            note_missing(r, list, c.code->name, "");
        if (!tfl_is(&c, "DENSIFY"))
            check_types(r, subgraph, c.outputs, list);

        bool was_initialising = r->is_initialising;
        r->assigns |= tfl_is(&c, "ASSIGN_VARIABLE") && !was_initialising;
        r->is_initialising |= tfl_is(&c, "CALL_ONCE");
        unsigned callees = c.code->operator ? c.code->operator->subgraph_fields : 0;
        for (int field = 0; callees >> field; field++)
            if (callees >> field & 1)
                find_missing(r, tac_tfl_subgraph(r, fb_int(c.options, field)), list);
        r->is_initialising = was_initialising;
    }
    subgraph->is_checked = !r->is_initialising;
    leave(r, subgraph);
}

void tac_tfl_check_support(tfl_reader *r, tfl_subgraph *subgraph)
{
    missing_list list = {0};
    find_missing(r, subgraph, &list);
    if (list.length > 0)
        tac_tfl_fail(r, TAC_ERR_UNSUPPORTED, "tactus cannot run what it uses: %s%s", list.text,
                     list.length < sizeof list.text ? "" : "... and more");
}

/* A newer schema may add an option that changes the result. */
static void check_options(tfl_call *c)
{
    const tfl_builtin *builtin = c->code->builtin;
    int known = builtin && builtin->options_tag == c->options_tag ? builtin->option_count : 0;
    for (int field = known; field < c->options.field_count; field++)
        if (tac_fb_has(c->options, field))
            tac_tfl_refuse(c, TAC_ERR_UNSUPPORTED, "it has an option that tactus does not know");
}

static void build(tfl_call *c)
{
    const tfl_operator *operator = c->code->operator;
    check_options(c);
    tac_graph_set_label(c->g, *c->label ? c->label : NULL);
    tac_value result = operator->build(c);
    if (result.graph)
        tac_tfl_set_output(c, 0, result);
    if (operator->by_parts && c->has_complex_input) {
        c->on_imaginary_part = true;
        result = operator->build(c);
        if (result.graph)
            tac_tfl_set_output(c, 0, result);
    }
    for (size_t i = c->inputs_read; i < c->inputs.count; i++)
        if (tac_tfl_has_input(c, i))
            tac_tfl_refuse(c, TAC_ERR_UNSUPPORTED, "it has more inputs than tactus knows of");
}

void tac_tfl_run(tfl_reader *r, tfl_subgraph *subgraph, const tfl_value *inputs, size_t input_count,
                 tfl_value *outputs, size_t output_count)
{
    if (subgraph &&
        (input_count != subgraph->inputs.count || output_count != subgraph->outputs.count))
        tac_tfl_fail(r, TAC_ERR_FORMAT, "a subgraph does not match the operator that calls it");
    if (!subgraph || !enter(r, subgraph))
        return;
    subgraph->run++;
    for (size_t i = 0; i < input_count; i++)
        tac_tfl_write(r, subgraph, tac_tfl_tensor(r, subgraph, tac_fb_item(subgraph->inputs, i)),
                      inputs[i]);
    for (size_t i = 0; i < subgraph->operators.count; i++) {
        tfl_call c = tac_tfl_open_call(r, subgraph, i);
        if (!tfl_ok(r))
            break;
        build(&c);
    }
    for (size_t i = 0; i < output_count && tfl_ok(r); i++)
        outputs[i] = tac_tfl_read(r, subgraph,
                                  tac_tfl_tensor(r, subgraph, tac_fb_item(subgraph->outputs, i)));
    leave(r, subgraph);
}
