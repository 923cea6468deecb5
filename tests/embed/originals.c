/* Prints the portraits that graphs must have once they are built from C.
 *
 *     embed_originals special              also saves each graph as NAME.c
 *     embed_originals random               likewise
 *     embed_originals load NAME MODEL...
 */
#include "portrait.h"
#include "random/generator.h"
#include "special.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>

static void save(const char *name, tac_graph *g)
{
    char path[64];
    (void)snprintf(path, sizeof path, "%s.c", name);
    tac_error error;
    (void)setlocale(LC_NUMERIC, "");
    if (tac_save(g, path, &error) != TAC_OK) {
        fprintf(stderr, "%s: %s\n", name, error.message);
        exit(1);
    }
    (void)setlocale(LC_NUMERIC, "C");
    print_portrait(name, g);
    tac_graph_free(g);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "special") == 0) {
        for (const special_graph *special = special_graphs; special->name; special++) {
            tac_graph *g = tac_graph_new();
            special->build(g);
            save(special->name, g);
        }
    } else if (argc == 2 && strcmp(argv[1], "random") == 0) {
        for (unsigned seed = 1; seed <= trial_count(150); seed++) {
            random_graph r;
            random_graph_build(&r, seed);
            char name[32];
            (void)snprintf(name, sizeof name, "seed%u", seed);
            save(name, r.g);
        }
    } else {
        for (int i = 2; i + 1 < argc; i += 2) {
            tac_model *model = tac_load(argv[i + 1], NULL, NULL);
            print_portrait(argv[i], model ? tac_model_graph(model) : NULL);
            tac_model_free(model);
        }
    }
    return 0;
}
