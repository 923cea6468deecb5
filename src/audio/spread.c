/* Spreads a network's work evenly, though it falls due in bursts.
 *
 * Frames wait in their queue, and are taken in short calls that run in parts. Each frame that comes
 * in earns credit, at a rate that pays for one period's work within the extra latency. So a costly
 * call takes most of a period, and the cheap ones behind it then catch up. A call that is due is
 * finished whatever the credit, so a poor estimate costs evenness and never a sample. */
#include "audio/network.h"

enum {
    CALLS_A_PERIOD = 16,
    SHORTEST_CALL = 8,    /* Below this, a stream's calls cost more than their frames. */
    SHORTEST_PERIOD = 32, /* Of a stream that is worth spreading. */
    MOST_WEIGHED_CALLS = 64
};

#define NO_LIMIT (INT64_MAX / 2)

void tac_plan_spread(tac_network *network, int64_t bound)
{
    if (network->period < (network->streams ? SHORTEST_PERIOD : 2))
        return;
    network->spread.frames = network->period;
    if (network->streams)
        network->most =
            tac_min64(tac_max64(network->period / CALLS_A_PERIOD, SHORTEST_CALL), bound);
}

static tac_status begin_copy(tac_network *network, int64_t copy) TAC_RT
{
    network->spread.copy = copy < network->routing.copies ? copy : -1;
    if (network->spread.copy < 0)
        return TAC_OK;
    return tac_execute_begin(network->copies[copy], tac_network_arguments(network, copy),
                             network->port_count);
}

static tac_status begin_call(tac_network *network, int64_t frames) TAC_RT
{
    tac_status status = tac_network_size_call(network, frames);
    return status == TAC_OK ? begin_copy(network, 0) : status;
}

/* Goes on until every copy has finished, or the budget is spent. */
static tac_status resume_call(tac_network *network, int64_t *budget) TAC_RT
{
    tac_status status = TAC_OK;
    for (bool finished = true; status == TAC_OK && finished && network->spread.copy >= 0;) {
        status = tac_execute_resume(network->copies[network->spread.copy], budget, &finished);
        if (status == TAC_OK && finished)
            status = begin_copy(network, network->spread.copy + 1);
    }
    return status;
}

/* A failure is left for the rehearsal. */
static int64_t cost_of_calls(tac_network *network, int64_t calls)
{
    int64_t budget = NO_LIMIT;
    for (int64_t i = 0; i < calls; i++)
        if (begin_call(network, network->most) != TAC_OK || resume_call(network, &budget) != TAC_OK)
            break;
    return NO_LIMIT - budget;
}

void tac_weigh_spread(tac_network *network)
{
    int64_t period = network->period, most = network->most, warm_up = network->latency;
    for (const tac_network_port *port = network->ports;
         port < network->ports + network->output_count; port++)
        if (port->hop > 0)
            warm_up = tac_max64(warm_up, tac_ceil_div(port->latency * port->hop, port->frames));
    tac_clear_planes(network->in, most);
    cost_of_calls(network, tac_ceil_div(warm_up + period, most));

    int64_t calls = tac_min64(period / tac_gcd(period, most), MOST_WEIGHED_CALLS);
    calls = tac_max64(calls, tac_ceil_div(period, most));
    int64_t periods = calls * most / period;
    int64_t frames_to_pay = tac_network_backlog(network) - (most - 1);
    network->spread.cost_a_frame =
        (double)cost_of_calls(network, calls) / (double)(periods * frames_to_pay);
}

tac_status tac_run_spread(tac_network *network, tac_queue *to, tac_queue *from) TAC_RT
{
    tac_spread *spread = &network->spread;
    int64_t held = from->count + (spread->copy >= 0 ? network->frames : 0);
    spread->credit += (double)(held - spread->held) * spread->cost_a_frame;
    spread->held = held;
    while (spread->copy >= 0 || from->count >= network->most) {
        bool due = spread->held > tac_network_backlog(network);
        int64_t granted = due ? NO_LIMIT : (int64_t)spread->credit, budget = granted;
        if (granted <= 0)
            return TAC_OK;
        tac_status status = TAC_OK;
        if (spread->copy < 0)
            status = begin_call(network, tac_network_take(network, from));
        if (status == TAC_OK)
            status = resume_call(network, &budget);
        spread->credit -= (double)(granted - budget);
        if (status != TAC_OK || spread->copy >= 0)
            return status;
        if (due && spread->credit < 0) /* A debt would make the next call late too. */
            spread->credit = 0;
        spread->held -= network->frames;
        if ((status = tac_network_give(network, to)) != TAC_OK)
            return status;
    }
    if (spread->credit > 0) /* Saved up, it would pay for a burst. */
        spread->credit = 0;
    return TAC_OK;
}
