/* Finds a standard operation by name, among the families of this folder. */
#include "io/nnef/read/ops/operations.h"

const nnef_operation *tac_nnef_find_standard(const nnef_symbol *name)
{
    static const nnef_operation *const families[] = {
        tac_nnef_source_operations,  tac_nnef_elementwise_operations, tac_nnef_shape_operations,
        tac_nnef_reduce_operations,  tac_nnef_convolution_operations, tac_nnef_pool_operations,
        tac_nnef_quantize_operations};
    for (size_t i = 0; i < TAC_COUNT(families); i++)
        for (const nnef_operation *operation = families[i]; operation->name; operation++)
            if (nnef_is(name, operation->name))
                return operation;
    return NULL;
}
