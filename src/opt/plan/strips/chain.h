/* A chain: nodes on large images that can be computed together, a strip at a time. */
#ifndef TAC_OPT_PLAN_STRIPS_CHAIN_H
#define TAC_OPT_PLAN_STRIPS_CHAIN_H

#include "opt/compiler.h"
#include "opt/rewrite/parts.h"

enum { TAC_STRIP_DIRECTIONS = 2 };

/* Places along an axis, some of which may lie outside it. The axis is -1 for none. */
typedef struct tac_span_of_axis {
    int axis;
    tac_dim start, count;
} tac_span_of_axis;

/* A part of a value. It is whole along the axes that neither span names. */
typedef struct tac_strip {
    tac_span_of_axis spans[TAC_STRIP_DIRECTIONS];
} tac_strip;

typedef struct tac_link {
    uint32_t readers; /* Nodes, of the whole graph. */
    bool is_port;
    bool is_cheap; /* It is no more than an input's levels, so each reader may have its own. */
} tac_link;

typedef struct tac_member {
    bool is_member, is_result;
    tac_strip needed;
    tac_strip own; /* What a result gives of itself in each turn. */

    uint32_t reads;     /* By members. */
    bool clashes;       /* They need parts of it that are not near each other. */
    tac_id step;        /* The last node of the step that it is likely to be in. */
    bool is_hosted;     /* The step that ends here has its kernel. */
    bool is_stored;     /* It is likely to need memory of its own. */
    bool is_past_large; /* It, or a member that needs it, is large. */
    tac_id last_reader;
    double freed; /* The bytes that it is the last to read. */
} tac_member;

typedef struct tac_chain {
    tac_compiler *c;
    const tac_nesting *nesting;
    const tac_link *links; /* By node. */
    tac_member *members;   /* By node. */
    tac_id first, lead;    /* The members lie from one to the other. */

    /* What tracing finds. */
    double bytes; /* The most that the members are likely to hold at once. */
    double work;  /* The bytes that they make, for each of the lead's. */
    bool saves;   /* Some large value would otherwise be stored whole. */
    bool has_filter;
} tac_chain;

/* Finds the members, and what each must compute, for this strip of the lead. */
void tac_trace_chain(tac_chain *chain, tac_id lead, const tac_strip *strip);

/* An axis's place among those that a resize changes, or -1. */
int tac_resized_place(const tac_node *node, int axis);

/* Of a strip of the node or, given NULL, of it all, at the bounds of the sizes. */
double tac_strip_bytes(tac_compiler *c, tac_id id, const tac_strip *strip);

/* What is not worth cutting up. */
enum { TAC_SMALL_IMAGE_BYTES = 256 << 10 };

#endif
