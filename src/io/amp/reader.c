/* Tells the families of amp capture apart, and sees that nothing in one goes unread. */
#include "io/amp/amp.h"
#include "io/formats.h"

#include <math.h>
#include <string.h>

static const struct family {
    const char *key, *format;
    tac_value (*read)(tac_amp *amp, tac_json root);
} families[] = {
    {"architecture", "nam", tac_nam_read},
    {"in_shape", "rtneural", tac_rtneural_read},
    {"model_data", "guitarml", tac_guitarml_read},
    {"residual_channels", "guitarml", tac_smartamp_read},
    {"conv1d_stride", "guitarml", tac_smartamp_pro_read},
};

/* What trainers, libraries of captures and people write beside a network. */
static const char *const descriptive_keys[] = {
    "author",        "comment",        "comments",    "date",           "description",
    "esr",           "info",           "input_batch", "licence",        "license",
    "loss",          "metadata",       "name",        "note",           "notes",
    "output_batch",  "remarks",        "tags",        "title",          "training",
    "training_info", "training_stats", "url",         "validation_esr", "version"};

static bool spells_number(const char *text)
{
    const char *digits = "0123456789", *whole = text + (*text == '-');
    const char *point = whole + strspn(whole, digits), *fraction = point + (*point == '.');
    return point > whole && fraction[strspn(fraction, digits)] == '\0';
}

static bool describes(const char *key, tac_json member)
{
    for (size_t i = 0; i < TAC_COUNT(descriptive_keys); i++)
        if (strcmp(key, descriptive_keys[i]) == 0)
            return true;
    /* Only inside a network does a word choose anything. A number may be written as text. */
    bool is_outermost = strcmp(member.path, key) == 0;
    bool is_words = tac_json_is_text(member) && !spells_number(tac_json_text(member, ""));
    return key[0] == '_' || (is_outermost && is_words);
}

static void read_family(tac_loader *loader, tac_json root)
{
    tac_model_info *info = &loader->model->info;
    tac_amp amp = {.loader = loader, .graph = loader->model->graph, .info = info};
    info->loudness_db = info->input_level_dbu = info->output_level_dbu = NAN;
    for (size_t i = 0; i < TAC_COUNT(families); i++) {
        if (tac_json_has(root, families[i].key)) {
            info->format = families[i].format;
            tac_output("output", families[i].read(&amp, root));
            tac_json_check_read(root, describes);
            tac_graph_set_sample_rate(amp.graph, info->sample_rate);
            tac_graph_set_prewarm(amp.graph, info->prewarm, amp.settles);
            tac_graph_set_levels(amp.graph, info->loudness_db, info->input_level_dbu,
                                 info->output_level_dbu);
            return;
        }
    }
    tac_loader_fail(loader, TAC_ERR_FORMAT,
                    "this JSON is not an amp capture: it has no \"architecture\" (NAM), "
                    "\"in_shape\" (RTNeural, AIDA-X), \"model_data\" (GuitarML), "
                    "\"residual_channels\" (SmartGuitarAmp) or \"conv1d_stride\" (SmartAmpPro).");
}

tac_status tac_amp_read(tac_loader *loader)
{
    tac_json root = tac_json_parse(loader);
    if (!tac_loader_failed(loader))
        read_family(loader, root);
    tac_json_free(root);
    return tac_graph_error(loader->model->graph, NULL);
}
