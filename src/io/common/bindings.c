/* Applies the caller's bindings to the inputs that a reader declares. */
#include "io/common/loader.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { TEXT_BYTES = 256 };

typedef struct tac_binding_use {
    bool matched;
    bool needed;   /* An earlier try found that this input decides a shape. */
    uint32_t node; /* The input's, while it is not a constant. */
} binding_use;

/* What a dimension's name stands for. */
typedef struct named_dim {
    tac_dim asked, dim;
} named_dim;

bool tac_loader_prepare_bindings(tac_loader *loader)
{
    loader->uses =
        tac_pool_take(&loader->scratch, loader->options.input_count, sizeof(binding_use));
    return loader->uses != NULL;
}

static const tac_input_binding *find_binding(tac_loader *loader, const char *name, size_t position)
{
    const tac_input_binding *found = NULL;
    for (size_t i = 0; i < loader->options.input_count; i++) {
        const tac_input_binding *binding = &loader->options.inputs[i];
        if (binding->name ? strcmp(binding->name, name) != 0 : i != position)
            continue;
        if (found)
            tac_loader_fail(loader, TAC_ERR_ARGUMENT, "input \"%s\" is given twice.", name);
        found = binding;
    }
    return found;
}

static void list_input(tac_loader *loader, const char *name)
{
    tac_model *model = loader->model;
    const char **names = (const char **)tac_pool_grow(&model->pool, (void *)model->info.input_names,
                                                      model->info.input_count, sizeof *names);
    const char *copy = tac_pool_string(&model->pool, name);
    if (!names || !copy) {
        tac_loader_fail(loader, TAC_ERR_MEMORY, "out of memory.");
        return;
    }
    names[model->info.input_count++] = copy;
    model->info.input_names = names;
}

static tac_dim bound_by_name(const tac_loader *loader, const char *name, tac_dim otherwise)
{
    for (size_t i = 0; i < loader->options.dim_count; i++)
        if (loader->options.dims[i].name && strcmp(loader->options.dims[i].name, name) == 0)
            return loader->options.dims[i].dim;
    return otherwise;
}

/* The first use of a name settles it. Exporters reuse names for sizes that differ, so an input's
 * own binding still overrules that. */
static tac_dim resolve_named(tac_loader *loader, const char *name, tac_dim declared,
                             const tac_dim *given)
{
    named_dim *known = tac_names_get(&loader->dims, name);
    if (known && (!given || *given == known->asked))
        return known->dim;

    tac_dim asked = given ? *given : bound_by_name(loader, name, declared);
    tac_dim dim = asked >= 0 ? asked : tac_dim_new(loader->model->graph, name, asked);
    if (known)
        return dim;
    known = tac_pool_copy(&loader->scratch, &(named_dim){asked, dim}, 1, sizeof *known);
    const char *key = tac_pool_string(&loader->scratch, name);
    if (!known || !key || !tac_names_set(&loader->dims, &loader->scratch, key, known))
        tac_loader_fail(loader, TAC_ERR_MEMORY, "out of memory.");
    return dim;
}

static bool fits(const tac_shape *declared, const tac_shape *given)
{
    if (declared->rank < 0)
        return true;
    for (int axis = 0; axis < declared->rank; axis++)
        if (declared->dims[axis] >= 0 && declared->dims[axis] != given->dims[axis])
            return false;
    return declared->rank == given->rank;
}

static tac_value refuse_mismatch(tac_loader *loader, tac_status status, const char *name,
                                 tac_dtype dtype, tac_shape declared, const tac_tensor *given)
{
    char needs[TEXT_BYTES], got[TEXT_BYTES];
    tac_describe(NULL, dtype, declared.rank < 0 ? given->shape : declared, needs, sizeof needs);
    tac_describe(NULL, given->dtype ? given->dtype : dtype, given->shape, got, sizeof got);
    tac_loader_fail(loader, status, "input \"%s\" needs %s but was given %s.", name, needs, got);
    return (tac_value){loader->model->graph, 0};
}

