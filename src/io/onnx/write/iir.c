/* A recursive filter is a Scan that computes in double. base/iir.h has the equations. */
#include "base/iir.h"

#include "io/onnx/write/primitives.h"
#include "io/onnx/write/scan.h"

/* `count` items of a list, from `first`. */
static onnx_term *items(onnx_term *list, int64_t first, int64_t count)
{
    onnx_draft *d = list->draft;
    return OP("Slice", list, DIMS(d, first), DIMS(d, first + count), DIMS(d, 0));
}

/* Of a square matrix that is listed by rows. */
static onnx_term *column(onnx_term *list, int64_t side, int64_t index)
{
    onnx_draft *d = list->draft;
    return OP("Slice", list, DIMS(d, index), DIMS(d, side * side), DIMS(d, 0), DIMS(d, side));
}

/* One frame of a section. All are lists, x and its result of one item. It replaces the states. */
static onnx_term *advance(tac_iir_form form, int64_t n, onnx_term *c, onnx_term **s, onnx_term *x)
{
    if (form == TAC_IIR_DECAY)
        return *s = OP("Add", x, OP("Mul", c, *s));
    if (form == TAC_IIR_DIRECT) {
        c = OP("Div", c, items(c, n + 1, 1));
        onnx_term *fed = OP("Mul", items(c, 0, n + 1), x);
        onnx_term *y = OP("Add", items(fed, 0, 1), items(*s, 0, 1));
        onnx_term *zero = OP("Expand", tac_draft_number(x, 0), OP("Shape", x));
        *s = OP("Sub", OP("Add", items(fed, 1, n), items(tac_draft_concat(*s, zero, 0), 1, n)),
                OP("Mul", items(c, n + 2, n), y));
        return y;
    }
    onnx_term *sum = OP("Mul", column(c, n + 1, n), x);
    for (int64_t j = 0; j < n; j++)
        sum = OP("Add", sum, OP("Mul", column(c, n + 1, j), items(*s, j, 1)));
    *s = items(sum, 0, n);
    return items(sum, n, 1);
}

static tac_shape without(tac_shape shape, int axis)
{
    for (shape.rank--; axis < shape.rank; axis++)
        shape.dims[axis] = shape.dims[axis + 1];
    return shape;
}

static bool is_zero(const onnx_draft *d, tac_node_info node)
{
    while (strcmp(node.op, "cast") == 0 || strcmp(node.op, "broadcast") == 0)
        node = tac_draft_info(d, node.inputs[0]);
    return node.data && node.shape.rank == 0 &&
           memcmp(node.data, &(double){0}, tac_dtype_size(node.dtype)) == 0;
}

/* Whether one builder call makes it, so that the reader can make it again. */
static bool is_one_call(const onnx_primitive *p, tac_iir_form form, int64_t order, int64_t sections)
{
    return !p->d->is_plan && p->node.shape.rank + 2 <= TAC_MAX_RANK &&
           (sections == 1 || (form == TAC_IIR_DIRECT && order == 2)) &&
           (form == TAC_IIR_DECAY || is_zero(p->d, tac_primitive_operand(p, TAC_IIR_INITIAL)));
}

/* The Scan's inputs are the states, the coefficients, which are a state if they do not vary, and x.
 */
static onnx_term *write_iir(const onnx_primitive *p)
{
    onnx_draft *d = p->d;
    onnx_term *x = p->in[TAC_IIR_X], *list = p->in[TAC_IIR_COEFFICIENTS];
    int axis = (int)tac_primitive_int(p, "axis");
    tac_iir_form form = (tac_iir_form)tac_primitive_int(p, "form");
    tac_shape listed = tac_primitive_operand(p, TAC_IIR_COEFFICIENTS).shape,
              frame = without(p->node.shape, axis), kept = {.rank = frame.rank + 1};
    int64_t order = tac_primitive_int(p, "order"), width = tac_iir_width(form, order),
            sections = listed.dims[0] / width;
    bool varies = listed.dims[axis + 1] != 1;
    kept.dims[0] = sections * order;
    memcpy(kept.dims + 1, frame.dims, (size_t)frame.rank * sizeof(tac_dim));
    onnx_term *initial = OP("Expand", OP("Squeeze", p->in[TAC_IIR_INITIAL], DIMS(d, axis + 1)),
                            tac_draft_dims(d, kept));
    list = varies ? list : OP("Squeeze", list, DIMS(d, axis + 1));
    listed = without(listed, axis + 1);

    onnx_scan *scan = tac_scan_open(d);
    if (!scan)
        return &d->failed;
    onnx_term *states = tac_scan_state(d, initial, TAC_F64, kept), *next = NULL;
    list = varies ? tac_scan_slice(list, listed) : tac_scan_state(d, list, list->dtype, listed);
    list = tac_draft_cast(list, TAC_F64);
    onnx_term *y = OP("Unsqueeze", tac_draft_cast(tac_scan_slice(x, frame), TAC_F64), DIMS(d, 0));
    for (int64_t k = 0; k < sections && tac_draft_ok(d); k++) {
        onnx_term *s = items(states, k * order, order);
        y = advance(form, order, items(list, k * width, width), &s, y);
        next = next ? tac_draft_concat(next, s, 0) : s;
    }
    tac_scan_stack(tac_draft_cast(OP("Squeeze", y, DIMS(d, 0)), x->dtype), frame);
    if (tac_draft_ok(d))
        scan->nexts.items[0] = next;

    onnx_term *node = tac_scan_close(d, p->node.shape.dims[axis], tac_primitive_int(p, "skipped"));
    tac_draft_ints(node, "scan_input_axes", (int64_t[]){axis + 1, axis, 0} + !varies,
                   (int)scan->scanned.count);
    tac_draft_ints(node, "scan_output_axes", &(int64_t){axis}, 1);
    if (is_one_call(p, form, order, sections))
        node->node_name = tac_draft_text(d, ONNX_OWN_FILTER "%d.%d", (int)form, (int)order);
    if (tac_primitive_int(p, "carries_state"))
        tac_draft_update(d->main.terms[p->node.inputs[TAC_IIR_INITIAL]],
                         OP("Unsqueeze", node, DIMS(d, axis + 1)));
    return tac_scan_output(node, varies ? 1 : 2);
}

const onnx_rule *tac_onnx_iir_rules(void)
{
    static const onnx_rule rules[] = {{"iir", write_iir, NULL}, {0}};
    return rules;
}
