/* MIL's constants, state, branches and loops. A loop unrolls for as long as its condition is known.
 */
#include "io/coreml/ops/operations.h"

static tac_value constant(mil_call *call)
{
    const mil_value *value = tac_mil_argument(call, "val");
    if (!value)
        return tac_mil_refuse(call, TAC_ERR_FORMAT, "it has no value");
    call->outputs[0] = *value;
    return (tac_value){0};
}

static tac_value read_state(mil_call *call)
{
    return tac_mil_tensor(call, "input");
}

static tac_value write_state(mil_call *call)
{
    mil_value *state = tac_mil_argument(call, "input");
    if (!state || !state->state.graph)
        return tac_mil_refuse(call, TAC_ERR_FORMAT, "its input is not a state");
    if (call->reader->loader->side)
        return tac_mil_refuse(call, TAC_ERR_UNSUPPORTED,
                              "it stands in a branch or loop that is decided at run time");
    state->tensor = tac_mil_tensor(call, "data");
    return (tac_value){0};
}

/* A tensor cannot hold the label, so only the probabilities remain. */
static tac_value classify(mil_call *call)
{
    if (call->output_count != 2)
        return tac_mil_refuse(call, TAC_ERR_FORMAT, "it needs two outputs");
    tac_mil_skip(call, "classes");
    call->outputs[0].text = "";
    call->outputs[1].tensor = tac_mil_tensor(call, "probabilities");
    return (tac_value){0};
}

static bool find_blocks(const mil_call *call, tac_bytes blocks[2])
{
    size_t count = 0;
    for (tac_pb_field f = mil_fields(call->reader, call->message);
         mil_next(call->reader, &f, OPERATION_BLOCKS); count++)
        blocks[count % 2] = f.bytes;
    if (count != 2)
        tac_mil_refuse(call, TAC_ERR_FORMAT, "it has %zu blocks, and needs two", count);
    return count == 2;
}

/* Runs it on `arguments`, and puts what it gives in `results`, which may be the same array. */
static void run_inner_block(const mil_call *call, tac_bytes block, const tac_value *arguments,
                            size_t argument_count, tac_value *results, size_t result_count)
{
    mil_reader *r = call->reader;
    if (tac_pb_count(block, BLOCK_INPUTS, &r->damaged) != argument_count ||
        tac_pb_count(block, BLOCK_OUTPUTS, &r->damaged) != result_count)
        tac_mil_refuse(call, TAC_ERR_FORMAT, "a block has the wrong number of inputs or outputs");
    tac_pb_field f = mil_fields(r, block);
    for (size_t i = 0; i < argument_count && mil_next(r, &f, BLOCK_INPUTS); i++)
        tac_mil_define(r, f.bytes, (mil_value){.tensor = arguments[i]});
    tac_mil_run_block(r, block);
    f = mil_fields(r, block);
    for (size_t i = 0; i < result_count && mil_next(r, &f, BLOCK_OUTPUTS); i++) {
        const mil_value *value = tac_mil_lookup(r, tac_mil_string(r, f.bytes));
        if (value && value->tensor.graph)
            results[i] = value->tensor;
        else
            tac_mil_refuse(call, TAC_ERR_UNSUPPORTED,
                           "a block gives something other than a tensor");
    }
}

static bool known_truth(tac_value condition, bool *truth)
{
    tac_tensor known;
    if (!tac_known_data(tac_cast(tac_reshape(condition, TAC_SCALAR), TAC_BOOL), &known))
        return false;
    *truth = *(const uint8_t *)known.data != 0;
    return true;
}

static void build_side(void *user, bool is_true, const tac_side *side, tac_value *results)
{
    (void)side; /* Names are looked up through the loader's. */
    const mil_call *call = user;
    tac_bytes blocks[2];
    if (find_blocks(call, blocks))
        run_inner_block(call, blocks[!is_true], NULL, 0, results, call->output_count);
}

static tac_value cond(mil_call *call)
{
    tac_loader *loader = call->reader->loader;
    tac_value condition = tac_mil_tensor(call, "pred");
    tac_value *results = tac_loader_take(loader, call->output_count + 1, sizeof *results);
    if (results)
        tac_loader_if(loader, call->message.data, condition, build_side, call, results,
                      call->output_count);
    for (size_t i = 0; results && i < call->output_count; i++)
        tac_mil_set_output(call, i, results[i]);
    return (tac_value){0};
}

/* Keeps a counter from becoming a chain of every step so far. */
static tac_value fold_counter(tac_value variable)
{
    tac_tensor known;
    bool counter = mil_rank(variable) <= 1 && tac_dtype_of(variable) == TAC_I32;
    return counter && tac_known_data(variable, &known) ? tac_constant(variable.graph, known)
                                                       : variable;
}

static void loop_while(const mil_call *call, const tac_bytes blocks[2], tac_value condition,
                       tac_value *variables, size_t count)
{
    tac_loader *loader = call->reader->loader;
    tac_value *next = tac_loader_take(loader, count, sizeof *next);
    if (!next || tac_loader_freeze(loader, condition))
        return;
    tac_while w;
    tac_while_begin(loader, &w, condition, (tac_value){0});
    for (size_t i = 0; i < count; i++) {
        variables[i] = tac_loop_carry(w.loop, variables[i]);
        next[i] = tac_side_input(&w.body, variables[i]);
    }
    run_inner_block(call, blocks[1], next, count, next, count);
    run_inner_block(call, blocks[0], next, count, &condition, 1);
    for (size_t i = 0; i < count; i++)
        tac_while_update(loader, &w, variables[i], next[i]);
    tac_while_end(loader, &w, condition);
    for (size_t i = 0; i < count; i++)
        variables[i] = tac_loop_last(w.loop, variables[i]);
}

static tac_value while_loop(mil_call *call)
{
    size_t count;
    tac_value *variables = tac_mil_tensors(call, "loop_vars", &count);
    tac_bytes blocks[2];
    if (!variables || !find_blocks(call, blocks))
        return (tac_value){0};

    bool again = count != 2 || !tac_mil_read_gru_loop(call->reader, blocks, variables);
    while (again && mil_ok(call->reader)) {
        tac_value condition = {0};
        run_inner_block(call, blocks[0], variables, count, &condition, 1);
        if (!known_truth(condition, &again)) {
            loop_while(call, blocks, condition, variables, count);
            break;
        }
        if (again)
            run_inner_block(call, blocks[1], variables, count, variables, count);
        for (size_t i = 0; i < count; i++)
            variables[i] = fold_counter(variables[i]);
    }
    for (size_t i = 0; i < count; i++)
        tac_mil_set_output(call, i, variables[i]);
    return (tac_value){0};
}

const mil_operation tac_mil_control_operations[] = {
    {"const", .build = constant},
    {"read_state", .build = read_state},
    {"write_state", .build = write_state},
    {"classify", .build = classify},
    {"cond", .build = cond},
    {"while_loop", .build = while_loop},
    {.type = NULL},
};
