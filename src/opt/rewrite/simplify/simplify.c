/* Rewrites a graph as a smaller or cheaper one, by the families of rules in simplify/. */
#include "opt/rewrite/passes.h"
#include "opt/rewrite/simplify/rules.h"

/* A rule sees what earlier ones built beneath it, so most graphs settle in two or three rounds. */
enum { MAX_ROUNDS = 8 };

/* Applies the first rule that fits. One may decline by giving none, and is passed over if its
 * result spells a flexible size in another way. */
static tac_value apply_rules(tac_rewriter *rewriter, tac_value value, void *user)
{
    static tac_rule *const rules[] = {
        tac_simplify_views,      tac_fold_constants,  tac_simplify_joins,  tac_simplify_indexing,
        tac_simplify_arithmetic, tac_simplify_layers, tac_split_pools,     tac_merge_pointwise,
        tac_recognise_norms,     tac_merge_shuffles,  tac_simplify_filters};
    for (size_t i = 0; i < TAC_COUNT(rules) && tac_ok(value.graph); i++) {
        tac_value result = rules[i](rewriter, value, user);
        if (tac_is_given(result) && result.id != value.id &&
            tac_has_shape(result, &tac_node_of(value)->shape))
            return result;
    }
    return value;
}

static size_t settle(tac_graph *g)
{
    size_t total = 0;
    for (int round = 0; round < MAX_ROUNDS && tac_ok(g); round++) {
        size_t changes = tac_rewrite(g, apply_rules, NULL);
        changes += tac_merge_duplicates(g);
        /* Last, since it pulls apart the patterns that other rules look for. */
        if (changes == 0 || round > 1)
            changes += tac_rewrite(g, tac_cross_views, NULL);
        if (changes == 0)
            break;
        total += changes;
    }
    return total;
}

size_t tac_simplify(tac_graph *g)
{
    /* Before folding, which would copy a weight for each use, and widen it. */
    size_t total = tac_merge_duplicates(g);
    total += tac_keep_nibbles(g);
    total += tac_rewrite(g, tac_keep_weights_narrow, NULL);
    total += settle(g);
    size_t solved = tac_solve_linear_loops(g);
    return total + (solved ? solved + settle(g) : 0);
}
