/* A flexible size is worked out from the shapes of the inputs, and from what is measured. */
#include "io/onnx/write/sizes.h"

#include <inttypes.h>

enum { DEEPEST_SHIFT = 1 << 30, DIM_TEXT_BYTES = 128 };

static const char *key_of(onnx_draft *d, tac_dim dim)
{
    return tac_draft_text(d, "%" PRId64, dim);
}

static onnx_term *input_with(const onnx_body *body, tac_dim dim, int *axis)
{
    for (size_t i = 0; i < body->inputs.count; i++) {
        onnx_term *input = body->inputs.items[i];
        for (*axis = 0; *axis < input->shape.rank; ++*axis)
            if (input->shape.dims[*axis] == dim)
                return input;
    }
    return NULL;
}

static onnx_term *size_of(onnx_term *x, int axis)
{
    onnx_term *shape = OP("Shape", x);
    shape->dtype = TAC_I64;
    return OP("Gather", shape, tac_draft_integer(x->draft, axis));
}

/* ONNX's Div rounds towards zero, so it is given nothing negative. */
static onnx_term *divide(onnx_draft *d, const tac_dim_info *info, onnx_term *a, onnx_term *b)
{
    int64_t least, greatest;
    tac_dim_range(d->graph, info->a, &least, &greatest);
    if (info->b <= 0)
        b = OP("Max", b, tac_draft_integer(d, 1));
    if (least >= 0)
        return OP("Div", a, b);
    if (info->b <= 0 || least < -DEEPEST_SHIFT)
        return OP("Div", OP("Sub", a, OP("Mod", a, b)), b);
    onnx_term *shift = tac_draft_integer(d, tac_ceil_div(-least, info->b));
    return OP("Sub", OP("Div", OP("Add", a, OP("Mul", shift, b)), b), shift);
}

static onnx_term *compute_size(onnx_draft *d, tac_dim dim, const tac_dim_info *info)
{
    static const char *const ops[] = {
        [TAC_DIM_ADD] = "Add", [TAC_DIM_MUL] = "Mul", [TAC_DIM_MIN] = "Min", [TAC_DIM_MAX] = "Max"};
    int axis;
    onnx_term *input = input_with(d->body, dim, &axis);
    if (input)
        return size_of(input, axis);
    input = input_with(&d->main, dim, &axis);
    if (input)
        return size_of(tac_draft_import(input), axis);
    const uint32_t *measure = tac_names_get(&d->measures, key_of(d, dim));
    if (measure && info->a == info->b)
        return tac_draft_size(d, info->a);
    if (measure && d->body->terms[*measure])
        return d->body->terms[*measure];
    if (measure)
        return d->main.terms[*measure] ? tac_draft_import(d->main.terms[*measure])
                                       : tac_draft_fail(d, TAC_ERR_UNSUPPORTED,
                                                        "a size is used before it is measured.");
    if (info->kind == TAC_DIM_SYMBOL) /* A stream's own count, such as how far it has come. */
        return tac_draft_import(tac_draft_hidden_input(
            d, key_of(d, dim), tac_draft_dim_name(d, dim), TAC_I64, TAC_SCALAR));
    onnx_term *a = tac_draft_size(d, info->a), *b = tac_draft_size(d, info->b);
    return info->kind == TAC_DIM_DIV ? divide(d, info, a, b) : OP(ops[info->kind], a, b);
}

onnx_term *tac_draft_size(onnx_draft *d, tac_dim dim)
{
    tac_dim_info info = TAC_INIT(tac_dim_info);
    if (!tac_graph_dim(d->graph, dim, &info) || !tac_draft_ok(d))
        return tac_draft_integer(d, dim);
    const char *key = key_of(d, dim);
    onnx_term *size = tac_names_get(&d->body->sizes, key);
    if (!size) {
        size = compute_size(d, dim, &info);
        tac_draft_remember(d, &d->body->sizes, key, size);
    }
    return size;
}

