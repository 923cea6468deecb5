/* Each round keeps the best candidate and sifts out those that it suppresses. That needs no sort,
 * and takes at most boxes * limit comparisons.
 *
 * Operands: the indices, boxes, scores, and classes if there are any. */
#include "base/boxes.h"
#include "kernels/kernel.h"

typedef struct scored_box {
    tac_corners box;
    float score;
    int32_t index, category;
} scored_box;

static int64_t find_candidates(const tac_step *step, const tac_worker *worker, scored_box *found)
{
    const tac_suppress_attrs *params = step->params;
    const tac_view *boxes = &step->operands[1], *scores = &step->operands[2];
    const tac_view *classes = step->operand_count > 3 ? &step->operands[3] : NULL;
    int64_t count = 0, next = boxes->strides[1];
    for (int64_t i = 0; i < scores->dims[0]; i++) {
        float score = ((const float *)tac_data(worker, scores))[i * scores->strides[0]];
        if (!(score > params->score_threshold))
            continue;
        const float *box = (const float *)tac_data(worker, boxes) + i * boxes->strides[0];
        found[count++] = (scored_box){
            .box = tac_corners_at(box[0], box[next], box[2 * next], box[3 * next]),
            .score = score,
            .index = (int32_t)i,
            .category =
                classes ? ((const int32_t *)tac_data(worker, classes))[i * classes->strides[0]] : 0,
        };
    }
    return count;
}

static scored_box best_of(const scored_box *candidates, int64_t count)
{
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++)
        if (candidates[i].score > candidates[best].score)
            best = i;
    return candidates[best];
}

static int64_t sift(scored_box *candidates, int64_t count, scored_box kept, float overlap)
{
    int64_t left = 0;
    for (int64_t i = 0; i < count; i++) {
        const scored_box *other = &candidates[i];
        if (other->index != kept.index &&
            !(other->category == kept.category && tac_boxes_overlap(kept.box, other->box, overlap)))
            candidates[left++] = *other;
    }
    return left;
}

static void run_suppress(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end)
    TAC_RT
{
    (void)begin, (void)end;
    const tac_suppress_attrs *params = step->params;
    const tac_view *result = &step->operands[0];
    int32_t *indices = (int32_t *)tac_data(worker, result);
    scored_box *candidates = (scored_box *)worker->scratch;
    int64_t count = find_candidates(step, worker, candidates);
    for (int64_t i = 0; i < result->dims[0]; i++) {
        scored_box best = count > 0 ? best_of(candidates, count) : (scored_box){.index = -1};
        indices[i * result->strides[0]] = best.index;
        count = sift(candidates, count, best, params->overlap);
    }
}

static int64_t suppress_scratch_bytes(const tac_step *step) TAC_RT
{
    return tac_times(step->operands[1].dims[0], sizeof(scored_box));
}

TAC_SCALAR_KERNEL(suppress, .scratch_bytes = suppress_scratch_bytes,
                  .variants = TAC_ONE_VARIANT(run_suppress));
