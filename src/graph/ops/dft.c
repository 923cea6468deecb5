/* The discrete Fourier transform, by its definition. */
#include "graph/ops/operators.h"

#include <math.h>

void tac_infer_dft(tac_graph *g, tac_node *node)
{
    tac_value x = tac_input_of(g, node, 0);
    const tac_dft_attrs *dft = &node->attrs.dft;
    if (!tac_check_rank(x, 2, TAC_MAX_RANK) ||
        !tac_check_range(g, "the length", dft->length, 1, TAC_MAX_ELEMENTS))
        return;
    int last = node->shape.rank - 1;
    if (node->shape.dims[last] != 1 && node->shape.dims[last] != 2)
        tac_refuse(g, TAC_ERR_SHAPE,
                   "%s, but its last size must be 1 for real numbers or 2 for complex ones.",
                   tac_show(x));
    int64_t bins = dft->one_sided ? dft->length / 2 + 1 : dft->length;
    tac_check_size(x, last - 1, dft->inverse ? bins : dft->length);
    node->shape.dims[last - 1] = dft->inverse ? dft->length : bins;
    node->shape.dims[last] = dft->inverse && dft->one_sided ? 1 : 2;
}

/* Element k of one transform. `turns` holds the cosine and sine of each multiple of its angle. */
static void sum_bin(const tac_evaluation *e, const double *x, const double *turns, int64_t k,
                    double sum[2])
{
    const tac_dft_attrs *dft = &e->node->attrs.dft;
    const tac_dim *dims = e->in->shape.dims + e->in->shape.rank - 2;
    for (int64_t n = 0, turn = 0; n < dims[0]; n++, turn = (turn + k) % dft->length) {
        double re = x[n * dims[1]], im = dims[1] == 2 ? x[n * 2 + 1] : 0;
        /* In a one-sided spectrum, these bins stand for their mirror images too. */
        double weight = dft->inverse && dft->one_sided && n > 0 && 2 * n < dft->length ? 2 : 1;
        sum[0] += weight * (re * turns[2 * turn] - im * turns[2 * turn + 1]);
        sum[1] += weight * (re * turns[2 * turn + 1] + im * turns[2 * turn]);
    }
}

void tac_evaluate_dft(tac_evaluation *e)
{
    const tac_dft_attrs *dft = &e->node->attrs.dft;
    const double *x = tac_evaluation_doubles(e, e->in), length = (double)dft->length;
    double *turns = tac_evaluation_take(e, 2 * dft->length, sizeof *turns);
    if (!x || !turns)
        return;
    for (int64_t i = 0; i < dft->length; i++) {
        double angle = (dft->inverse ? 2 : -2) * acos(-1) * (double)i / length;
        turns[2 * i] = cos(angle);
        turns[2 * i + 1] = sin(angle);
    }

    int rank = e->out.shape.rank;
    int64_t signal = tac_product_of(&e->in->shape, rank - 2, rank);
    int64_t bins = e->out.shape.dims[rank - 2], parts = e->out.shape.dims[rank - 1];
    for (int64_t i = 0, count = tac_product_of(&e->out.shape, 0, rank - 1); i < count; i++) {
        double sum[2] = {0, 0};
        sum_bin(e, x + i / bins * signal, turns, i % bins, sum);
        for (int part = 0; part < parts && part < 2; part++)
            tac_store_real(&e->out, i * parts + part,
                           dft->inverse ? sum[part] / length : sum[part]);
    }
}

const tac_attribute tac_dft_attributes[] = {
    TAC_ATTRIBUTE("length", I64, dft.length, 1),
    TAC_ATTRIBUTE("inverse", BOOL, dft.inverse, 1),
    TAC_ATTRIBUTE("one_sided", BOOL, dft.one_sided, 1),
    {0},
};
