#include "model.hpp"

#include "built_in.h"

#include <cstring>
#include <tactus/io.h>

// Hosts store the state often, and in every copy of a project.
constexpr juce::int64 largestCopy = 8 << 20;

std::shared_ptr<const Model> Model::builtIn()
{
    auto model = std::make_shared<Model>();
    model->graph = std::shared_ptr<tac_graph>(built_in_graph(), tac_graph_free);
    return model;
}

static tac_model *loadCopy(const juce::MemoryBlock &copy)
{
    return copy.isEmpty() ? nullptr
                          : tac_load_memory(copy.getData(), copy.getSize(), nullptr, nullptr);
}

static std::shared_ptr<const Model> finish(Model model, tac_model *loaded)
{
    tac_error error{};
    if (!loaded)
        loaded = tac_load(model.path.toRawUTF8(), nullptr, &error);
    if (loaded)
        model.graph = {std::shared_ptr<tac_model>(loaded, tac_model_free), tac_model_graph(loaded)};
    else
        model.problem = textOf(error.message);
    return std::make_shared<const Model>(std::move(model));
}

std::shared_ptr<const Model> Model::open(const juce::File &file)
{
    Model model;
    model.path = file.getFullPathName();
    if (file.existsAsFile() && file.getSize() <= largestCopy)
        file.loadFileAsData(model.copy);
    tac_model *loaded = loadCopy(model.copy);
    if (!loaded)
        model.copy.reset();
    return finish(std::move(model), loaded);
}

std::shared_ptr<const Model> Model::restore(const juce::String &path, juce::MemoryBlock copy)
{
    if (path.isEmpty())
        return builtIn();
    if (copy.isEmpty() && juce::File::isAbsolutePath(path) && juce::File(path).exists())
        return open(juce::File(path));
    Model model;
    model.path = path;
    model.copy = std::move(copy);
    tac_model *loaded = loadCopy(model.copy);
    return finish(std::move(model), loaded);
}

juce::String Model::name() const
{
    return path.isEmpty() ? "Bitcrusher" : path.substring(path.lastIndexOfAnyOf("/\\") + 1);
}

juce::Result Model::playOn(tac_processor *processor) const
{
    if (!graph)
        return juce::Result::fail(problem);
    auto options = TAC_INIT(tac_play_options);
    options.knobs_by_position = true;
    tac_error error;
    if (tac_processor_play(processor, graph.get(), &options, &error) != TAC_OK)
        return juce::Result::fail(textOf(error.message));
    return juce::Result::ok();
}

void passThrough(tac_processor *processor)
{
    tac_graph *g = tac_graph_new();
    tac_output("out", tac_input(g, "in", TAC_F32, TAC_SHAPE(TAC_ANY)));
    tac_processor_play(processor, g, nullptr, nullptr);
    tac_graph_free(g);
}

juce::String textOf(const char *text)
{
    return juce::String::createStringFromData(text, int(std::strlen(text)));
}
