#include <tactus/tactus.hpp>

tactus::Value<float> gate(tactus::Value<float> x)
{
#ifdef LEAVE_OUT_THE_CAST
    return x * (x > 0.5);
#else
    return x * tactus::cast<float>(x > 0.5);
#endif
}
