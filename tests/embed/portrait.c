#include "portrait.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tactus/primitives.h>

enum { MOST_ARGUMENTS = 256, CALLS = 2 };

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory)
        abort();
    return memory;
}

static size_t count_of(tac_shape shape)
{
    size_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= (size_t)shape.dims[axis];
    return count;
}

static void print_hash(const void *data, tac_dtype dtype, tac_shape shape)
{
    uint64_t hash = 1;
    for (size_t i = 0, end = count_of(shape) * tac_dtype_size(dtype); i < end; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3U;
    printf(" #%016" PRIx64, hash);
}

static void print_name(const char *name)
{
    printf(name ? " \"" : " (");
    for (const char *c = name ? name : ""; *c; c++)
        printf(*c >= ' ' && *c <= '~' && *c != '%' ? "%c" : "%%%02x", (unsigned char)*c);
    printf(name ? "\"" : ")");
}

/* Equal sizes may be spelled in several ways, so they are compared by value. */
static int64_t value_of(const tac_graph *g, tac_dim dim, int64_t length)
{
    tac_dim_info info = TAC_INIT(tac_dim_info);
    if (!tac_graph_dim(g, dim, &info))
        return dim;
    if (info.kind == TAC_DIM_SYMBOL) {
        for (const char *c = info.name; *c; c++)
            length += (unsigned char)*c % 7;
        return length;
    }
    int64_t a = value_of(g, info.a, length), b = value_of(g, info.b, length);
    if (info.kind == TAC_DIM_ADD || info.kind == TAC_DIM_MUL)
        return info.kind == TAC_DIM_ADD ? a + b : a * b;
    if (info.kind == TAC_DIM_DIV)
        return b ? a / b - (a % b != 0 && (a < 0) != (b < 0)) : 0;
    return (a < b) == (info.kind == TAC_DIM_MIN) ? a : b;
}

static void print_dims(const tac_graph *g, tac_shape list)
{
    for (int i = 0; i < list.rank; i++) {
        tac_dim dim = list.dims[i];
        tac_dim_info info = TAC_INIT(tac_dim_info);
        printf(" %" PRId64, value_of(g, dim, 10007));
        if (tac_graph_dim(g, dim, &info) && info.kind == TAC_DIM_SYMBOL) {
            int64_t bound;
            tac_dim_range(g, dim, NULL, &bound);
            print_name(info.name);
            printf("<=%" PRId64, bound);
        }
    }
}

static void print_node(const tac_graph *g, uint32_t id, const uint32_t *places)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    tac_graph_node(g, id, &node);
    printf("node %s %s", node.op, tac_dtype_name(node.dtype));
    print_dims(g, node.shape);
    print_name(node.name);
    for (size_t i = 0; i < node.input_count; i++)
        printf(" @%u", (unsigned)places[node.inputs[i]]);
    tac_node_attribute attribute;
    for (size_t i = 0; tac_graph_attribute(g, id, i, &attribute); i++) {
        printf(", %s %.17g", attribute.name, attribute.number);
        print_dims(g, attribute.dims);
    }
    if (node.data && count_of(node.shape) > 0)
        print_hash(node.data, node.dtype, node.shape);
    printf("\n");
}

static void print_structure(const tac_graph *g)
{
    size_t room = 1;
    tac_node_info node = TAC_INIT(tac_node_info);
    while (tac_graph_node(g, (uint32_t)room, &node))
        room++;
    uint32_t *order = allocate(3 * room, sizeof *order), *places = order + 2 * room;
    if (tac_graph_order(g, order, order + room, NULL) != TAC_OK)
        abort();
    for (uint32_t i = 0; order[i]; i++)
        places[order[i]] = i + 1;
    for (uint32_t i = 0; order[i]; i++)
        print_node(g, order[i], places);

    tac_port_info port = TAC_INIT(tac_port_info);
    for (int kind = TAC_PORT_INPUT; kind <= TAC_PORT_STATE; kind++) {
        for (size_t i = 0; tac_graph_port(g, (tac_port_kind)kind, i, &port); i++) {
            printf("port %d @%u @%u @%u", kind, (unsigned)places[port.node],
                   (unsigned)places[port.initial], (unsigned)places[port.next]);
            print_name(port.name);
            printf("\n");
        }
    }
    free(order);
}

