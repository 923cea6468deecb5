/* Finds the arguments that lie near an output, without comparing every pair: their spans of bytes
 * are sorted, and each meets only those that begin before it ends. */
#include "rt/context.h"

/* Up to this many spans that run together, comparing them costs less than telling them apart. */
enum { SMALL_CLUSTER = 8 };

static void sift_down(tac_span *heap, size_t at, size_t count)
{
    tac_span sinking = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].begin > heap[child].begin;
        if (heap[child].begin <= sinking.begin)
            break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

/* A heapsort, since qsort may allocate. */
static void sort_spans(tac_span *spans, size_t count)
{
    for (size_t i = count / 2; i-- > 0;)
        sift_down(spans, i, count);
    for (; count > 1; count--) {
        tac_span last = spans[0];
        spans[0] = spans[count - 1];
        spans[count - 1] = last;
        sift_down(spans, 0, count - 1);
    }
}

void tac_span_within(const tac_view *view, int64_t period, int64_t *low, int64_t *high) TAC_RT
{
    *low = 0;
    *high = view->item;
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t stride = view->strides[axis] * view->item;
        if (stride % period != 0)
            *(stride < 0 ? low : high) += stride * (view->dims[axis] - 1);
    }
}

/* The stride, in bytes, of which a tensor fills the least; 0 if it leaves no gaps. */
static int64_t sparsest_period(const tac_view *view)
{
    int64_t best = 0, most_fit = 1;
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t period = tac_abs64(view->strides[axis]) * view->item, low, high;
        if (period == 0)
            continue;
        tac_span_within(view, period, &low, &high);
        if (period / (high - low) > most_fit) {
            best = period;
            most_fit = period / (high - low);
        }
    }
    return best;
}

/* Interleaved channels all span the same bytes, but each keeps to its own part of a period. Spans
 * that are apart modulo any period share no byte, so a poor choice of one only costs time. */
static void fold_spans(const tac_given *givens, tac_span *spans, size_t count)
{
    int64_t period = 0;
    for (size_t i = 0; period == 0 && i < count; i++)
        period = sparsest_period(&givens[spans[i].argument].view);
    if (period == 0)
        return;

    uint64_t origin = spans->begin;
    for (tac_span *span = spans; span < spans + count; span++) {
        const tac_given *given = &givens[span->argument];
        int64_t low, high;
        tac_span_within(&given->view, period, &low, &high);
        span->begin = ((uintptr_t)given->data + (uint64_t)low - origin) % (uint64_t)period;
        span->end = span->begin + (uint64_t)(high - low);
        if (span->end > (uint64_t)period)
            span->begin = 0; /* It wraps round, so it may meet any other. */
    }
    sort_spans(spans, count);
}

static tac_status visit_cluster(tac_context *ctx, tac_span *spans, size_t count, tac_pair_fn *visit)
{
    if (count > SMALL_CLUSTER)
        fold_spans(ctx->given, spans, count);

    size_t next_output = count;
    for (size_t i = count; i-- > 0;) {
        spans[i].next_output = (uint32_t)next_output;
        bool is_output = spans[i].argument < ctx->program->output_count;
        /* An input skips the other inputs, any number of which may be the same memory. */
        for (size_t j = is_output ? i + 1 : next_output; j < count && spans[j].begin < spans[i].end;
             j = is_output ? j + 1 : spans[j].next_output) {
            size_t a = spans[i].argument, b = spans[j].argument;
            tac_status status = a < b ? visit(ctx, a, b) : visit(ctx, b, a);
            if (status != TAC_OK)
                return status;
        }
        next_output = is_output ? i : next_output;
    }
    return TAC_OK;
}

tac_status tac_visit_neighbours(tac_context *ctx, tac_pair_fn *visit) TAC_RT
{
    tac_span *spans = ctx->spans;
    size_t count = 0;
    for (uint32_t i = 0; i < ctx->program->argument_count; i++) {
        const tac_given *given = &ctx->given[i];
        uint64_t address = (uintptr_t)given->data;
        if (given->high > 0)
            spans[count++] = (tac_span){.begin = address + (uint64_t)given->low,
                                        .end = address + (uint64_t)given->high,
                                        .argument = i};
    }
    sort_spans(spans, count);

    tac_status status = TAC_OK;
    for (size_t first = 0, next; status == TAC_OK && first < count; first = next) {
        uint64_t end = spans[first].end;
        for (next = first + 1; next < count && spans[next].begin < end; next++)
            end = spans[next].end > end ? spans[next].end : end;
        if (next - first > 1)
            status = visit_cluster(ctx, spans + first, next - first, visit);
    }
    return status;
}
