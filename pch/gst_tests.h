#include "pch/engine_tests.h"
#include "pch/gst.h"
