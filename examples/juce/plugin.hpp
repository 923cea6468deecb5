// The plug-in: a tac_processor, the host's parameters, and the saved state.
#ifndef EXAMPLES_JUCE_PLUGIN_HPP
#define EXAMPLES_JUCE_PLUGIN_HPP

#include "model.hpp"

#include <array>
#include <atomic>
#include <juce_audio_processors/juce_audio_processors.h>
#include <mutex>

// A host wants a fixed list of parameters, so these set the first knobs of whichever model plays.
constexpr size_t knobCount = 4;

class Plugin final : public juce::AudioProcessor, private juce::Timer
{
  public:
    struct Status {
        std::shared_ptr<const Model> model = Model::builtIn();
        juce::StringArray knobNames;
        juce::String problem;
    };

    Plugin();
    ~Plugin() override;

    // These return at once. If the model does not play, the old one goes on.
    void choose(const juce::File &file);
    void chooseBuiltIn();

    Status status() const;
    // The greatest sample since it was last asked.
    float takePeak(size_t channel);

    std::array<juce::AudioParameterFloat *, knobCount> knobs{};

    bool isBusesLayoutSupported(const BusesLayout &layout) const override;
    void prepareToPlay(double rate, int longestBlock) override;
    void reset() override;
    void processBlock(juce::AudioBuffer<float> &block, juce::MidiBuffer &) override;
    void processBlockBypassed(juce::AudioBuffer<float> &block, juce::MidiBuffer &) override;
    using AudioProcessor::processBlock;
    using AudioProcessor::processBlockBypassed;
    void getStateInformation(juce::MemoryBlock &state) override;
    void setStateInformation(const void *state, int bytes) override;
    juce::AudioProcessorEditor *createEditor() override;

    // clang-format off
    const juce::String getName() const override { return JucePlugin_Name; }
    double getTailLengthSeconds() const override { return tailSeconds; }
    void releaseResources() override {}
    bool hasEditor() const override { return true; }
    bool acceptsMidi() const override { return false; }
    bool producesMidi() const override { return false; }
    int getNumPrograms() override { return 1; }
    int getCurrentProgram() override { return 0; }
    void setCurrentProgram(int) override {}
    const juce::String getProgramName(int) override { return {}; }
    void changeProgramName(int, const juce::String &) override {}
    // clang-format on

  private:
    enum class OnFailure { keepOld, passThrough };

    void play(std::shared_ptr<const Model> model, OnFailure onFailure);
    void offer(std::shared_ptr<const Model> model);
    void reportLatency();
    void sendKnobs();
    void delayDry(juce::AudioBuffer<float> &block, bool replaces);
    void timerCallback() override;

    // Held for each of tactus's [loader thread] calls. The audio thread takes no lock: `processor`
    // changes only in prepareToPlay, which no host runs beside processBlock.
    std::recursive_mutex loading;
    ProcessorPointer processor;
    double processorRate = 0;

    mutable std::mutex showing; // Held only to copy `shown`, so nobody waits for a load.
    Status shown;

    std::atomic<bool> hasNews{false}; // For the host, which is told on the message thread.
    std::atomic<int> latency{0};
    std::atomic<double> tailSeconds{0};
    std::array<std::atomic<float>, 2> peaks{};

    juce::AudioBuffer<float> dry; // A ring of the input, so that a bypass keeps the latency.
    int dryEnd = 0;

    juce::ThreadPool loader{1};
};

#endif
