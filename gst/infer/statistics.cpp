#include "gst/infer/statistics.h"

#include <fmt/core.h>

#include "engine/base/text.h"

namespace clnn::gst {

OwnedStructure Statistics::to_structure(GstClockTime delay) const {
  const std::lock_guard lock(mutex_);
  OwnedStructure result(gst_structure_new_empty("stats"));
  const auto text = [&](const char* name, const std::string& value) {
    gst_structure_set(result.get(), name, G_TYPE_STRING, valid_text(value.c_str()).c_str(),
                      nullptr);
  };
  const auto count = [&](const char* name, guint64 value) {
    gst_structure_set(result.get(), name, G_TYPE_UINT64, value, nullptr);
  };
  text("device", counts_.device);
  text("precision", counts_.precision);
  text("model", counts_.model);
  count("frames", counts_.frames);
  count("inferred-frames", counts_.inferred_frames);
  count("skipped-frames", counts_.skipped_frames);
  count("still-frames", counts_.still_frames);
  count("regions", counts_.regions);
  count("batches", counts_.batches);
  gst_structure_set(result.get(), "batch-fill", G_TYPE_DOUBLE, counts_.batch_fill, nullptr);
  count("delay", delay);
  count("host-copy-bytes", counts_.host_copy_bytes);
  // Every route is there, so that readers need no test for a missing field.
  for (int i = 0; i <= static_cast<int>(Route::host_copy); ++i) {
    const auto found = counts_.frames_by_route.find(Route{i});
    count(fmt::format("frames-{}", route_name(Route{i})).c_str(),
          found == counts_.frames_by_route.end() ? 0 : found->second);
  }
  return result;
}

}  // namespace clnn::gst
