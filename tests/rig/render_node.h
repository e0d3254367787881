#pragma once

namespace rig {

// The file that passes for a DRM render node and for a DMA heap, in a process that links or
// preloads this library. GStreamer's `va` plugin finds it as renderD128.
const char* device_node();

}  // namespace rig
