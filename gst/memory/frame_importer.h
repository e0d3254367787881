#pragma once

#include <map>
#include <memory>
#include <vector>

#include "gst/memory/route_importer.h"
#include "gst/memory/route_trial.h"
#include "gst/support/element.h"

namespace clnn::gst {

enum class ZeroCopy { automatic, require, off };

// Brings one stream's buffers to an engine by the best route that their memory allows. Use it from
// the streaming thread.
class FrameImporter {
 public:
  // `element` gets the one message that says why frames are copied.
  FrameImporter(const Element& element, std::shared_ptr<Engine> engine, ZeroCopy policy);

  // Sets the planes, `ready` and `owner` of a frame that has its size and format. Throws Error if
  // the buffer is unreadable, or would be copied against the policy.
  Import import(GstBuffer* buffer, const GstVideoInfo& info, Frame& frame);

  // Adds to downstream's answer what helps upstream give frames that need no copy, or a fast one.
  void propose_allocation(GstPad* sink, GstQuery* query);

  // The buffer as downstream can read it.
  Ref<GstBuffer> for_downstream(Ref<GstBuffer> buffer, const GstVideoInfo& info) const;

 private:
  RouteImporter* importer_for(GstBuffer* buffer) const;
  Import import_checked(RouteImporter& importer, GstBuffer* buffer, const GstVideoInfo& info,
                        Frame& frame);
  bool gives_right_pixels(RouteImporter& importer, GstBuffer* buffer, const GstVideoInfo& info,
                          const Frame& imported);
  Import import_mapped(GstBuffer* buffer, const GstVideoInfo& info, Frame& frame, bool copy) const;
  void allow_copy(const std::string& reason, GstMessageType severity);
  void offer_pinned_pool(GstQuery* query);

  const Element& element_;
  std::shared_ptr<Engine> engine_;
  ZeroCopy policy_;
  std::vector<std::unique_ptr<RouteImporter>> route_order_;
  RouteTrial trial_{engine_};
  std::map<const RouteImporter*, std::string> failed_trials_;
  bool downstream_needs_packing_ = false;
  bool downstream_needs_cropping_ = false;
  bool explained_ = false;
};

}  // namespace clnn::gst
