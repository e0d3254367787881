#include "gst/memory/packed_view.h"

#include <mutex>
#include <vector>

#include "gst/memory/backed_memory.h"
#include "gst/meta/analytics.h"
#include "gst/video/mapped_frame.h"

namespace clnn::gst {
namespace {

class PackedPixels : public Backing {
 public:
  PackedPixels(GstBuffer* source, const GstVideoInfo& info) : source_(share(source)), info_(info) {}

  size_t size_bytes() const override { return info_.size; }

  std::byte* map(GstMapFlags /*access*/) override {
    const std::lock_guard lock(mutex_);
    if (source_) {
      bytes_.resize(info_.size);
      const auto packed = adopt(gst_buffer_new_wrapped_full({}, bytes_.data(), bytes_.size(), 0,
                                                            bytes_.size(), nullptr, nullptr));
      MappedFrame(packed.get(), info_, GST_MAP_WRITE)
          .copy_from(MappedFrame(source_.get(), info_, GST_MAP_READ));
      source_ = {};
    }
    return bytes_.data();
  }

  void unmap() override {}

 private:
  std::mutex mutex_;
  Ref<GstBuffer> source_;  // Until it has been copied.
  GstVideoInfo info_;
  std::vector<std::byte> bytes_;
};

}  // namespace

Ref<GstBuffer> packed_view(GstBuffer* buffer, const GstVideoInfo& info) {
  static GstAllocator* const allocator = make_backed_allocator("ClnnPackedView");
  auto view = adopt(gst_buffer_new());
  // Without the memory, this leaves out the metadata that describes it.
  gst_buffer_copy_into(view.get(), buffer, GST_BUFFER_COPY_METADATA, 0, -1);
  mend_analytics(buffer, view.get());
  gst_buffer_append_memory(
      view.get(),
      make_backed_memory(allocator, std::make_shared<PackedPixels>(buffer, info)).release());
  return view;
}

}  // namespace clnn::gst
