#include "graph/sizes/require.h"

#include "graph/core/checks.h"

/* b - a is not negative or, if `exact`, is zero. */
static bool require(tac_graph *g, tac_dim a, tac_dim b, bool exact, const char *rule)
{
    if (!tac_check_dim(g, "a size", a) || !tac_check_dim(g, "a size", b))
        return false;
    if (tac_dim_is_fixed(a) && tac_dim_is_fixed(b))
        return exact ? a == b : a <= b;
    if (tac_proven_at_most(g, a, b) && (!exact || tac_proven_at_most(g, b, a)))
        return true;
    tac_dim slack = tac_dim_sub(g, b, a);
    if (!tac_ok(g) || tac_proven_at_most(g, slack, -1) ||
        (exact && tac_proven_at_most(g, 1, slack)))
        return false;

    const tac_size *size = tac_size_of(&g->sizes, slack);
    if (size && !(exact ? size->checked_zero : size->checked_not_negative)) {
        const char *message =
            tac_check_message(g, "%s, so %s must %s %s.", rule, tac_show_dim(g, b),
                              exact ? "equal" : "be at least", tac_show_dim(g, a));
        tac_add_check(g, (tac_size_check){slack, exact, message});
    }
    return tac_ok(g);
}

bool tac_require_equal(tac_graph *g, tac_dim a, tac_dim b, const char *rule)
{
    return require(g, b, a, true, rule);
}

bool tac_require_at_most(tac_graph *g, tac_dim a, tac_dim b, const char *rule)
{
    return require(g, a, b, false, rule);
}

void tac_carry_check(tac_graph *g, tac_size_check check)
{
    if (tac_proven_at_most(g, 0, check.slack) &&
        (!check.exact || tac_proven_at_most(g, check.slack, 0)))
        return;
    check.message = tac_graph_string(g, check.message);
    if (tac_dim_is_fixed(check.slack))
        tac_refuse(g, TAC_ERR_SHAPE, "the inputs' sizes do not suit %s", check.message);
    else
        tac_add_check(g, check);
}

void tac_dim_require(tac_graph *g, tac_dim a, tac_dim b, const char *rule)
{
    tac_enter_graph(g, "dim_require");
    rule = rule ? rule : "the graph requires it";
    if (!tac_require_at_most(g, a, b, rule))
        tac_refuse(g, TAC_ERR_SHAPE, "%s, so %s must be at least %s.", rule, tac_show_dim(g, b),
                   tac_show_dim(g, a));
    tac_leave(g, TAC_NONE);
}

bool tac_check_size(tac_value x, int axis, tac_dim size)
{
    if (!tac_require_equal(x.graph, tac_node_of(x)->shape.dims[axis], size, "sizes must agree"))
        tac_refuse(x.graph, TAC_ERR_SHAPE, "%s, but the size of its axis %d must be %s.",
                   tac_show(x), axis, tac_show_dim(x.graph, size));
    return tac_ok(x.graph);
}

bool tac_check_shape(tac_value x, const char *what, tac_shape shape)
{
    tac_shape given = tac_shape_of(x);
    bool fits = given.rank == shape.rank;
    for (int axis = 0; fits && axis < shape.rank; axis++)
        fits = tac_require_equal(x.graph, given.dims[axis], shape.dims[axis], "sizes must agree");
    if (!fits)
        tac_refuse(x.graph, TAC_ERR_SHAPE, "%s, but the shape of %s must be %s.", tac_show(x), what,
                   tac_show_shape(x.graph, shape));
    return tac_ok(x.graph);
}
