/* The losses of a classifier, from scores [batch, classes, ...] and labels [batch, ...]. */
#include "io/onnx/read/call.h"

static tac_value total(tac_value x)
{
    return tac_reduce_sum(x, TAC_ALL_AXES, TAC_DROP_AXES);
}

static tac_value likelihood_loss(onnx_call *c, tac_value log_probabilities)
{
    enum { MEAN, SUM, NONE };
    tac_value labels = tac_cast(c->in[1], TAC_I64), class_weights = tac_onnx_optional(c, 2);
    tac_value zero = tac_scalar(log_probabilities, 0);
    const onnx_attribute *ignored = tac_onnx_attribute(c, "ignore_index", KIND_INT);
    tac_value counts =
        ignored ? tac_not_equal(labels, tac_constant(c->g, tac_tensor_wrap(&ignored->integer,
                                                                           TAC_I64, TAC_SCALAR)))
                : tac_broadcast(tac_cast(tac_scalar(labels, 1), TAC_BOOL), tac_shape_of(labels));
    labels = tac_select(counts, labels, tac_scalar(labels, 0));

    tac_value picked = tac_squeeze(
        tac_gather_elements(log_probabilities, tac_unsqueeze(labels, TAC_AXES(1)), 1), TAC_AXES(1));
    tac_value weights =
        class_weights.graph ? tac_gather(class_weights, labels, 0) : tac_scalar(picked, 1);
    tac_value losses = tac_select(counts, tac_neg(tac_mul(picked, weights)), zero);
    int reduction = tac_onnx_choice(c, "reduction", ONNX_CHOICES("mean", "sum", "none"));
    if (reduction == MEAN)
        return tac_div(total(losses), total(tac_select(counts, weights, zero)));
    return reduction == SUM ? total(losses) : losses;
}

static tac_value op_likelihood_loss(onnx_call *c)
{
    return likelihood_loss(c, c->in[0]);
}

static tac_value op_cross_entropy_loss(onnx_call *c)
{
    c->out[1] = tac_log_softmax(c->in[0], 1);
    return likelihood_loss(c, c->out[1]);
}

onnx_family tac_onnx_losses(void)
{
    static const onnx_operator rows[] = {
        {"NegativeLogLikelihoodLoss", 2, tac_onnx_formula, {.formula = op_likelihood_loss}},
        {"SoftmaxCrossEntropyLoss", 2, tac_onnx_formula, {.formula = op_cross_entropy_loss}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
