// The peak of one channel, from -60 to 0 dBFS.
#ifndef EXAMPLES_JUCE_METER_HPP
#define EXAMPLES_JUCE_METER_HPP

#include <juce_gui_basics/juce_gui_basics.h>

class Meter final : public juce::Component
{
  public:
    // Call it at a steady rate: the bar falls a little each time.
    void show(float peak);
    void paint(juce::Graphics &g) override;

  private:
    float level = 0;
};

#endif
