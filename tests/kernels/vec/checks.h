/* Groups of tests that are compiled for one instruction set. Each returns its failures. */
#ifndef TESTS_KERNELS_VEC_CHECKS_H
#define TESTS_KERNELS_VEC_CHECKS_H

int check_layer(void);
int check_maths(void);

#endif
