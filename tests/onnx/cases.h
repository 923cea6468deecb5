/* ONNX's own operator cases, from the archive in the outside test data. */
#ifndef TESTS_ONNX_CASES_H
#define TESTS_ONNX_CASES_H

#include "support/tensors.h"

#include <tactus/io.h>

enum { MOST_FILES = 16, NAME_BYTES = 128 };

typedef struct onnx_case {
    char name[NAME_BYTES];
    char *model;
    size_t model_bytes;
    tac_input_binding inputs[MOST_FILES];
    tac_tensor expected[MOST_FILES];
    size_t input_count, output_count;
} onnx_case;

typedef void case_visitor(const onnx_case *c, void *user);

/* Visits the cases whose names hold `wanted`. Skips the test if the archive is absent. */
void for_each_case(const char *wanted, case_visitor *visit, void *user);

#endif
