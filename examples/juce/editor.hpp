// The plug-in's window.
#ifndef EXAMPLES_JUCE_EDITOR_HPP
#define EXAMPLES_JUCE_EDITOR_HPP

#include "meter.hpp"
#include "scope.hpp"

class Editor final : public juce::AudioProcessorEditor, private juce::Timer
{
  public:
    explicit Editor(Plugin &owner);

    void paint(juce::Graphics &g) override;
    void resized() override;

  private:
    struct Knob {
        juce::Slider slider{juce::Slider::RotaryVerticalDrag, juce::Slider::NoTextBox};
        juce::Label name;
        std::unique_ptr<juce::SliderParameterAttachment> attachment;
    };

    void askForFile();
    void timerCallback() override;

    Plugin &plugin;
    juce::Label title, message;
    juce::TextButton load{"Load..."}, builtIn{"Built-in"};
    Scope scope;
    std::array<Meter, 2> meters;
    std::array<Knob, knobCount> knobs;
    juce::FileChooser chooser{"Choose a model"};
};

#endif
