// Draws what the model makes of a sine wave. It has a tac_processor and a thread of its own, so
// neither the sound nor the window waits for it.
#ifndef EXAMPLES_JUCE_SCOPE_HPP
#define EXAMPLES_JUCE_SCOPE_HPP

#include "plugin.hpp"

#include <vector>

class Scope final : public juce::Component, private juce::Thread, private juce::AsyncUpdater
{
  public:
    explicit Scope(const Plugin &source);
    ~Scope() override;

    void paint(juce::Graphics &g) override;

  private:
    void run() override;
    void handleAsyncUpdate() override;

    const Plugin &plugin;
    std::mutex drawing;
    std::vector<float> wave;
};

#endif
