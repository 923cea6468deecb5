/* Delay lines that run for all their turns at once; see tac_comb. */
#include "kernels/loop/loop.h"

typedef struct strided {
    float *at;
    int64_t stride;
} strided;

static strided open_port(const tac_step *step, const tac_worker *worker, int port)
{
    strided s;
    s.at = (float *)tac_port_data(step, worker, port, step->sizes[0], &s.stride);
    return s;
}

TAC_INLINE float *take(strided *s)
{
    float *now = s->at;
    s->at += s->stride;
    return now;
}

TAC_INLINE void run_comb(const tac_step *step, const tac_worker *worker, const tac_comb *comb,
                         bool feeds_back, bool sweeps)
{
    int32_t longest = ((const tac_loop_program *)step->params)->lines[comb->line].longest;
    tac_line line = tac_open_line(tac_lines_data(step, worker, comb->line), longest);
    strided x = open_port(step, worker, comb->x), back = open_port(step, worker, comb->back);
    strided y = open_port(step, worker, comb->delayed);
    strided feedback = feeds_back ? open_port(step, worker, comb->feedback) : x;
    float *kept = feeds_back ? open_port(step, worker, comb->fed).at : NULL;
    float fed = feeds_back ? *kept : 0;
    tac_tap tap = tac_tap_at(*back.at, longest);
    for (int64_t turns = tac_turns_of(step) - step->sizes[0]; turns > 0; turns--) {
        tap = sweeps ? tac_tap_at(*take(&back), longest) : tap;
        tac_write_line(&line, feeds_back ? fed : *take(&x));
        float delayed = *take(&y) = tac_read_line(&line, tap);
        fed = feeds_back ? *take(&x) + *take(&feedback) * delayed : 0;
    }
    if (feeds_back)
        *kept = fed;
    tac_close_line(line);
}

void tac_run_combs(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_loop_program *program = step->params;
    if (step->sizes[0] == tac_turns_of(step))
        return;
    for (const tac_comb *comb = program->combs + begin; comb < program->combs + end; comb++) {
        if (comb->feedback < 0)
            run_comb(step, worker, comb, false, true);
        else if (comb->back >= program->port_starts[TAC_ROLE_EACH])
            run_comb(step, worker, comb, true, true);
        else
            run_comb(step, worker, comb, true, false);
    }
}
