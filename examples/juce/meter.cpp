#include "meter.hpp"

#include <juce_audio_basics/juce_audio_basics.h>

constexpr float floorDb = -60, fall = 0.9F;

void Meter::show(float peak)
{
    level = juce::jmax(peak, level * fall);
    repaint();
}

void Meter::paint(juce::Graphics &g)
{
    auto area = getLocalBounds().toFloat();
    g.setColour(juce::Colours::black.withAlpha(0.4F));
    g.fillRoundedRectangle(area, 3);
    float share = juce::jmin(1.0F, 1 - juce::Decibels::gainToDecibels(level, floorDb) / floorDb);
    g.setColour(level > 1 ? juce::Colours::orangered : juce::Colours::mediumseagreen);
    g.fillRoundedRectangle(area.removeFromBottom(share * area.getHeight()), 3);
}
