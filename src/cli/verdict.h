/* Whether a model's outputs are close enough to those wanted, and how that is told. */
#ifndef TAC_CLI_VERDICT_H
#define TAC_CLI_VERDICT_H

#include "cli/reference.h"
#include "cli/report.h"

typedef struct cli_verdict {
    const cli_session *session;
    struct cli_judged {
        cli_difference difference;
        double allowed; /* As a sum of squares. */
    } *outputs;         /* To be freed. */
    bool has_measured_limits, passed;
} cli_verdict;

/* `tolerance` is the RMS of the error against that of `want`. If it is NULL the model decides,
 * which may take more runs of the reference. */
cli_verdict cli_judge(const cli_session *s, const tac_tensor *got, const tac_tensor *want,
                      const tac_tensor *reference, const double *tolerance);

void cli_print_verdict(const cli_verdict *verdict, const char *against);
void cli_json_verdict(json_object *to, const char *key, const cli_verdict *verdict);

#endif
