#include "gst/memory/packed_view.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "gst/memory/backed_memory.h"
#include "gst/meta/analytics.h"
#include "gst/video/mapped_frame.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

class PackedPixels : public Backing {
 public:
  PackedPixels(GstBuffer* source, const GstVideoInfo& info)
      : source_(share(source)), info_(info), corner_(visible_area(source, info).picture) {}

  size_t size_bytes() const override { return info_.size; }

  std::byte* map(GstMapFlags /*access*/) override {
    const std::lock_guard lock(mutex_);
    if (source_) {
      bytes_.resize(info_.size);
      const auto packed = adopt(gst_buffer_new_wrapped_full({}, bytes_.data(), bytes_.size(), 0,
                                                            bytes_.size(), nullptr, nullptr));
      MappedFrame(packed.get(), info_, GST_MAP_WRITE)
          .copy_from(MappedFrame(source_.get(), info_, GST_MAP_READ), corner_.x, corner_.y);
      source_ = {};
    }
    return bytes_.data();
  }

  void unmap() override {}

 private:
  std::mutex mutex_;
  Ref<GstBuffer> source_;  // Until it has been copied.
  GstVideoInfo info_;
  Rect corner_;
  std::vector<std::byte> bytes_;
};

}  // namespace

bool is_packed(GstBuffer* buffer, const GstVideoInfo& info) {
  const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer);
  if (meta == nullptr) return true;
  const guint planes = GST_VIDEO_INFO_N_PLANES(&info);
  return gst_buffer_get_size(buffer) == info.size &&
         std::equal(info.stride, info.stride + planes, meta->stride) &&
         std::equal(info.offset, info.offset + planes, meta->offset);
}

Ref<GstBuffer> packed_view(GstBuffer* buffer, const GstVideoInfo& info) {
  static GstAllocator* const allocator = make_backed_allocator("ClnnPackedView");
  auto view = adopt(gst_buffer_new());
  // Without the memory, this leaves out the metadata that describes it.
  gst_buffer_copy_into(view.get(), buffer, GST_BUFFER_COPY_METADATA, 0, -1);
  mend_analytics(buffer, view.get());
  if (GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(view.get()))
    gst_buffer_remove_meta(view.get(), &crop->meta);
  gst_buffer_append_memory(
      view.get(),
      make_backed_memory(allocator, std::make_shared<PackedPixels>(buffer, info)).release());
  return view;
}

}  // namespace clnn::gst
