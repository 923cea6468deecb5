#include "editor.hpp"

constexpr int margin = 12;

Editor::Editor(Plugin &owner) : AudioProcessorEditor(owner), plugin(owner), scope(owner)
{
    title.setFont(juce::Font(22, juce::Font::bold));
    load.onClick = [this] { askForFile(); };
    builtIn.onClick = [this] { plugin.chooseBuiltIn(); };
    for (size_t i = 0; i < knobCount; i++) {
        Knob &knob = knobs[i];
        knob.attachment =
            std::make_unique<juce::SliderParameterAttachment>(*plugin.knobs[i], knob.slider);
        knob.name.setJustificationType(juce::Justification::centred);
        addAndMakeVisible(knob.slider);
        addAndMakeVisible(knob.name);
    }
    for (auto *part : std::initializer_list<juce::Component *>{&title, &message, &load, &builtIn,
                                                               &scope, &meters[0], &meters[1]})
        addAndMakeVisible(part);
    setSize(560, 400);
    timerCallback();
    startTimerHz(30);
}

void Editor::askForFile()
{
    using Browser = juce::FileBrowserComponent;
    chooser.launchAsync(Browser::openMode | Browser::canSelectFiles, [this](const auto &done) {
        if (done.getResult() != juce::File())
            plugin.choose(done.getResult());
    });
}

void Editor::timerCallback()
{
    Plugin::Status status = plugin.status();
    bool fine = status.problem.isEmpty();
    title.setText(status.model->name(), juce::dontSendNotification);
    message.setText(fine ? "Latency: " + juce::String(plugin.getLatencySamples()) + " samples"
                         : status.problem,
                    juce::dontSendNotification);
    message.setColour(juce::Label::textColourId,
                      fine ? juce::Colours::lightgrey : juce::Colours::orange);
    for (size_t i = 0; i < knobCount; i++) {
        bool used = int(i) < status.knobNames.size();
        knobs[i].name.setText(status.knobNames[int(i)], juce::dontSendNotification);
        knobs[i].slider.setEnabled(used);
        knobs[i].slider.setAlpha(used ? 1 : 0.25F);
    }
    for (size_t side = 0; side < meters.size(); side++)
        meters[side].show(plugin.takePeak(side));
}

void Editor::paint(juce::Graphics &g)
{
    g.fillAll(findColour(juce::ResizableWindow::backgroundColourId));
}

void Editor::resized()
{
    auto area = getLocalBounds().reduced(margin);
    auto top = area.removeFromTop(28);
    load.setBounds(top.removeFromRight(84));
    builtIn.setBounds(top.removeFromRight(84 + margin).withTrimmedRight(margin));
    title.setBounds(top);
    message.setBounds(area.removeFromBottom(32));

    auto row = area.removeFromBottom(112);
    int width = row.getWidth() / int(knobCount);
    for (Knob &knob : knobs) {
        auto cell = row.removeFromLeft(width);
        knob.name.setBounds(cell.removeFromBottom(20));
        knob.slider.setBounds(cell);
    }
    area.reduce(0, margin);
    meters[1].setBounds(area.removeFromRight(12));
    meters[0].setBounds(area.removeFromRight(16).withTrimmedRight(4));
    scope.setBounds(area.withTrimmedRight(margin));
}
