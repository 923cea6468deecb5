/* Between an operand, of any type and strides, and rows of f32; and the fused elementwise loop. */
#ifndef TAC_KERNELS_MAP_PLANES_H
#define TAC_KERNELS_MAP_PLANES_H

#include "kernels/map/map.h"
#include "kernels/vec/vec.h"

#define tac_read_plane TAC_MAP_ISA(tac_read_plane)
#define tac_write_plane TAC_MAP_ISA(tac_write_plane)
#define tac_map_plane TAC_MAP_ISA(tac_map_plane)

/* The rows of floats are `pitch` apart. */
void tac_read_plane(float *to, int64_t pitch, const tac_plane *from, int64_t rows, int64_t columns)
    TAC_RT;

/* To f32, f16, bool, or an integer of 8 or 16 bits, which must hold the values exactly. */
void tac_write_plane(const tac_plane *to, const float *from, int64_t pitch, int64_t rows,
                     int64_t columns) TAC_RT;

/* Runs a program of the vector machine. There is a plane for each of its operands, and then the
 * host's result, in f32, if it is hosted. */
void tac_map_plane(const tac_map_program *program, const tac_plane *planes, int64_t rows,
                   int64_t columns, const tac_worker *worker) TAC_RT;

#endif