void tac_draft_declare_measure(onnx_draft *d, uint32_t id)
{
    uint32_t *kept = tac_draft_allocate(d, 1, sizeof *kept);
    if (kept)
        *kept = id;
    tac_draft_remember(d, &d->measures, key_of(d, tac_node_dims(d->graph, id, "size").dims[0]),
                       kept);
}

static bool is_measured(onnx_draft *d, tac_dim dim, tac_names *seen)
{
    tac_dim_info info = TAC_INIT(tac_dim_info);
    const char *key = key_of(d, dim);
    if (!tac_graph_dim(d->graph, dim, &info) || !tac_draft_ok(d) || tac_names_get(seen, key))
        return false;
    tac_draft_remember(d, seen, key, d);
    if (info.kind == TAC_DIM_SYMBOL)
        return tac_names_get(&d->measures, key) != NULL;
    return is_measured(d, info.a, seen) || is_measured(d, info.b, seen);
}

bool tac_draft_is_measured(onnx_draft *d, tac_dim dim)
{
    return d->measures.count && is_measured(d, dim, &(tac_names){0});
}

static onnx_term *fixed_vector(onnx_draft *d, onnx_term *const *sizes, int count)
{
    int64_t *numbers = tac_draft_allocate(d, count, sizeof *numbers);
    for (int i = 0; numbers && i < count; i++)
        memcpy(&numbers[i], sizes[i]->data, sizeof *numbers);
    return tac_draft_constant(d, numbers, TAC_I64, TAC_SHAPE(count));
}

onnx_term *tac_draft_vector(onnx_draft *d, onnx_term *const *sizes, int count)
{
    onnx_term *parts[2 * TAC_MAX_RANK], *zero = tac_draft_integer(d, 0);
    size_t part_count = 0;
    for (int at = 0, run; at < count; at += run ? run : 1) {
        for (run = 0; at + run < count && sizes[at + run]->role == ROLE_CONSTANT;)
            run++;
        parts[part_count++] = run ? fixed_vector(d, sizes + at, run)
                                  : OP("Unsqueeze", sizes[at], fixed_vector(d, &zero, 1));
    }
    if (part_count < 2)
        return part_count ? parts[0] : fixed_vector(d, sizes, 0);
    return tac_draft_int(tac_draft_node(d, "Concat", parts, part_count), "axis", 0);
}

onnx_term *tac_draft_dims(onnx_draft *d, tac_shape dims)
{
    onnx_term *sizes[TAC_MAX_RANK] = {0};
    for (int i = 0; i < dims.rank; i++)
        sizes[i] = tac_draft_size(d, dims.dims[i]);
    return tac_draft_vector(d, sizes, dims.rank);
}

onnx_term *tac_draft_range(onnx_term *count)
{
    return OP("Range", tac_draft_integer(count->draft, 0), count,
              tac_draft_integer(count->draft, 1));
}

onnx_term *tac_draft_along(onnx_term *vector, int axis, int rank)
{
    tac_axes added = {0};
    for (int other = 0; other < rank; other++)
        if (other != axis)
            added.dims[added.rank++] = other;
    return added.rank ? OP("Unsqueeze", vector, tac_draft_dims(vector->draft, added)) : vector;
}

/* Its formula, such as "n - 2". Runtimes take sizes of one name to be equal, so each is unique. */
const char *tac_draft_dim_name(onnx_draft *d, tac_dim dim)
{
    const char *key = key_of(d, dim), *name = tac_names_get(&d->dim_names, key);
    if (name)
        return name;
    char text[DIM_TEXT_BYTES];
    tac_describe(d->graph, TAC_F32, TAC_SHAPE(dim), text, sizeof text);
    const char *formula = text + strlen("f32[");
    tac_dim_info info = TAC_INIT(tac_dim_info);
    tac_graph_dim(d->graph, dim, &info);
    if (info.kind == TAC_DIM_SYMBOL)
        name = info.name && info.name[0] ? info.name : "n";
    else
        name = tac_draft_text(d, "%.*s", (int)strlen(formula) - 1, formula);
    name = tac_draft_unique_name(d, &d->dim_names_taken, name);
    tac_draft_remember(d, &d->dim_names, key, (void *)name);
    return name;
}
