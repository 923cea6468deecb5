/* Has a sample node read the caller's pixels themselves, so that only those it needs are converted.
 */
#include "opt/plan/fuse/patterns.h"
#include "opt/rewrite/nodes.h"

tac_value tac_sample_samples(tac_value sample)
{
    tac_node node = *tac_node_of(sample);
    tac_sample_attrs *attrs = &node.attrs.sample;
    tac_value image = tac_operand(sample, TAC_RESIZE_INPUT);
    tac_value samples = tac_samples_of(image, attrs->filter == TAC_RESIZE_NEAREST, &attrs->gain);
    if (samples.id == image.id || node.input_count > TAC_RESIZE_MATRIX)
        return sample;
    return tac_rebuild(sample.graph, &node,
                       TAC_VALUES(samples, tac_operand(sample, TAC_RESIZE_REGION)));
}

tac_value tac_sample_conversion(tac_value sample)
{
    tac_node node = *tac_node_of(sample);
    tac_value yuv = tac_operand(sample, TAC_RESIZE_INPUT), operands[TAC_RESIZE_OPERANDS];
    const tac_resize_attrs *planes = &tac_node_of(yuv)->attrs.resize;
    if (!tac_is_yuv_conversion(yuv) || planes->axes[0] > 1 || planes->axes[1] > 1)
        return sample;
    for (int place = 0; place < 2; place++) {
        node.attrs.sample.phase[1 - planes->axes[place]] = planes->phase[place];
        node.attrs.sample.chroma_shift[1 - planes->axes[place]] = planes->chroma_shift[place];
    }
    for (size_t i = 0; i < TAC_RESIZE_OPERANDS; i++)
        operands[i] = tac_operand(i == TAC_RESIZE_REGION ? sample : yuv, i);
    return tac_rebuild(sample.graph, &node, operands, TAC_RESIZE_OPERANDS);
}
