#include "graph/sizes/measured.h"

#include "base/numbers.h"

#include <stdio.h>

tac_dim tac_new_measured_size(tac_graph *g, tac_dim least, tac_dim greatest)
{
    int64_t most;
    tac_dim_range(g, greatest, NULL, &most);
    char name[32];
    (void)snprintf(name, sizeof name, "count.%zu", g->sizes.measured_count++);
    tac_dim dim =
        tac_dim_new(g, name, most > TAC_MAX_ELEMENTS ? TAC_ANY : TAC_UPTO(tac_max64(most, 0)));
    if (!tac_ok(g))
        return 0;
    tac_size *size = &g->sizes.items[tac_size_index(dim)];
    size->a = least;
    size->b = greatest;
    size->from_data = true;
    return dim;
}

static bool is_not_negative(tac_graph *g, tac_dim_bounds x)
{
    return tac_proven_at_most(g, 0, x.least);
}

static tac_dim_bounds bound_operation(tac_graph *g, tac_dim_kind kind, tac_dim_bounds a,
                                      tac_dim_bounds b)
{
    bool by_number = b.least == b.greatest && tac_dim_is_fixed(b.least);
    if (kind == TAC_DIM_DIV && !by_number) {
        tac_dim most = tac_dim_max(g, a.greatest, tac_dim_mul(g, a.least, -1));
        return (tac_dim_bounds){tac_dim_mul(g, most, -1), most};
    }
    tac_dim low = tac_dim_apply(g, kind, a.least, b.least);
    tac_dim high = tac_dim_apply(g, kind, a.greatest, b.greatest);
    if (kind != TAC_DIM_MUL && kind != TAC_DIM_DIV)
        return (tac_dim_bounds){low, high};
    if (by_number || (is_not_negative(g, a) && is_not_negative(g, b)))
        return by_number && b.least < 0 ? (tac_dim_bounds){high, low} : (tac_dim_bounds){low, high};
    tac_dim mixed[] = {tac_dim_mul(g, a.least, b.greatest), tac_dim_mul(g, a.greatest, b.least)};
    return (tac_dim_bounds){
        tac_dim_min(g, tac_dim_min(g, low, high), tac_dim_min(g, mixed[0], mixed[1])),
        tac_dim_max(g, tac_dim_max(g, low, high), tac_dim_max(g, mixed[0], mixed[1]))};
}

typedef struct bounded {
    bool is_needed;
    tac_dim_bounds bounds;
} bounded;

/* NULL if the size is its own bounds. */
static bounded *entry_of(const tac_graph *g, bounded *table, size_t kept, tac_dim dim)
{
    return tac_is_from_data(g, dim) && tac_size_index(dim) >= kept
               ? &table[tac_size_index(dim) - kept]
               : NULL;
}

tac_dim_bounds tac_bounds_without_data(tac_graph *g, tac_dim dim, size_t kept)
{
    tac_dim_bounds bounds = {dim, dim};
    size_t count = tac_is_from_data(g, dim) ? tac_size_index(dim) + 1 : 0;
    bounded *table = count > kept ? tac_graph_scratch(g, count - kept, sizeof *table) : NULL;
    if (!table)
        return bounds;
    table[count - kept - 1].is_needed = true;
    for (size_t i = count; i-- > kept;) {
        for (int k = 0; k < 2 && table[i - kept].is_needed; k++) {
            bounded *operand =
                entry_of(g, table, kept, k ? g->sizes.items[i].b : g->sizes.items[i].a);
            if (operand)
                operand->is_needed = true;
        }
    }
    for (size_t i = kept; i < count; i++) {
        tac_size size = g->sizes.items[i];
        if (!table[i - kept].is_needed)
            continue;
        const bounded *left = entry_of(g, table, kept, size.a),
                      *right = entry_of(g, table, kept, size.b);
        tac_dim_bounds a = left ? left->bounds : (tac_dim_bounds){size.a, size.a};
        tac_dim_bounds b = right ? right->bounds : (tac_dim_bounds){size.b, size.b};
        bounds = table[i - kept].bounds = size.kind == TAC_DIM_SYMBOL
                                              ? (tac_dim_bounds){a.least, b.greatest}
                                              : bound_operation(g, size.kind, a, b);
    }
    tac_release(&g->pool.allocator, table);
    return bounds;
}
