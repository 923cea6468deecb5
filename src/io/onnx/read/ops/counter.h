/* Indexing by a Loop's counter. An index that moves by the same step on each turn reads a tensor
 * through tac_loop_each, or fills one through tac_loop_join, and so the loop can stream. */
#ifndef TAC_IO_ONNX_READ_OPS_COUNTER_H
#define TAC_IO_ONNX_READ_OPS_COUNTER_H

#include "io/onnx/read/call.h"

#include <tactus/inspect.h>

/* `length` elements of an axis, from `first` + turn * `step`. */
typedef struct onnx_sweep {
    int axis;
    tac_dim first;
    int64_t step, length;
} onnx_sweep;

/* A carried tensor's one element at a sweep, itself carried. The tensor may then need no carrying.
 */
typedef struct onnx_look_back {
    onnx_sweep at;
    tac_value element;
    struct onnx_look_back *next;
} onnx_look_back;

typedef struct onnx_carried {
    tac_value initial, now;
    onnx_look_back *look_backs;
    int grows_along; /* An axis, if the body only concatenates to it; otherwise -1. */
} onnx_carried;

/* A Loop or Scan whose body is being built. */
typedef struct onnx_loop {
    tac_loop loop;
    tac_dim turns;
    tac_value counter; /* None in a Scan. */
    onnx_carried *carried;
    size_t carried_count;
    bool *varies; /* With the turn, for each node from the loop's own on. */
    size_t known;
    struct onnx_loop *outer;
} onnx_loop;

tac_node_info tac_onnx_info(tac_value value);

/* Of a carried tensor, which `next` becomes: where it assigns, and what. False if it does more. */
bool tac_onnx_assignment(onnx_call *c, const onnx_carried *carried, tac_value next, onnx_sweep *at,
                         tac_value *assigned);

/* The least index that it ever reaches. */
tac_dim tac_onnx_lowest(const onnx_loop *loop, onnx_sweep at);
/* This turn's elements of a tensor from outside the loop. */
tac_value tac_onnx_sweep(const onnx_loop *loop, tac_value x, onnx_sweep at);
/* The one that a sweep of length 1 and step 1 finds in a carried tensor. */
tac_value tac_onnx_look_back(onnx_call *c, onnx_carried *carried, onnx_sweep at);

#endif
