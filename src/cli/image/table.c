#include "cli/image/table.h"
#include "cli/tensors.h"

#include <math.h>

image_table table_of(const tac_tensor *tensor)
{
    tac_shape shape = tensor->shape;
    size_t rows = 1, columns = shape.rank ? (size_t)shape.dims[shape.rank - 1] : 1;
    for (int axis = 0; axis < shape.rank - 1; axis++) {
        if (rows != 1 && shape.dims[axis] != 1)
            return (image_table){0};
        rows *= (size_t)shape.dims[axis];
    }
    return (image_table){tensor, rows, columns, .row_step = columns, .column_step = 1};
}

image_table table_transposed(image_table t)
{
    return (image_table){t.tensor, t.columns, t.rows, t.first, t.column_step, t.row_step};
}

image_table table_with_rows(image_table t, size_t rows)
{
    return t.rows == rows ? t : t.columns == rows ? table_transposed(t) : (image_table){0};
}

image_table table_columns(image_table t, size_t first, size_t count)
{
    t.first += first * t.column_step;
    t.columns = count;
    return t;
}

double table_at(image_table t, size_t row, size_t column)
{
    return cli_element(t.tensor, t.first + row * t.row_step + column * t.column_step);
}

bool table_is_within(image_table t, double least, double greatest)
{
    for (size_t row = 0; row < t.rows; row++)
        for (size_t column = 0; column < t.columns; column++) {
            double x = table_at(t, row, column);
            if (!(x >= least && x <= greatest))
                return false;
        }
    return true;
}

bool table_is_whole_numbers(image_table t)
{
    for (size_t row = 0; row < t.rows; row++)
        for (size_t column = 0; column < t.columns; column++) {
            double x = table_at(t, row, column);
            if (x != floor(x))
                return false;
        }
    return true;
}

bool table_is_distributions(image_table t)
{
    for (size_t row = 0; row < t.rows; row++) {
        double total = 0;
        for (size_t column = 0; column < t.columns; column++)
            total += table_at(t, row, column);
        if (fabs(total - 1) > 0.01)
            return false;
    }
    return t.columns > 1 && table_is_within(t, 0, 1);
}
