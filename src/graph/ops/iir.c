/* Recursive linear filters. base/iir.h has their equations. */
#include "graph/ops/operators.h"

/* It lists `count` things for each element of x, or for all along the axes where it has size 1. */
static void check_list(tac_value list, const char *what, tac_dim count, const tac_shape *x)
{
    tac_shape given = tac_shape_of(list), wanted = {.rank = x->rank + 1, .dims = {count}};
    for (int axis = 1; axis < wanted.rank; axis++)
        wanted.dims[axis] = given.dims[axis] == 1 ? 1 : x->dims[axis - 1];
    tac_check_shape(list, what, wanted);
}

void tac_infer_iir(tac_graph *g, tac_node *node)
{
    const tac_iir_attrs *iir = &node->attrs.iir;
    tac_value x = tac_input_of(g, node, TAC_IIR_X),
              coefficients = tac_input_of(g, node, TAC_IIR_COEFFICIENTS),
              initial = tac_input_of(g, node, TAC_IIR_INITIAL);
    if (!tac_check_type(x, TAC_ONLY_F32 | 1 << TAC_F64) ||
        !tac_check_rank(x, 1, TAC_MAX_RANK - 1) ||
        !tac_check_range(g, "the axis", iir->axis, 0, node->shape.rank - 1) ||
        !tac_check_range(g, "the form", iir->form, TAC_IIR_DECAY, TAC_IIR_STATE_SPACE) ||
        !tac_check_range(g, "the order", iir->order, 1,
                         iir->form == TAC_IIR_DECAY ? 1 : TAC_IIR_HIGHEST_ORDER) ||
        !tac_check_type(coefficients, TAC_ONLY_F32 | 1 << TAC_F64) ||
        !tac_check_type(initial, 1 << TAC_F64) || !tac_check_fixed(coefficients, 0))
        return;
    int64_t width = tac_iir_width(iir->form, iir->order),
            sections = tac_shape_of(coefficients).dims[0] / width;
    tac_check_range(g, "the number of sections", sections, 1, INT32_MAX);
    tac_shape frame = node->shape;
    frame.dims[iir->axis] = 1;
    check_list(coefficients, "the coefficients", sections * width, &node->shape);
    check_list(initial, "the initial state", sections * iir->order, &frame);
}

/* Takes a section from the states `s` to `next`, and returns its output. */
static double advance(const tac_iir_attrs *iir, const double *c, const double *s, double *next,
                      double x)
{
    int64_t n = iir->order;
    if (iir->form == TAC_IIR_DECAY)
        return next[0] = x + c[0] * s[0];
    if (iir->form == TAC_IIR_DIRECT) {
        const double *b = c, *a = c + n + 1;
        double y = b[0] / a[0] * x + s[0];
        for (int64_t i = 1; i <= n; i++)
            next[i - 1] = b[i] / a[0] * x - a[i] / a[0] * y + (i < n ? s[i] : 0);
        return y;
    }
    for (int64_t i = 0; i <= n; i++, c += n + 1) {
        next[i] = c[n] * x;
        for (int64_t j = 0; j < n; j++)
            next[i] += c[j] * s[j];
    }
    return next[n];
}

/* What a list has for the element of x at `index`. */
static void read_list(const tac_tensor *list, const int64_t *index, double *items)
{
    int64_t at = 0;
    for (int axis = 1; axis < list->shape.rank; axis++)
        at += list->shape.dims[axis] == 1 ? 0 : index[axis - 1] * list->strides[axis];
    for (int64_t i = 0; i < list->shape.dims[0]; i++)
        items[i] = tac_load_real(list, at + i * list->strides[0]);
}

void tac_evaluate_iir(tac_evaluation *e)
{
    const tac_iir_attrs *iir = &e->node->attrs.iir;
    const tac_tensor *coefficients = &e->in[TAC_IIR_COEFFICIENTS];
    int64_t order = iir->order, width = tac_iir_width(iir->form, order),
            sections = coefficients->shape.dims[0] / width;
    double *c = tac_evaluation_take(e, sections * width, sizeof *c),
           *s = tac_evaluation_take(e, sections * order, sizeof *s),
           *next = tac_evaluation_take(e, order + 1, sizeof *next);
    if (!c || !s || !next)
        return;

    tac_shape channels = e->out.shape;
    channels.dims[iir->axis] = 1;
    int64_t index[TAC_MAX_RANK] = {0}, *time = &index[iir->axis];
    do {
        read_list(&e->in[TAC_IIR_INITIAL], index, s);
        for (*time = iir->skipped; *time < e->out.shape.dims[iir->axis]; ++*time) {
            read_list(coefficients, index, c);
            int64_t at = tac_offset_of(&e->out, index);
            double x = tac_load_real(&e->in[TAC_IIR_X], at);
            for (int64_t k = 0; k < sections; k++) {
                x = advance(iir, c + k * width, s + k * order, next, x);
                memcpy(s + k * order, next, (size_t)order * sizeof *s);
            }
            tac_store_real(&e->out, at, x);
        }
        *time = 0;
    } while (tac_next_index(&channels, index));
}

const tac_attribute tac_iir_attributes[] = {
    TAC_ATTRIBUTE("axis", INT, iir.axis, 1),
    TAC_ATTRIBUTE("form", INT, iir.form, 1),
    TAC_ATTRIBUTE("order", INT, iir.order, 1),
    TAC_ATTRIBUTE("carries_state", BOOL, iir.carries_state, 1),
    TAC_ATTRIBUTE("skipped", DIM, iir.skipped, 1),
    {0},
};
