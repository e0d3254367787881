// clupload and cldownload.

#include "clnn/sharing.hpp"
#include "engine/base/error.h"
#include "gst/elements/elements.h"
#include "gst/memory/cl_pool.h"
#include "gst/memory/engine_context.h"
#include "gst/memory/route_importer.h"
#include "gst/meta/copies.h"
#include "gst/support/base_transform.h"
#include "gst/support/property.h"
#include "gst/video/mapped_frame.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

Ref<GstCaps> either_memory() {
  return adopt(gst_caps_merge(supported_caps(CLNN_CAPS_FEATURE_CL_MEMORY).release(),
                              supported_caps().release()));
}

// Copies frames into the memory of the source pad, unless they are there already.
class Transfer : public Element {
 public:
  static GType base_type() { return GST_TYPE_BASE_TRANSFORM; }

  static void install_methods(gpointer element_class) {
    GstBaseTransformClass* methods = GST_BASE_TRANSFORM_CLASS(element_class);
    keep_results_in_copies(methods);
    methods->passthrough_on_same_caps = TRUE;
    methods->transform_caps = transform_caps;
    methods->propose_allocation = propose_allocation;
    methods->decide_allocation = [](GstBaseTransform* base, GstQuery* query) -> gboolean {
      auto& self = of<Transfer>(base);
      return self.attempt([&] { self.choose_pool(query); }) &&
             base_methods().decide_allocation(base, query);
    };
    methods->transform = [](GstBaseTransform* base, GstBuffer* from, GstBuffer* to) {
      auto& self = of<Transfer>(base);
      return self.attempt([&] { self.copy(from, to); }) ? GST_FLOW_OK : GST_FLOW_ERROR;
    };
    // The picture stays as it is, so regions and the like stay true.
    methods->transform_meta = [](GstBaseTransform*, GstBuffer*, GstMeta* meta, GstBuffer*) {
      return static_cast<gboolean>(meta->info->api != GST_VIDEO_META_API_TYPE);
    };
    methods->set_caps = [](GstBaseTransform* base, GstCaps* caps, GstCaps*) -> gboolean {
      auto& self = of<Transfer>(base);
      return self.attempt([&] { self.info_ = parse_video_caps(caps); });
    };
  }

 protected:
  using Element::Element;

  // `query` holds downstream's answer.
  virtual void choose_pool(GstQuery* query) = 0;
  const GstVideoInfo& info() const { return info_; }

 private:
  // The pad templates narrow the result down.
  static GstCaps* transform_caps(GstBaseTransform* base, GstPadDirection direction, GstCaps* caps,
                                 GstCaps* filter) {
    auto any_memory = adopt(gst_caps_copy(caps));
    gst_caps_set_features_simple(any_memory.get(), gst_caps_features_new_any());
    GstPad* other = direction == GST_PAD_SINK ? base->srcpad : base->sinkpad;
    const auto allowed = adopt(gst_pad_get_pad_template_caps(other));
    auto result =
        adopt(gst_caps_intersect_full(allowed.get(), any_memory.get(), GST_CAPS_INTERSECT_FIRST));
    return filter ? gst_caps_intersect_full(filter, result.get(), GST_CAPS_INTERSECT_FIRST)
                  : result.release();
  }

  static gboolean propose_allocation(GstBaseTransform* base, GstQuery* decided, GstQuery* query) {
    if (!decided)
      return base_methods().propose_allocation(base, decided, query);  // Passing through.
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return TRUE;
  }

  void copy(GstBuffer* from, GstBuffer* to) const {
    const MappedFrame source(from, info_, GST_MAP_READ);
    MappedFrame target(to, info_, GST_MAP_WRITE);
    target.copy_from(source);
  }

  GstVideoInfo info_{};
};

class Upload : public Transfer {
 public:
  explicit Upload(GstElement* element) : Transfer(element), engine_(*this) {}

  static ElementClass describe() {
    return {.name = "clupload",
            .type_name = "GstClUpload",
            .title = "OpenCL uploader",
            .classification = "Filter/Video/Uploader",
            .description = "Copies frames into OpenCL memory",
            .sink_caps = either_memory(),
            .source_caps = supported_caps(CLNN_CAPS_FEATURE_CL_MEMORY),
            .properties = {
                property(&Upload::device_, {"device", EngineSlot::kSelectorDescription}, "auto"),
                property(&Upload::storage_, {"storage", "What holds a frame"}, "GstClnnStorage",
                         {{CLNN_CL_STORAGE_BUFFER, "buffer", "One buffer"},
                          {CLNN_CL_STORAGE_IMAGES, "images", "An image for each plane"}}),
            }};
  }

  static void install_methods(gpointer element_class) {
    Transfer::install_methods(element_class);
    GstBaseTransformClass* methods = GST_BASE_TRANSFORM_CLASS(element_class);
    methods->query = [](GstBaseTransform* base, GstPadDirection side, GstQuery* query) -> gboolean {
      return of<Upload>(base).engine_.answer(query) || base_methods().query(base, side, query);
    };
    methods->stop = [](GstBaseTransform* base) -> gboolean {
      of<Upload>(base).engine_.close();
      return TRUE;
    };
    // Before the caps go on, since the next element then asks for our engine.
    methods->fixate_caps = [](GstBaseTransform* base, GstPadDirection side, GstCaps* caps,
                              GstCaps* choices) {
      auto& self = of<Upload>(base);
      auto fixed = adopt(base_methods().fixate_caps(base, side, caps, choices));
      const bool copies = !has_feature(caps, CLNN_CAPS_FEATURE_CL_MEMORY);
      return !copies || self.attempt([&] { self.context(); }) ? fixed.release()
                                                              : gst_caps_new_empty();
    };
  }

 private:
  cl_context context() {
    return opencl::Sharing::of(engine_.open(setting(device_))->device()).parameters().context;
  }

  void choose_pool(GstQuery* query) override {
    const ClnnClStorage storage = setting(storage_);
    allocate_cl_frame(context(), storage, info());  // A pool could not say why it fails.
    const auto pool = make_cl_pool(context(), storage);
    offer_pool(query, pool.get(), gst_buffer_pool_get_config(pool.get()));
  }

  std::string device_;
  ClnnClStorage storage_{};
  EngineSlot engine_;
};

class Download : public Transfer {
 public:
  explicit Download(GstElement* element) : Transfer(element) {}

  static ElementClass describe() {
    return {.name = "cldownload",
            .type_name = "GstClDownload",
            .title = "OpenCL downloader",
            .classification = "Filter/Video/Downloader",
            .description = "Copies frames from OpenCL memory into system memory",
            .sink_caps = either_memory(),
            .source_caps = supported_caps()};
  }

 private:
  void choose_pool(GstQuery* query) override {
    const auto pool = adopt(gst_video_buffer_pool_new());
    offer_pool(query, pool.get(), gst_buffer_pool_get_config(pool.get()));
  }
};

}  // namespace

bool register_transfers(GstPlugin* plugin) {
  return register_element<Upload>(plugin) && register_element<Download>(plugin);
}

}  // namespace clnn::gst