static tac_shape resolve_shape(tac_loader *loader, tac_shape declared, const char *const *dim_names,
                               const tac_shape *given)
{
    tac_shape shape = given ? *given : declared;
    for (int axis = 0; dim_names && axis < declared.rank; axis++)
        if (declared.dims[axis] < 0 && dim_names[axis])
            shape.dims[axis] = resolve_named(loader, dim_names[axis], declared.dims[axis],
                                             given ? &given->dims[axis] : NULL);
    return shape;
}

static bool can_hold(tac_dtype dtype, double number)
{
    if (dtype == TAC_F32 || dtype == TAC_F16)
        return dtype == TAC_F32 || isinf(number) || fabs(number) <= 65504;
    bool is_signed = dtype == TAC_I8 || dtype == TAC_I16 || dtype == TAC_I32 || dtype == TAC_I64;
    int bits = dtype == TAC_BOOL ? 1 : 8 * (int)tac_dtype_size(dtype) - is_signed;
    double past = ldexp(1, bits);
    return number == floor(number) && number >= (is_signed ? -past : 0) && number <= past - 1;
}

/* A flexible size that nothing has settled is 1, which broadcasts. */
static tac_value fill_input(tac_loader *loader, const char *name, tac_dtype dtype, tac_shape shape,
                            const char *const *dim_names, const tac_tensor *scalar)
{
    double number = scalar->dtype == TAC_F32 ? (double)*(const float *)scalar->data
                                             : (double)*(const int64_t *)scalar->data;
    if (!can_hold(dtype, number))
        tac_loader_fail(loader, TAC_ERR_TYPE, "input \"%s\" is of type %s, which cannot hold %g.",
                        name, tac_dtype_name(dtype), number);
    if (shape.rank < 0)
        shape = TAC_SCALAR;
    for (int axis = 0; axis < shape.rank; axis++) {
        const char *dim_name = dim_names ? dim_names[axis] : NULL;
        if (shape.dims[axis] >= 0)
            continue;
        bool is_settled = dim_name && (tac_names_get(&loader->dims, dim_name) ||
                                       bound_by_name(loader, dim_name, TAC_ANY) >= 0);
        shape.dims[axis] = is_settled ? resolve_named(loader, dim_name, TAC_ANY, NULL) : 1;
    }
    return tac_broadcast(tac_cast(tac_constant(loader->model->graph, *scalar), dtype), shape);
}

tac_value tac_loader_input(tac_loader *loader, const char *name, tac_dtype dtype, tac_shape shape,
                           const char *const *dim_names)
{
    tac_graph *g = loader->model->graph;
    const tac_input_binding *binding = find_binding(loader, name, loader->model->info.input_count);
    list_input(loader, name);
    if (!binding) {
        if (shape.rank < 0)
            tac_loader_fail(loader, TAC_ERR_SHAPE,
                            "the file gives input \"%s\" no shape. Bind it with TAC_BIND_SHAPE.",
                            name);
        return tac_input(g, name, dtype, resolve_shape(loader, shape, dim_names, NULL));
    }

    binding_use *use = &loader->uses[binding - loader->options.inputs];
    const tac_tensor *given = &binding->tensor;
    use->matched = true;
    use->node = 0;
    if (binding->how == TAC_BIND_FILL)
        return fill_input(loader, name, dtype, shape, dim_names, given);
    if (!fits(&shape, &given->shape))
        return refuse_mismatch(loader, TAC_ERR_SHAPE, name, dtype, shape, given);
    tac_shape resolved = resolve_shape(loader, shape, dim_names, &given->shape);
    if (binding->how == TAC_BIND_CONSTANT || use->needed)
        return given->dtype == dtype
                   ? tac_constant(g, *given)
                   : refuse_mismatch(loader, TAC_ERR_TYPE, name, dtype, shape, given);
    tac_value input = tac_input(g, name, dtype, resolved);
    use->node = input.id;
    return input;
}

static binding_use *freezable_use(tac_loader *loader, uint32_t node)
{
    for (size_t i = 0; i < loader->options.input_count; i++)
        if (loader->uses[i].node == node && loader->options.inputs[i].how == TAC_BIND_AS_NEEDED)
            return &loader->uses[i];
    return NULL;
}

