#pragma once

#include <va/va.h>

#include <cstddef>

// What tests see of the OpenCL layer. It adds the sharing extensions to any driver, and refuses,
// and reports as a violation, what their specifications forbid.

namespace rig {

struct Offer {
  bool va_sharing = true;
  bool dma_buf_khr = true;  // Reported as Intel does: by handle type, not by name.
  bool dma_buf_arm = true;
  bool opaque_fd = true;
  VADisplay foreign_display = nullptr;  // A display that is on another GPU.
  size_t kernel_group_limit = 0;        // If not 0, no kernel runs in larger groups.
  // If set, the device poses as an integrated GPU of this name. As Intel's driver does, it then
  // copies host memory that is not in whole cache lines, which is reported as a violation.
  const char* gpu_name = nullptr;
  bool pins_host_memory = true;  // Intel's driver cannot pin read-only pages.
};

// An engine sees the offer that stood when it was opened.
void set_offer(Offer offer);

enum class Fault {
  none,
  allocation,   // One buffer cannot be made.
  build,        // No program builds any more.
  launch,       // One kernel is refused.
  execution,    // One kernel ends with an error status, which later commands do not show.
  lost_device,  // From one launch on, nothing works.
};

// The fault strikes after so many calls of its kind have passed. A new one ends the last.
void inject(Fault fault, int calls_that_pass = 0);
bool fault_has_struck();

struct LayerCounts {
  int shared_objects = 0;  // Alive now.
  int va_images_created = 0;
  int dma_bufs_imported = 0;
  int acquires = 0;  // Of one object each.
  int drains = 0;    // Releases of VA surfaces, each of which finishes the queue, as Intel's does.
};

LayerCounts layer_counts();

}  // namespace rig
