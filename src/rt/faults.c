/* Notes a fault as numbers, and puts the last one into words. */
#include "rt/context.h"

static const tac_status statuses[] = {
    [TAC_FAULT_COUNT] = TAC_ERR_ARGUMENT,     [TAC_FAULT_NO_ARENA] = TAC_ERR_ARGUMENT,
    [TAC_FAULT_POINTER] = TAC_ERR_ARGUMENT,   [TAC_FAULT_STRIDES] = TAC_ERR_ARGUMENT,
    [TAC_FAULT_TYPE] = TAC_ERR_TYPE,          [TAC_FAULT_SHAPE] = TAC_ERR_SHAPE,
    [TAC_FAULT_ROOM] = TAC_ERR_SHAPE,         [TAC_FAULT_CHECK] = TAC_ERR_SHAPE,
    [TAC_FAULT_OVERLAP] = TAC_ERR_OVERLAP,    [TAC_FAULT_SCRATCH] = TAC_ERR_LIMIT,
    [TAC_FAULT_INDEX] = TAC_ERR_INDEX,        [TAC_FAULT_NOT_FINITE] = TAC_ERR_NOT_FINITE,
    [TAC_FAULT_UNDER_WAY] = TAC_ERR_ARGUMENT, [TAC_FAULT_NOT_PACKED] = TAC_ERR_ARGUMENT,
    [TAC_FAULT_EXCESS] = TAC_ERR_LIMIT,
};

tac_status tac_note_fault(tac_context *ctx, tac_fault_kind kind, size_t at) TAC_RT
{
    ctx->fault.kind = kind;
    ctx->fault.at = at;
    ctx->generation++;
    return ctx->fault.status = statuses[kind];
}

static tac_status explain_argument(const tac_context *ctx, tac_error *error)
{
    const tac_fault *fault = &ctx->fault;
    const tac_argument *argument = &ctx->program->arguments[fault->at];
    const char *role = fault->at < ctx->program->output_count ? "output" : "input";
    tac_dtype dtype = argument->view.dtype;
    char got[256], wanted[256];
    tac_describe(NULL, dtype, fault->got, got, sizeof got);
    tac_describe(NULL, dtype, fault->wanted, wanted, sizeof wanted);

    tac_error cause;
    switch (fault->kind) {
    case TAC_FAULT_POINTER:
        tac_error_set(&cause, TAC_OK, "is NULL, or not aligned to its elements");
        break;
    case TAC_FAULT_STRIDES:
        tac_error_set(&cause, TAC_OK, "has a stride that is too large, or 0 in an output");
        break;
    case TAC_FAULT_NOT_PACKED:
        tac_error_set(&cause, TAC_OK, "has a size that data decides, so it takes no strides");
        break;
    case TAC_FAULT_TYPE:
        tac_error_set(&cause, TAC_OK, "must be %s, but is %s", tac_dtype_name(dtype),
                      tac_dtype_name(fault->dtype));
        break;
    case TAC_FAULT_ROOM:
        tac_error_set(&cause, TAC_OK, "is %s, more than there is room for. Call tac_reserve first.",
                      got);
        break;
    case TAC_FAULT_OVERLAP:
        tac_error_set(&cause, TAC_OK,
                      "overlaps \"%s\", which would corrupt the result. Give it memory of its own.",
                      ctx->program->arguments[fault->other].name);
        break;
    default:
        tac_error_set(&cause, TAC_OK, "must be %s, but is %s", wanted, got);
        break;
    }
    return tac_error_set(error, fault->status, "%s \"%s\" (argument %zu) %s", role, argument->name,
                         fault->at, cause.message);
}

tac_status tac_context_error(const tac_context *ctx, tac_error *error)
{
    if (!ctx)
        return tac_error_set(error, TAC_ERR_ARGUMENT, "there is no context");
    const tac_program *program = ctx->program;
    const tac_fault *fault = &ctx->fault;
    switch (fault->kind) {
    case TAC_FAULT_NONE:
        tac_error_clear(error);
        return TAC_OK;
    case TAC_FAULT_COUNT:
        return tac_error_set(
            error, fault->status,
            "the context takes %zu outputs and then %zu inputs, but was given %zu in all",
            program->output_count, program->argument_count - program->output_count, fault->at);
    case TAC_FAULT_NO_ARENA:
        return tac_error_set(error, fault->status,
                             "the context has no arena yet. Call tac_use_arena.");
    case TAC_FAULT_UNDER_WAY:
        return tac_error_set(error, fault->status,
                             "a call is under way. Finish it with tac_execute_resume, or give it "
                             "up with tac_reset.");
    case TAC_FAULT_CHECK:
        return tac_error_set(error, fault->status, "%s", program->checks[fault->at].message);
    case TAC_FAULT_EXCESS:
        return tac_explain_excess(error, program->steps[fault->at].name, fault->got.dims[0],
                                  fault->wanted.dims[0]);
    case TAC_FAULT_SCRATCH:
        return tac_error_set(
            error, fault->status, "step %zu (%s, \"%s\") needs more scratch than at its bounds",
            fault->at, program->steps[fault->at].operators, program->steps[fault->at].name);
    case TAC_FAULT_INDEX:
        return tac_error_set(error, fault->status, "a gather or scatter index was out of range");
    case TAC_FAULT_NOT_FINITE:
        return tac_error_set(error, fault->status, "step %zu (%s, \"%s\") gave NaN or infinity",
                             fault->at, program->steps[fault->at].operators,
                             program->steps[fault->at].name);
    default:
        return explain_argument(ctx, error);
    }
}
