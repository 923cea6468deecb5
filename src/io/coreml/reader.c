/* Reads a Core ML model: picks a function of its ML Program, and declares that one's ports. */
#include "io/coreml/reader.h"

#include "base/numbers.h"
#include "io/formats.h"

#include <stdio.h>

/* Sizes in the description are unsigned, with -1 for no bound. */
static tac_dim bound_of(uint64_t greatest)
{
    return greatest > 0 && greatest <= (uint64_t)TAC_MAX_ELEMENTS ? TAC_UPTO(greatest) : TAC_ANY;
}

static uint64_t size_on_axis(mil_reader *r, tac_bytes shape, int axis)
{
    for (tac_pb_field f = mil_fields(r, shape); mil_next(r, &f, LIST_ITEMS);)
        for (tac_pb_field size = tac_pb_items(&f, TAC_PB_VARINT); tac_pb_next_item(&size);)
            if (axis-- == 0)
                return size.number;
    return 0;
}

/* The program says only that a size is unknown. Its bound is in the model's description. */
static tac_dim flexible_size(mil_reader *r, tac_bytes feature, int axis)
{
    tac_bytes array = mil_bytes(r, mil_bytes(r, feature, FEATURE_TYPE), FEATURE_TYPE_ARRAY);
    tac_pb_field f = mil_fields(r, mil_bytes(r, array, ARRAY_SHAPE_RANGE));
    for (int i = 0; mil_next(r, &f, LIST_ITEMS); i++)
        if (i == axis)
            return bound_of(mil_field(r, f.bytes, SIZE_RANGE_UPPER).number);

    uint64_t greatest = 0;
    for (f = mil_fields(r, mil_bytes(r, array, ARRAY_ENUMERATED_SHAPES));
         mil_next(r, &f, LIST_ITEMS);) {
        uint64_t size = size_on_axis(r, f.bytes, axis);
        greatest = size > greatest ? size : greatest;
    }
    return bound_of(greatest);
}

typedef struct mil_function {
    tac_bytes message, block;
    tac_bytes description;
    uint32_t input_tag; /* Where the description lists the inputs. */
} mil_function;

static tac_value declare_input(mil_reader *r, const mil_function *function, const char *name,
                               mil_type type)
{
    tac_bytes feature =
        tac_mil_find_named(r, function->description, function->input_tag, name).bytes;
    tac_mil_count_work(r, function->description.count);
    char texts[TAC_MAX_RANK][96];
    const char *dim_names[TAC_MAX_RANK] = {NULL};
    for (int axis = 0; axis < type.shape.rank; axis++) {
        if (type.shape.dims[axis] != TAC_ANY)
            continue;
        type.shape.dims[axis] = flexible_size(r, feature, axis);
        if (snprintf(texts[axis], sizeof texts[axis], "%s_%d", name, axis) < (int)sizeof *texts)
            dim_names[axis] = texts[axis];
    }
    return tac_mil_widen(
        tac_loader_input(r->loader, name, type.element->dtype, type.shape, dim_names));
}

/* Core ML starts every state at zero. */
static tac_value declare_state(mil_reader *r, const char *name, mil_type type)
{
    bool fixed = type.shape.rank >= 0;
    for (int axis = 0; axis < type.shape.rank; axis++)
        fixed = fixed && type.shape.dims[axis] != TAC_ANY;
    if (!fixed)
        tac_mil_fail(r, TAC_ERR_UNSUPPORTED, "the state \"%s\" needs a fixed shape", name);
    const uint64_t zero_bits = 0;
    tac_value zero =
        tac_constant(r->graph, tac_tensor_wrap(&zero_bits, type.element->dtype, TAC_SCALAR));
    return tac_state(name, tac_broadcast(tac_mil_widen(zero), type.shape));
}

static void declare_inputs(mil_reader *r, const mil_function *function)
{
    for (tac_pb_field f = mil_fields(r, function->message); mil_next(r, &f, FUNCTION_INPUTS);) {
        const char *name = tac_mil_string(r, mil_bytes(r, f.bytes, NAMED_NAME));
        mil_type type = tac_mil_type(r, mil_bytes(r, f.bytes, NAMED_TYPE));
        mil_value value = {0};
        if (!type.element)
            tac_mil_fail(r, TAC_ERR_UNSUPPORTED, "the input \"%s\" is not a tensor of numbers",
                         name);
        else if (type.is_state)
            value.tensor = value.state = declare_state(r, name, type);
        else
            value.tensor = declare_input(r, function, name, type);
        tac_mil_define(r, f.bytes, value);
    }
}

