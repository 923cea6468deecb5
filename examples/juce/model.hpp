// A model, and what a project must store to have it again. It never changes, so threads share it.
#ifndef EXAMPLES_JUCE_MODEL_HPP
#define EXAMPLES_JUCE_MODEL_HPP

#include <juce_core/juce_core.h>
#include <memory>
#include <tactus/audio.h>

struct Model {
    juce::String path;      // Empty for the built-in one. It may be another machine's.
    juce::MemoryBlock copy; // The file, if it is small and needs no other.
    std::shared_ptr<const tac_graph> graph;
    juce::String problem; // Why there is no graph.

    static std::shared_ptr<const Model> builtIn();
    static std::shared_ptr<const Model> open(const juce::File &file);
    // From the copy or, failing that, the path. It keeps both, whether or not it loads.
    static std::shared_ptr<const Model> restore(const juce::String &path, juce::MemoryBlock copy);

    juce::String name() const;
    // Compiles it, and hands it to the audio thread. After a failure the old model plays on.
    juce::Result playOn(tac_processor *processor) const;
};

struct FreeProcessor {
    void operator()(tac_processor *processor) const
    {
        tac_processor_free(processor);
    }
};
using ProcessorPointer = std::unique_ptr<tac_processor, FreeProcessor>;

// Fades to the input as it is.
void passThrough(tac_processor *processor);

// For names and messages, which come from files and so may not be UTF-8.
juce::String textOf(const char *text);

#endif