/* By node: whether the value is made from it. */
static const bool *find_sources(tac_loader *loader, tac_value value)
{
    bool *reached = tac_loader_take(loader, value.id + 1, sizeof *reached);
    if (tac_loader_failed(loader))
        return NULL;
    reached[value.id] = true;
    for (uint32_t id = value.id; id > 0; id--) {
        tac_node_info node = TAC_INIT(tac_node_info);
        if (reached[id] && tac_graph_node(value.graph, id, &node))
            for (size_t i = 0; i < node.input_count; i++)
                reached[node.inputs[i]] = true;
    }
    return reached;
}

/* The first node that keeps the value from being a constant, if inputs are frozen; or one with no
 * operator. */
static tac_node_info find_obstacle(tac_loader *loader, tac_value value, const bool *reached)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    for (uint32_t id = 1; id <= value.id; id++) {
        if (!reached[id] || !tac_graph_node(value.graph, id, &node))
            continue;
        if (strcmp(node.op, "input") == 0
                ? !freezable_use(loader, id)
                : strcmp(node.op, "state") == 0 || strcmp(node.op, "loop") == 0)
            return node;
    }
    return (tac_node_info){0};
}

bool tac_loader_freeze(tac_loader *loader, tac_value value)
{
    bool may_freeze = false;
    for (size_t i = 0; i < loader->options.input_count; i++)
        may_freeze |= freezable_use(loader, loader->uses[i].node) != NULL;
    const bool *reached = may_freeze ? find_sources(loader, value) : NULL;
    if (!reached || find_obstacle(loader, value, reached).op)
        return tac_loader_failed(loader);
    for (size_t i = 0; i < loader->options.input_count; i++) {
        binding_use *use = &loader->uses[i];
        if (use->node && use->node <= value.id && reached[use->node]) {
            use->needed = loader->try_again = true;
            tac_loader_fail(loader, TAC_ERR_UNSUPPORTED, "an input must be made a constant.");
        }
    }
    return tac_loader_failed(loader);
}

void tac_loader_fail_unknown(tac_loader *loader, tac_value value, const char *what)
{
    const bool *reached = tac_loader_freeze(loader, value) ? NULL : find_sources(loader, value);
    if (!reached)
        return;
    tac_node_info obstacle = find_obstacle(loader, value, reached);
    const char *unbound = obstacle.op && strcmp(obstacle.op, "input") == 0 ? obstacle.name : NULL;
    if (unbound)
        tac_loader_fail(loader, TAC_ERR_UNSUPPORTED,
                        "%s must be known when the model is loaded, but depends on input \"%s\". "
                        "Bind that input to a constant (TAC_BIND_CONSTANT).",
                        what, unbound);
    else
        tac_loader_fail(loader, TAC_ERR_UNSUPPORTED,
                        "%s must be known when the model is loaded, but depends on a flexible "
                        "size or a state. Give the inputs fixed sizes (TAC_BIND_SHAPE).",
                        what);
}

static void report_unmatched(tac_loader *loader, const tac_input_binding *binding)
{
    const tac_model_info *info = &loader->model->info;
    char names[2 * TEXT_BYTES] = "none";
    size_t used = 0;
    for (size_t i = 0; i < info->input_count && used < sizeof names; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s\"%s\"", i ? ", " : "",
                                 info->input_names[i]);
    if (binding->name)
        tac_loader_fail(loader, TAC_ERR_ARGUMENT, "the model has no input \"%s\"; it has %s.",
                        binding->name, names);
    else
        tac_loader_fail(loader, TAC_ERR_ARGUMENT, "%zu inputs were given, but the model has %s.",
                        loader->options.input_count, names);
}

void tac_loader_check_bindings(tac_loader *loader)
{
    for (size_t i = 0; i < loader->options.input_count; i++)
        if (!loader->uses[i].matched)
            report_unmatched(loader, &loader->options.inputs[i]);
    for (size_t i = 0; i < loader->options.dim_count; i++) {
        const char *name = loader->options.dims[i].name;
        if (!name || !tac_names_get(&loader->dims, name))
            tac_loader_fail(loader, TAC_ERR_ARGUMENT,
                            "no input of the model has a dimension named \"%s\".",
                            name ? name : "");
    }
}
