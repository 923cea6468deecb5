#include "plugin.hpp"

#include "editor.hpp"

#include <limits>

constexpr double longestBypassSeconds = 4;

Plugin::Plugin()
    : AudioProcessor(BusesProperties()
                         .withInput("Input", juce::AudioChannelSet::stereo())
                         .withOutput("Output", juce::AudioChannelSet::stereo()))
{
    for (size_t i = 0; i < knobCount; i++) {
        juce::String number(i + 1);
        knobs[i] = new juce::AudioParameterFloat({"knob" + number, 1}, "Knob " + number,
                                                 juce::NormalisableRange<float>(0, 1), 0.5F);
        addParameter(knobs[i]);
    }
    // Until the host says more, this one tells whether a model plays, and what its knobs are.
    prepareToPlay(48000, 0);
    startTimer(50);
}

Plugin::~Plugin()
{
    stopTimer();
    loader.removeAllJobs(false, -1);
}

bool Plugin::isBusesLayoutSupported(const BusesLayout &layout) const
{
    int channels = layout.getMainOutputChannels();
    return layout.getMainInputChannels() == channels && (channels == 1 || channels == 2);
}

void Plugin::prepareToPlay(double rate, int longestBlock)
{
    {
        std::lock_guard lock(loading);
        auto host = TAC_INIT(tac_processor_options);
        host.sample_rate = processorRate = rate;
        host.max_block = size_t(longestBlock);
        host.channels = size_t(getTotalNumOutputChannels());
        processor.reset(tac_processor_new(&host, nullptr));
        dry.setSize(getTotalNumOutputChannels(), int(rate * longestBypassSeconds) + 1);
        dry.clear();
        dryEnd = 0;
        play(status().model, OnFailure::passThrough);
    }
    reportLatency();
}

static juce::StringArray knobNamesOf(const tac_processor *processor)
{
    juce::StringArray names;
    auto port = TAC_INIT(tac_audio_port);
    for (size_t i = 0; tac_processor_port(processor, i, &port); i++)
        if (port.role == TAC_AUDIO_KNOB)
            names.add(textOf(port.name));
    return names;
}

void Plugin::play(std::shared_ptr<const Model> model, OnFailure onFailure)
{
    std::lock_guard lock(loading);
    sendKnobs(); // The model warms up with them as they are.
    juce::Result result = model->playOn(processor.get());
    if (result.failed() && onFailure == OnFailure::keepOld)
        model = status().model;
    else if (result.failed())
        passThrough(processor.get());

    int64_t tail = tac_processor_tail(processor.get());
    tailSeconds =
        tail == INT64_MAX ? std::numeric_limits<double>::infinity() : double(tail) / processorRate;
    latency = int(tac_processor_latency(processor.get()));
    Status next{std::move(model), knobNamesOf(processor.get()), result.getErrorMessage()};
    std::lock_guard showLock(showing);
    std::swap(shown, next);
}

// With no lock held, since the host may answer by calling prepareToPlay.
void Plugin::reportLatency()
{
    setLatencySamples(latency);
}

void Plugin::choose(const juce::File &file)
{
    loader.addJob([this, file] { offer(Model::open(file)); });
}

void Plugin::chooseBuiltIn()
{
    loader.addJob([this] { offer(Model::builtIn()); });
}

void Plugin::offer(std::shared_ptr<const Model> model)
{
    play(std::move(model), OnFailure::keepOld);
    hasNews = true;
}

void Plugin::timerCallback()
{
    if (hasNews.exchange(false)) {
        reportLatency();
        updateHostDisplay(ChangeDetails().withNonParameterStateChanged(true));
    }
    if (std::unique_lock lock{loading, std::try_to_lock})
        tac_processor_collect(processor.get());
}

Plugin::Status Plugin::status() const
{
    std::lock_guard lock(showing);
    return shown;
}

void Plugin::sendKnobs()
{
    for (size_t i = 0; i < knobCount; i++)
        tac_processor_set_knob(processor.get(), i, *knobs[i]);
}

void Plugin::reset()
{
    sendKnobs();
    tac_processor_reset(processor.get());
    dry.clear();
}

void Plugin::delayDry(juce::AudioBuffer<float> &block, bool replaces)
{
    int length = dry.getNumSamples(), ahead = length - juce::jmin(latency.load(), length - 1);
    for (int channel = 0; channel < dry.getNumChannels(); channel++) {
        float *ring = dry.getWritePointer(channel), *samples = block.getWritePointer(channel);
        for (int i = 0; i < block.getNumSamples(); i++) {
            ring[(dryEnd + i) % length] = samples[i];
            if (replaces)
                samples[i] = ring[(dryEnd + i + ahead) % length];
        }
    }
    dryEnd = (dryEnd + block.getNumSamples()) % length;
}

void Plugin::processBlock(juce::AudioBuffer<float> &block, juce::MidiBuffer &)
{
    delayDry(block, false);
    sendKnobs();
    int frames = block.getNumSamples();
    tac_processor_process_planar(processor.get(), block.getArrayOfWritePointers(),
                                 block.getArrayOfReadPointers(), size_t(frames));
    for (size_t side = 0; side < peaks.size(); side++) {
        float peak = block.getMagnitude(int(side) % block.getNumChannels(), 0, frames);
        peaks[side] = juce::jmax(peaks[side].load(), peak);
    }
}

void Plugin::processBlockBypassed(juce::AudioBuffer<float> &block, juce::MidiBuffer &)
{
    delayDry(block, true);
}

float Plugin::takePeak(size_t channel)
{
    return peaks[channel].exchange(0);
}

void Plugin::getStateInformation(juce::MemoryBlock &state)
{
    juce::XmlElement xml("tactus");
    for (const auto *knob : knobs)
        xml.setAttribute(knob->paramID, double(knob->get()));
    auto model = status().model;
    xml.setAttribute("path", model->path);
    xml.setAttribute("copy", juce::Base64::toBase64(model->copy.getData(), model->copy.getSize()));
    copyXmlToBinary(xml, state);
}

// It loads before it returns, so that a render which starts at once has the right model.
void Plugin::setStateInformation(const void *state, int bytes)
{
    auto xml = getXmlFromBinary(state, bytes);
    if (!xml || !xml->hasTagName("tactus"))
        return;
    for (auto *knob : knobs)
        *knob = float(xml->getDoubleAttribute(knob->paramID, 0.5));
    juce::MemoryOutputStream copy;
    juce::Base64::convertFromBase64(copy, xml->getStringAttribute("copy"));
    play(Model::restore(xml->getStringAttribute("path"), copy.getMemoryBlock()),
         OnFailure::passThrough);
    reportLatency();
}

juce::AudioProcessorEditor *Plugin::createEditor()
{
    return new Editor(*this);
}

juce::AudioProcessor *JUCE_CALLTYPE createPluginFilter()
{
    return new Plugin;
}
