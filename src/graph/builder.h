#include "graph/calls/builder.h"
