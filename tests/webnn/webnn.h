/* WebNN's operators as calls of the public builder. */
#ifndef TESTS_WEBNN_WEBNN_H
#define TESTS_WEBNN_WEBNN_H

#include "support/tensors.h"

#include <json.h>

enum { MAX_NAMES = 32, MAX_RESULTS = 8 };

/* The tensors of one case so far. */
typedef struct scope {
    tac_graph *g;
    const char *names[MAX_NAMES];
    tac_value values[MAX_NAMES];
    size_t count;
} scope;

/* One operator of a case. */
typedef struct call {
    scope *scope;
    json_object *args, *options;
    tac_value x;                    /* The first argument, if it is a tensor. */
    tac_value results[MAX_RESULTS]; /* Those after the first. */
} call;

void define(scope *s, const char *name, tac_value value);
/* None for NULL. */
tac_value lookup(const scope *s, json_object *name);

json_object *member(json_object *object, const char *key);
/* These give `otherwise`, or an empty shape, for NULL. */
double number_of(json_object *number, double otherwise);
const char *text_of(json_object *text, const char *otherwise);
tac_shape shape_of(json_object *list);
tac_dtype dtype_of(json_object *name);
/* Stores a number, or the string that stands for it, exactly. */
void store(const tac_tensor *t, int64_t index, json_object *number);

json_object *argument(const call *c, size_t position);
tac_value operand(const call *c, size_t position);
double number_option(const call *c, const char *key, double otherwise);
bool option_is(const call *c, const char *key, const char *text);
tac_value tensor_option(const call *c, const char *key);
tac_axes axes_option(const call *c, const char *key, tac_axes otherwise);

/* Builds one operator and defines its outputs. */
void build_operator(scope *s, json_object *description);

typedef tac_value webnn_operator(call *c);
webnn_operator webnn_gemm, webnn_conv, webnn_conv_transpose, webnn_average_pool, webnn_l2_pool,
    webnn_max_pool, webnn_resample, webnn_batch_norm, webnn_instance_norm, webnn_layer_norm,
    webnn_gru, webnn_gru_cell, webnn_lstm, webnn_lstm_cell;

#endif
