#include "cli/image/classes.h"
#include "cli/image/render.h"
#include "cli/image/table.h"
#include "cli/tensors.h"

size_t image_count_classes(const image_network *n, bool asked)
{
    tac_shape shape = n->outputs[0].shape;
    image_table first = table_of(&n->outputs[0]);
    if (n->sized_by_data || !first.tensor || (first.rows != 1 && first.columns != 1) ||
        (first.rows != 1 && shape.rank <= 3 && !asked))
        return 0;

    /* If another output has a row for each score, they are those of anchors or of points. */
    size_t count = first.rows * first.columns;
    for (size_t i = 1; i < n->output_count; i++) {
        image_table other = table_of(&n->outputs[i]);
        if (other.columns > 1 && other.rows > 1 && (other.rows == count || count == 1))
            return 0;
    }
    return count;
}

/* Of a vector of logits or of probabilities. A lone score has none to be weighed against. */
static tac_value probabilities(tac_value scores)
{
    bool are_codes = tac_dtype_of(scores) == TAC_U8 || tac_dtype_of(scores) == TAC_I8;
    scores = image_from_zero(scores);
    if (are_codes) /* In the steps of a quantised softmax. */
        return tac_div(scores, tac_scalar(scores, 256));
    if (tac_dim_of(scores, 0) == 1)
        return scores;

    /* Some models end in a softmax, and a second one would flatten their answer. */
    tac_value total = tac_reduce_sum(scores, TAC_ALL_AXES, TAC_KEEP_AXES);
    tac_value least = tac_reduce_min(scores, TAC_ALL_AXES, TAC_KEEP_AXES);
    tac_value excess = tac_abs(tac_sub(total, tac_scalar(total, 1)));
    tac_value already = tac_and(tac_less(excess, tac_scalar(total, 0.01)),
                                tac_greater_equal(least, tac_scalar(least, 0)));
    return tac_select(already, scores, tac_softmax(scores, 0));
}

void image_print_classes(const image_network *n, int64_t most, const image_labels *labels)
{
    tac_dim count = (tac_dim)app_element_count(n->outputs[0].shape);
    tac_tensor scores = tac_tensor_wrap(n->outputs[0].data, n->outputs[0].dtype, TAC_SHAPE(count));
    tac_graph *g = tac_graph_new();
    tac_ranked best = tac_top_k(probabilities(tac_input(g, "scores", scores.dtype, scores.shape)),
                                most < count ? most : count, 0, TAC_DESCENDING);
    tac_output("probabilities", best.values);
    tac_output("classes", best.indices);

    tac_tensor *ranked = image_run(g, scores);
    for (size_t i = 0; i < app_element_count(ranked[0].shape); i++) {
        size_t index = (size_t)cli_element(&ranked[1], i);
        printf("%zu\t%.6f", index, cli_element(&ranked[0], i));
        if (labels->path)
            printf("\t%s", image_label(labels, index));
        putchar('\n');
    }
    cli_tensors_free(ranked, 2);
}