static void print_playback(const tac_graph *g)
{
    tac_playback p = TAC_INIT(tac_playback);
    tac_graph_playback(g, &p);
    printf("playback %.17g Hz, axis %d, prewarm %" PRId64 " %d, ahead %" PRId64
           ", levels %.17g %.17g %.17g",
           p.sample_rate, p.time_axis, p.prewarm, p.settles, p.look_ahead, p.loudness_db,
           p.input_level_dbu, p.output_level_dbu);
    print_name(p.time_input);
    for (size_t i = 0; i < p.knob_count; i++) {
        print_name(p.knobs[i].name);
        printf(" %.9g %.9g %.9g", (double)p.knobs[i].least, (double)p.knobs[i].greatest,
               (double)p.knobs[i].initial);
    }
    printf("\n");
}

static void fill(const tac_tensor *t, uint32_t seed)
{
    for (size_t i = 0; i < count_of(t->shape); i++) {
        seed = seed * 1664525 + 1013904223;
        float value = (float)(seed >> 8) / (1 << 23) - 1;
        if (t->dtype == TAC_F32)
            ((float *)t->data)[i] = value;
        else if (t->dtype == TAC_F64)
            ((double *)t->data)[i] = value;
        else if (t->dtype == TAC_F16)
            ((uint16_t *)t->data)[i] = tac_f16_from_f32(value);
        else
            ((unsigned char *)t->data)[i * tac_dtype_size(t->dtype)] = value > 0;
    }
}

/* What to make of flexible sizes: on an input's last axis, and on any other. */
typedef struct lengths {
    int64_t last, other;
} lengths;

static tac_shape shape_at(const tac_context *ctx, size_t position, lengths wanted)
{
    tac_shape shape = tac_argument_shape(ctx, position);
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t size = axis == shape.rank - 1 ? wanted.last : wanted.other, bound = size;
        if (shape.dims[axis] >= 0)
            continue;
        if (shape.dims[axis] != TAC_ANY)
            tac_dim_range(NULL, shape.dims[axis], NULL, &bound);
        shape.dims[axis] = size < bound ? size : bound;
    }
    return shape;
}

static tac_status print_calls(tac_context *ctx, lengths wanted)
{
    size_t count = tac_argument_count(ctx), outputs = tac_output_count(ctx);
    if (count > MOST_ARGUMENTS)
        abort();
    static tac_shape shapes[MOST_ARGUMENTS];
    static tac_tensor args[MOST_ARGUMENTS];
    void *buffers[MOST_ARGUMENTS];
    for (size_t i = outputs; i < count; i++)
        shapes[i] = shape_at(ctx, i, wanted);
    tac_status status = tac_reserve(ctx, shapes + outputs, count - outputs, NULL);
    if (status == TAC_OK)
        status = tac_output_shapes(ctx, shapes + outputs, count - outputs, shapes, outputs);
    if (status != TAC_OK)
        return status;

    for (size_t i = 0; i < count; i++) {
        tac_dtype dtype = tac_argument_dtype(ctx, i);
        buffers[i] = allocate(count_of(shapes[i]), tac_dtype_size(dtype));
        args[i] = tac_tensor_wrap(buffers[i], dtype, shapes[i]);
    }
    for (uint32_t call = 0; call < CALLS && status == TAC_OK; call++) {
        for (size_t i = outputs; i < count; i++)
            fill(&args[i], (uint32_t)i * CALLS + call);
        status = tac_execute(ctx, args, count);
        printf("call: %s", tac_status_text(status));
        for (size_t i = 0; status == TAC_OK && i < outputs; i++)
            print_hash(args[i].data, args[i].dtype, tac_result_shape(ctx, i));
        printf("\n");
    }
    for (size_t i = 0; i < count; i++)
        free(buffers[i]);
    return status;
}

static void print_results(const tac_graph *g)
{
    static const lengths trials[] = {{1, 1}, {3, 3}, {32, 32}, {576, 1}, {1 << 14, 1}};
    tac_error error;
    tac_context *ctx = tac_compile(g, NULL, &error);
    if (!ctx)
        ctx = tac_compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = -1),
                          &error);
    printf("compile: %s\n", tac_status_text(error.status));
    int successes = 0;
    for (size_t i = 0; ctx && i < sizeof trials / sizeof *trials && successes < 2; i++) {
        tac_status status = print_calls(ctx, trials[i]);
        printf("length %" PRId64 ": %s\n", trials[i].last, tac_status_text(status));
        successes += status == TAC_OK;
    }
    tac_context_free(ctx);
}

void print_portrait(const char *title, const tac_graph *g)
{
    tac_error error;
    printf("== %s\n", title);
    if (tac_graph_error(g, &error) != TAC_OK) {
        printf("failed: %s\n", error.message);
        return;
    }
    print_structure(g);
    print_playback(g);
    print_results(g);
}
