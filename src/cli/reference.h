/* The reference evaluator's outputs, and how far from them a right result may be. */
#ifndef TAC_CLI_REFERENCE_H
#define TAC_CLI_REFERENCE_H

#include "cli/session.h"

/* Sums over the elements that are finite on both sides. */
typedef struct cli_difference {
    double error, signal; /* Of squares. */
    double worst;
    size_t not_finite;  /* The other elements, where they differ. */
    bool shapes_differ; /* Then there are no sums. */
} cli_difference;

cli_difference cli_difference_of(const tac_tensor *got, const tac_tensor *want);

/* Zeroed outputs in the reference's shapes, then the session's own inputs. Give them to
 * cli_tensors_free with the count of outputs. */
tac_tensor *cli_whole_arguments(const cli_session *session);

/* The same, with the outputs computed. Each rounding of a value within `doubt` of a tie goes the
 * other way, as it may wherever a sum is taken in another order. In a graph with none, each running
 * total moves by its last bit instead. */
tac_tensor *cli_reference(const cli_session *session, double doubt);

bool cli_has_rounding(const tac_graph *g);
bool cli_has_running_total(const tac_graph *g);
bool cli_has_f16(const tac_graph *g);

/* The step between a quantised output's values; 0 for any other output. */
double cli_output_step(const tac_graph *g, size_t output);

#endif
