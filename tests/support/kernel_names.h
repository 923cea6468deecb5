/* The name of every kernel, from the table and from the operators' rows. */
#ifndef TESTS_SUPPORT_KERNEL_NAMES_H
#define TESTS_SUPPORT_KERNEL_NAMES_H

#include "kernels/table.h"

#define SCALAR(name) #name,
#define VECTOR(isa, name) #name,
#define kernel(name) , #name
#define SECOND(first, second, ...) second
#define IF_KERNEL(...) SECOND(__VA_ARGS__, "", )
#define OF_ROW(ID, name, least, most, types, traits, infer, evaluate, attributes, stream, lower)   \
    IF_KERNEL(lower),
/* A row that names no kernel of its own gives "". */
static const char *const kernel_names[] = {TAC_SCALAR_KERNELS(SCALAR) TAC_VECTOR_KERNELS(VECTOR, )
                                               TAC_OPERATORS(OF_ROW)};
enum { KERNEL_COUNT = sizeof kernel_names / sizeof *kernel_names };
#undef kernel

#endif
