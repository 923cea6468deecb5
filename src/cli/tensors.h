/* Packed tensors that own their data: give it to free. */
#ifndef TAC_CLI_TENSORS_H
#define TAC_CLI_TENSORS_H

#include "app/npy.h"
#include "app/shapes.h"

size_t cli_tensor_bytes(const tac_tensor *tensor);
tac_tensor cli_tensor_new(tac_dtype dtype, tac_shape shape);
/* Frees each tensor's data, then the array. */
void cli_tensors_free(tac_tensor *tensors, size_t count);

/* Lays `from` over `to`, starting at frame `at` of `axis`, and copies what overlaps. */
void cli_copy_frames(const tac_tensor *to, const tac_tensor *from, int axis, int64_t at);

npy_array cli_read_npy(const char *path);
/* The same as f32, whatever the file holds. */
tac_tensor cli_read_floats(const char *path);

/* As realloc, but it cannot fail. */
float *cli_grow_floats(float *floats, size_t count);

bool cli_is_float(tac_dtype dtype);
double cli_element(const tac_tensor *tensor, size_t index);
/* For an integer type, `value` must be in its range. */
void cli_set_element(const tac_tensor *tensor, size_t index, double value);

#endif
