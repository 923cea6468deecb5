/* NNEF text into trees. */
#ifndef TAC_IO_NNEF_SYNTAX_PARSE_H
#define TAC_IO_NNEF_SYNTAX_PARSE_H

#include "io/nnef/syntax/document.h"

#define NNEF_GRAPH_FILE "graph.nnef"
#define NNEF_QUANT_FILE "graph.quant"

/* These leave fragments and quantisations on their symbols. Check the document's status after. */
nnef_graph tac_nnef_parse_graph(nnef_document *doc, const char *text, size_t length);
void tac_nnef_parse_quantization(nnef_document *doc, const char *text, size_t length);
/* A standard operation's parameters, where one with no type is a tensor<scalar>. */
void tac_nnef_parse_signature(nnef_document *doc, const char *text, nnef_fragment *fragment);

#endif
