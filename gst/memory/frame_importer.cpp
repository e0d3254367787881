#include "gst/memory/frame_importer.h"

#include <gst/allocators/gstdmabuf.h>

#include "engine/base/error.h"
#include "gst/memory/frame_caps.h"
#include "gst/memory/packed_view.h"
#include "gst/memory/pinned_allocator.h"
#include "gst/video/mapped_frame.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

constexpr bool kHasVa = CLNN_HAS_VA;
constexpr bool kHasCuda = CLNN_HAS_CUDA;
constexpr bool kHasGl = CLNN_HAS_GL;

// Mapping a tiled dma-buf gives the tiles.
bool maps_to_pixels(GstBuffer* buffer, GstElement* element) {
  if (!gst_is_dmabuf_memory(gst_buffer_peek_memory(buffer, 0))) return true;
  return incoming_modifier(element) == 0;
}

// Allowed to describe its crop, videocrop would leave the results of earlier models where they
// were.
bool comes_from_videocrop(GstPad* sink) {
  for (Ref<GstPad> pad = adopt(gst_pad_get_peer(sink)); pad;) {
    Ref<GstPad> input;
    if (GST_IS_PROXY_PAD(pad.get())) {
      input = adopt(GST_PAD(gst_proxy_pad_get_internal(GST_PROXY_PAD(pad.get()))));
    } else if (const auto element = adopt(gst_pad_get_parent_element(pad.get()))) {
      if (g_str_equal(G_OBJECT_TYPE_NAME(element.get()), "GstVideoCrop")) return true;
      input = adopt(gst_element_get_static_pad(element.get(), "sink"));
    }
    pad = input ? adopt(gst_pad_get_peer(input.get())) : Ref<GstPad>();
  }
  return false;
}

}  // namespace

FrameImporter::FrameImporter(const Element& element, std::shared_ptr<Engine> engine,
                             ZeroCopy policy)
    : element_(element), engine_(std::move(engine)), policy_(policy) {
  if (policy == ZeroCopy::off) return;
  // The first importer that holds a buffer's memory takes it, whatever the caps say. Below the last
  // comes a mapping to the host, which the device reads in place or else gets a copy of.
  route_order_.push_back(make_cl_importer(engine_));
  if constexpr (kHasVa)
    route_order_.push_back(make_va_importer(engine_, policy != ZeroCopy::require));
  if constexpr (kHasCuda) route_order_.push_back(make_cuda_importer(engine_));
  if constexpr (kHasGl) route_order_.push_back(make_gl_importer(engine_, element.element()));
  route_order_.push_back(make_dma_buf_importer(engine_, element.element()));
}

RouteImporter* FrameImporter::importer_for(GstBuffer* buffer) const {
  const guint count = gst_buffer_n_memory(buffer);
  for (const auto& importer : route_order_) {
    guint held = 0;
    while (held < count && importer->holds(gst_buffer_peek_memory(buffer, held))) ++held;
    if (held > 0 && held == count) return importer.get();
  }
  return nullptr;
}

Import FrameImporter::import(GstBuffer* buffer, const GstVideoInfo& info, Frame& frame) {
  RouteImporter* importer = importer_for(buffer);
  if (!importer) {
    const DeviceInfo& device = engine_->info();
    if (!device.shares_host_memory() && policy_ != ZeroCopy::off) {
      allow_copy(
          fmt::format("they are in system memory, which {} cannot read in place", device.name),
          GST_MESSAGE_INFO);
    }
    return import_mapped(buffer, info, frame, policy_ == ZeroCopy::off);
  }

  Frame imported = frame;
  Import result;
  try {
    result = import_checked(*importer, buffer, info, imported);
  } catch (const Error& refusal) {
    if (!maps_to_pixels(buffer, element_.element())) throw;
    allow_copy(refusal.what(), GST_MESSAGE_WARNING);
    return import_mapped(buffer, info, frame, true);
  }
  if (result.route == Route::host_copy) allow_copy(result.why_copied, GST_MESSAGE_WARNING);
  frame = std::move(imported);
  return result;
}

Import FrameImporter::import_checked(RouteImporter& importer, GstBuffer* buffer,
                                     const GstVideoInfo& info, Frame& frame) {
  GstVideoInfo stored = info;
  stored.width = frame.size.width;
  stored.height = frame.size.height;
  while (!failed_trials_.contains(&importer)) {
    Frame imported = frame;
    imported.owner = std::make_shared<Ref<GstBuffer>>(share(buffer));
    Import result = importer.import(buffer, stored, imported);
    if (!trial_.is_due(result.route, imported) ||
        gives_right_pixels(importer, buffer, info, imported)) {
      frame = std::move(imported);
      return result;
    }
    const std::string why = "it gave other pixels than a copy of the same frame";
    element_.post(GST_MESSAGE_WARNING,
                  fmt::format("The route {} is given up on {}: {}.", route_name(result.route),
                              engine_->info().name, why));
    if (!importer.give_up(result.route, why))
      failed_trials_[&importer] = fmt::format("{}: {}", route_name(result.route), why);
  }
  throw Error(failed_trials_.at(&importer));
}

