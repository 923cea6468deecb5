#include "app/shapes.h"
#include "app/messages.h"

size_t app_element_count(tac_shape shape)
{
    size_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        if (__builtin_mul_overflow(count, shape.dims[axis], &count))
            app_fail("a tensor is too large for any machine");
    return count;
}
