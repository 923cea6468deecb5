/* Sizes from data, branches and loops with a condition, for any reader. */
#ifndef TAC_IO_COMMON_FLOW_H
#define TAC_IO_COMMON_FLOW_H

#include "io/common/loader.h"

/* One element of a value of fixed shape, as an i64 scalar. */
tac_value tac_element_of(tac_value value, int64_t index);

/* That element as a size. One that data decides must not be negative, and has the least bound that
 * shapes give, or `bound`, which may be TAC_ANY. One that is known may be any number. */
tac_dim tac_loader_size(tac_loader *loader, tac_value value, int64_t index, tac_dim bound);

/* The side of a branch that is being built. */
typedef struct tac_side {
    tac_branch branch;
    bool is_true;
    const struct tac_side *outer;
} tac_side;

/* A value from outside, as the side must be given it. `side` may be NULL. */
tac_value tac_side_input(const tac_side *side, tac_value x);

/* Builds one side, and stores its results. `side` is NULL if it is the only one. */
typedef void tac_side_builder(void *user, bool is_true, const tac_side *side, tac_value *results);

/* If the sides' ranks differ, or the shapes do not allow one of them, it takes the one with which
 * the model loads, and each call checks the condition. `place` stands for this branch in the file's
 * bytes. */
void tac_loader_if(tac_loader *loader, const void *place, tac_value condition,
                   tac_side_builder *build, void *user, tac_value *results, size_t count);

/* A loop of as many turns as there can be, whose body is a side that runs while a condition holds.
 * Carry values in `loop`, and give them to `body`. */
typedef struct tac_while {
    tac_loop loop;
    tac_side body;
    tac_dim turns;
    tac_value goes_on, done, most; /* The last two count turns. */
} tac_while;

/* `most` is a number of turns after which it stops in any case, or none. */
void tac_while_begin(tac_loader *loader, tac_while *w, tac_value condition, tac_value most);
/* Gives a carried value the body's result. */
void tac_while_update(tac_loader *loader, const tac_while *w, tac_value carried, tac_value next);
/* The body's value, or zeros once the loop has stopped: something for tac_loop_join. */
tac_value tac_while_part(const tac_while *w, tac_value value);
/* After the updates. Returns the number of turns that ran; a call that needs more fails. */
tac_dim tac_while_end(tac_loader *loader, tac_while *w, tac_value condition);

/* A carried value whose size may change on some axes. It is kept padded, by up to the size limit.
 */
typedef struct tac_elastic {
    tac_value padded, seen;        /* The second is what the body sees. */
    tac_value sizes[TAC_MAX_RANK]; /* Carried; none for an axis that stays as it is. */
} tac_elastic;

/* `axes` has a bit for each that may change. */
tac_elastic tac_elastic_carry(tac_loader *loader, const tac_while *w, tac_value initial,
                              uint32_t axes);
void tac_elastic_update(tac_loader *loader, const tac_while *w, const tac_elastic *e,
                        tac_value next);
tac_value tac_elastic_last(const tac_while *w, const tac_elastic *e);

bool tac_size_is_from_data(const tac_graph *g, tac_dim size);
/* Whether a loop's body means to change `size`, and `next` is not just another spelling of it. */
bool tac_size_changes(tac_graph *g, tac_dim size, tac_dim next);

/* Has the model read again, in the light of some fact, from 1, about a place in the file. */
void tac_loader_remember(tac_loader *loader, const void *place, size_t fact);
bool tac_loader_recalls(tac_loader *loader, const void *place, size_t fact);

/* Whether a side has been taken while the other is yet to be tried. */
bool tac_loader_can_backtrack(const tac_loader *loader);
/* For tac_load, after a try with a wrong shape: takes another side, if one is left. */
bool tac_loader_backtrack(tac_loader *loader);

#endif