bool FrameImporter::gives_right_pixels(RouteImporter& importer, GstBuffer* buffer,
                                       const GstVideoInfo& info, const Frame& imported) {
  Frame copy{.size = imported.size, .format = imported.format};
  try {
    if (!importer.copy(buffer, copy)) {
      if (!maps_to_pixels(buffer, element_.element())) return true;
      import_mapped(buffer, info, copy, true);
    }
  } catch (const Error&) {
    return true;  // The host cannot read every buffer, and then there is nothing to compare with.
  }
  return trial_.agree(imported, copy);
}

Import FrameImporter::import_mapped(GstBuffer* buffer, const GstVideoInfo& info, Frame& frame,
                                    bool copy) const {
  const auto mapped = std::make_shared<MappedFrame>(buffer, info, GST_MAP_READ);
  // Any other device gets its copy from the engine, in the background.
  const bool shares_memory = engine_->info().shares_host_memory();
  Import result{shares_memory && !copy ? Route::host_in_place : Route::host_copy};
  for (int i = 0; i < mapped->plane_count(); ++i) {
    Plane& plane = frame.planes.emplace_back(Plane{.stride_bytes = mapped->stride_bytes(i)});
    if (shares_memory && copy) {
      plane.memory = engine_->device().upload(mapped->plane(i));
      result.host_copy_bytes += mapped->plane(i).size();
    } else {
      plane.host = mapped->plane(i);
      frame.owner = mapped;
    }
  }
  return result;
}

void FrameImporter::allow_copy(const std::string& reason, GstMessageType severity) {
  require(policy_ != ZeroCopy::require,
          "zero-copy is require, but frames would be copied: {}. `clnn devices` lists the routes "
          "that each device has; zero-copy=auto allows the copy.",
          reason);
  if (std::exchange(explained_, true)) return;
  element_.post(severity, fmt::format("Frames are copied through the host: {}", reason));
}

void FrameImporter::propose_allocation(GstPad* sink, GstQuery* query) {
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  if (!caps) return;
  // A decoder copies each padded or cropped frame unless it may describe that. Where downstream
  // does not allow it too, it gets a view that is packed on demand.
  const auto allow = [&](GType meta) {
    const bool is_new = !gst_query_find_allocation_meta(query, meta, nullptr);
    if (is_new) gst_query_add_allocation_meta(query, meta, nullptr);
    return is_new;
  };
  const bool system_caps = in_system_memory(caps);
  downstream_needs_packing_ = allow(GST_VIDEO_META_API_TYPE) && system_caps;
  downstream_needs_cropping_ =
      system_caps && !comes_from_videocrop(sink) && allow(GST_VIDEO_CROP_META_API_TYPE);

  const DeviceInfo& device = engine_->info();
  if (system_caps && device.api == Api::opencl && !device.shares_host_memory())
    offer_pinned_pool(query);
  for (const auto& importer : route_order_) importer->propose_allocation(sink, query);
  if (gst_query_get_n_allocation_pools(query) == 0) {  // The entry carries the minimum.
    gst_query_add_allocation_pool(query, nullptr, parse_video_caps(caps).size, 0, 0);
  }
}

Ref<GstBuffer> FrameImporter::for_downstream(Ref<GstBuffer> buffer,
                                             const GstVideoInfo& info) const {
  const Rect picture = visible_area(buffer.get(), info).picture;
  const bool packs = (downstream_needs_packing_ && !is_packed(buffer.get(), info)) ||
                     (downstream_needs_cropping_ && picture.x + picture.y > 0);
  return packs ? packed_view(buffer.get(), info) : buffer;
}

void FrameImporter::offer_pinned_pool(GstQuery* query) {
  // A sink's own memory saves it a copy, so it wins.
  GstBufferPool* theirs = nullptr;
  if (gst_query_get_n_allocation_pools(query) > 0) {
    gst_query_parse_nth_allocation_pool(query, 0, &theirs, nullptr, nullptr, nullptr);
  }
  if (adopt(theirs) && G_OBJECT_TYPE(theirs) != GST_TYPE_VIDEO_BUFFER_POOL) return;

  const auto allocator = make_pinned_allocator({engine_, &engine_->device()});
  GstAllocationParams parameters;
  gst_allocation_params_init(&parameters);
  // Decoders replace a pool's allocator with the query's first.
  if (gst_query_get_n_allocation_params(query) > 0) {
    gst_query_parse_nth_allocation_param(query, 0, nullptr, &parameters);
    gst_query_set_nth_allocation_param(query, 0, allocator.get(), &parameters);
  } else {
    gst_query_add_allocation_param(query, allocator.get(), &parameters);
  }
  const auto pool = adopt(gst_video_buffer_pool_new());
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_allocator(config, allocator.get(), &parameters);
  offer_pool(query, pool.get(), config);
}

}  // namespace clnn::gst