static void declare_outputs(mil_reader *r, const mil_function *function)
{
    for (tac_pb_field f = mil_fields(r, function->block); mil_next(r, &f, BLOCK_OUTPUTS);) {
        const char *name = tac_mil_string(r, f.bytes);
        const mil_value *value = tac_mil_lookup(r, name);
        if (value && value->tensor.graph) /* A classifier's label is left out. */
            tac_output(name, value->is_f16 ? tac_cast(value->tensor, TAC_F16) : value->tensor);
    }
    for (tac_pb_field f = mil_fields(r, function->message); mil_next(r, &f, FUNCTION_INPUTS);) {
        const mil_value *value =
            tac_mil_lookup(r, tac_mil_string(r, mil_bytes(r, f.bytes, NAMED_NAME)));
        if (value && value->state.graph)
            tac_state_update(value->state, value->tensor);
    }
}

static void report_functions(mil_reader *r, tac_bytes program, const char *wanted)
{
    char names[512] = "none";
    size_t used = 0;
    for (tac_pb_field f = mil_fields(r, program);
         used < sizeof names && mil_next(r, &f, PROGRAM_FUNCTIONS);)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s\"%s\"", used ? ", " : "",
                                 tac_mil_string(r, mil_bytes(r, f.bytes, ENTRY_KEY)));
    tac_mil_fail(r, r->loader->options.function ? TAC_ERR_ARGUMENT : TAC_ERR_FORMAT,
                 "the program has no function \"%s\"; it has %s", wanted, names);
}

/* An opset may give an operation another meaning under the same name. */
static void check_opset(mil_reader *r, const char *opset)
{
    static const char *const known[] = {"CoreML5", "CoreML6", "CoreML7", "CoreML8", "CoreML9"};
    for (size_t i = 0; i < TAC_COUNT(known); i++)
        if (strcmp(opset, known[i]) == 0)
            return;
    tac_mil_fail(r, TAC_ERR_UNSUPPORTED,
                 "the opset is \"%.40s\", and tactus reads %s to %s. Convert the model again with "
                 "an earlier minimum_deployment_target",
                 opset, known[0], known[TAC_COUNT(known) - 1]);
}

static mil_function choose_function(mil_reader *r, tac_bytes description, tac_bytes program)
{
    const char *name = r->loader->options.function;
    if (!name)
        name = tac_mil_string(r, mil_bytes(r, description, DESCRIPTION_DEFAULT_FUNCTION));
    if (!*name)
        name = "main";
    tac_pb_field entry = tac_mil_find_named(r, program, PROGRAM_FUNCTIONS, name);
    if (!entry.tag)
        report_functions(r, program, name);

    mil_function function = {.message = mil_bytes(r, entry.bytes, ENTRY_VALUE),
                             .description = description,
                             .input_tag = DESCRIPTION_INPUT};
    tac_pb_field own = tac_mil_find_named(r, description, DESCRIPTION_FUNCTIONS, name);
    if (own.tag) {
        function.description = own.bytes;
        function.input_tag = FUNCTION_DESCRIPTION_INPUT;
    }
    const char *opset = tac_mil_string(r, mil_bytes(r, function.message, FUNCTION_OPSET));
    check_opset(r, opset);
    entry = tac_mil_find_named(r, function.message, FUNCTION_BLOCKS, opset);
    if (!entry.tag)
        tac_mil_fail(r, TAC_ERR_FORMAT, "the function \"%s\" has no body for its opset", name);
    function.block = mil_bytes(r, entry.bytes, ENTRY_VALUE);
    return function;
}

static void read_model(mil_reader *r, tac_bytes model)
{
    r->work_left = MIL_WORK_ALLOWANCE + (uint64_t)model.count * MIL_WORK_RATIO;
    tac_pb_field program = mil_field(r, model, MODEL_PROGRAM);
    if (!program.tag)
        tac_mil_fail(r, TAC_ERR_UNSUPPORTED,
                     "this Core ML model is not an ML Program. Convert its source again with "
                     "convert_to=\"mlprogram\"");
    mil_function function =
        choose_function(r, mil_bytes(r, model, MODEL_DESCRIPTION), program.bytes);
    tac_mil_check_support(r, function.block);
    declare_inputs(r, &function);
    tac_mil_run_block(r, function.block);
    tac_graph_set_label(r->graph, NULL);
    declare_outputs(r, &function);
    if (tac_graph_port_count(r->graph, TAC_PORT_OUTPUT) == 0)
        tac_mil_fail(r, TAC_ERR_FORMAT, "the function has no output that is a tensor");
}

tac_status tac_coreml_read(tac_loader *loader)
{
    mil_reader r = {.loader = loader, .graph = loader->model->graph};
    tac_bytes model;
    if (tac_mil_open_package(&r, &model))
        read_model(&r, model);
    if (r.damaged)
        tac_mil_fail(&r, TAC_ERR_FORMAT, "it is damaged");
    return tac_graph_error(r.graph, NULL);
}
