#pragma once

#include <va/va.h>

// What tests see of the OpenCL layer. It adds the sharing extensions to any driver, and refuses,
// and reports as a violation, what their specifications forbid.

namespace rig {

struct Offer {
  bool va_sharing = true;
  bool dma_buf_khr = true;  // Reported as Intel does: by handle type, not by name.
  bool dma_buf_arm = true;
  bool opaque_fd = true;
  VADisplay foreign_display = nullptr;  // A display that is on another GPU.
};

// An engine sees the offer that stood when it was opened.
void set_offer(Offer offer);

struct LayerCounts {
  int shared_objects = 0;  // Alive now.
  int va_images_created = 0;
  int dma_bufs_imported = 0;
  int acquires = 0;  // Of one object each.
};

LayerCounts layer_counts();

}  // namespace rig
