#include "scope.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

// In frames: a 200 Hz tone at 48 kHz, of which two cycles are shown once ten have passed.
constexpr size_t cycle = 240, settling = 10 * cycle, visible = 2 * cycle;

static std::vector<float> sine(size_t frames)
{
    std::vector<float> samples(frames);
    for (size_t i = 0; i < frames; i++)
        samples[i] = 0.8F * std::sin(juce::MathConstants<float>::twoPi * float(i % cycle) / cycle);
    return samples;
}

static std::vector<float> respond(tac_processor *processor)
{
    auto samples = sine(settling + visible + size_t(tac_processor_latency(processor)));
    tac_processor_reset(processor);
    tac_processor_process(processor, samples.data(), samples.data(), samples.size());
    return {samples.end() - visible, samples.end()};
}

Scope::Scope(const Plugin &source) : Thread("Scope"), plugin(source)
{
    startThread();
}

Scope::~Scope()
{
    stopThread(-1);
}

void Scope::run()
{
    auto options = TAC_INIT(tac_processor_options);
    options.no_fades = true;
    ProcessorPointer processor;
    std::shared_ptr<const Model> model;
    std::array<float, knobCount> positions{};
    for (; !threadShouldExit(); wait(30)) {
        auto latest = plugin.status().model;
        bool changed = latest != model;
        if (changed) {
            model = latest;
            processor.reset(tac_processor_new(&options, nullptr));
            model->playOn(processor.get());
        }
        for (size_t i = 0; i < knobCount; i++) {
            float position = *plugin.knobs[i];
            changed |= std::exchange(positions[i], position) != position;
            tac_processor_set_knob(processor.get(), i, position);
        }
        if (!changed)
            continue;
        auto response = respond(processor.get());
        std::lock_guard lock(drawing);
        wave.swap(response);
        triggerAsyncUpdate();
    }
}

void Scope::handleAsyncUpdate()
{
    repaint();
}

static juce::Path curve(const std::vector<float> &samples, juce::Rectangle<float> area, float top)
{
    juce::Path path;
    for (size_t i = 0; i < samples.size(); i++) {
        auto point = area.getRelativePoint(float(i) / (visible - 1), 0.5F - samples[i] / top / 2);
        if (i == 0)
            path.startNewSubPath(point);
        else
            path.lineTo(point);
    }
    return path;
}

void Scope::paint(juce::Graphics &g)
{
    std::lock_guard lock(drawing);
    float top = 1;
    for (float sample : wave)
        top = std::max(top, std::abs(sample));
    auto area = getLocalBounds().toFloat();
    g.setColour(juce::Colours::black.withAlpha(0.4F));
    g.fillRoundedRectangle(area, 6);
    g.setColour(juce::Colours::grey);
    g.strokePath(curve(sine(visible), area.reduced(10), top), juce::PathStrokeType(1));
    g.setColour(findColour(juce::Slider::thumbColourId));
    g.strokePath(curve(wave, area.reduced(10), top), juce::PathStrokeType(2));
}
