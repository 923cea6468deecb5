/* A tensor seen as rows and columns of numbers, and what can be asked of them all. */
#ifndef TAC_CLI_IMAGE_TABLE_H
#define TAC_CLI_IMAGE_TABLE_H

#include <tactus/types.h>

typedef struct image_table {
    const tac_tensor *tensor; /* NULL for no table. */
    size_t rows, columns;
    size_t first, row_step, column_step; /* In elements. */
} image_table;

/* The last axis gives the columns. There is no table if two of the others are longer than 1. */
image_table table_of(const tac_tensor *tensor);
image_table table_transposed(image_table t);
/* The table or its transpose, whichever has that many rows; else no table. */
image_table table_with_rows(image_table t, size_t rows);
image_table table_columns(image_table t, size_t first, size_t count);

double table_at(image_table t, size_t row, size_t column);
bool table_is_within(image_table t, double least, double greatest);
bool table_is_whole_numbers(image_table t);
/* Whether there are several columns, and each row shares a probability of 1 among them. */
bool table_is_distributions(image_table t);

#endif
