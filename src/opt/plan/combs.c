/* Recognises the bodies that are only delay lines; see tac_comb. */
#include "opt/plan/machine.h"

/* By term: the number of the f32 port that fills it, and of the one that takes it; or -1. */
typedef struct term_ports {
    int in, out;
} term_ports;

static const term_ports *number_ports(tac_compiler *c, const tac_scalar_body *body)
{
    term_ports *ports = tac_scratch(c, body->count, sizeof *ports);
    memset(ports, -1, (size_t)body->count * sizeof *ports);
    for (int role = 0, number = 0; role < TAC_ROLES; role++) {
        for (int p = 0; p < body->ports[role].count; p++, number++) {
            const tac_loop_port *port = &body->ports[role].items[p];
            if (tac_node_at(c, body->operands.items[port->operand])->dtype == TAC_F32)
                *(role == TAC_ROLE_JOINED ? &ports[port->at].out : &ports[port->at].in) = number;
        }
    }
    return ports;
}

static int from_outside(const tac_scalar_body *body, const term_ports *ports, int term)
{
    return body->terms[term].next < 0 ? ports[term].in : -1;
}

/* Returns how many terms the comb stands for, or 0. */
static int match_comb(const tac_scalar_body *body, const term_ports *ports, int delay,
                      tac_comb *comb)
{
    const tac_loop_instruction *line = &body->terms[delay].in;
    int fed = line->from[0], next = body->terms[fed].next;
    *comb = (tac_comb){.x = ports[fed].in,
                       .back = from_outside(body, ports, line->from[1]),
                       .feedback = -1,
                       .fed = -1,
                       .delayed = ports[delay].out,
                       .line = line->detail};
    if (next >= 0) {
        const tac_loop_instruction *sum = &body->terms[next].in;
        if (sum->opcode != TAC_LOOP_MULTIPLY_ADD ||
            (sum->from[0] != delay && sum->from[1] != delay))
            return 0;
        comb->fed = ports[fed].in;
        comb->feedback = from_outside(body, ports, sum->from[sum->from[0] == delay]);
        comb->x = comb->feedback < 0 ? -1 : from_outside(body, ports, sum->from[2]);
    }
    return comb->x < 0 || comb->back < 0 || comb->delayed < 0 ? 0 : 1 + (next >= 0);
}

bool tac_find_combs(tac_compiler *c, const tac_scalar_body *body, tac_loop_program *program)
{
    const term_ports *ports = number_ports(c, body);
    tac_comb *combs = tac_scratch(c, body->line_count, sizeof *combs);
    int count = 0, unmatched = 0;
    for (int t = 0; t < body->count; t++) {
        if (!tac_term_runs(&body->terms[t]))
            continue;
        unmatched++;
        if (body->terms[t].in.opcode == TAC_LOOP_DELAY)
            unmatched -= match_comb(body, ports, t, &combs[count++]);
    }
    if (unmatched > 0 || count == 0 || count != body->ports[TAC_ROLE_JOINED].count)
        return false;
    program->combs = tac_keep_copy(c, combs, count, sizeof *combs);
    program->comb_count = count;
    return true;
}
