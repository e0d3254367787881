#pragma once

#include <gst/gst.h>

#include <condition_variable>
#include <mutex>
#include <optional>

namespace clnn::gst {

// Tells whether a file's streams reach the length that it states. Any thread may call it.
class LengthCheck {
 public:
  // Follows one stream. This must outlive its flow.
  void follow(GstPad* pad);

  // Where the streams ended, if that is far short of `stated`. Call it when the video has ended. It
  // may block until the other streams have, as sound can go on for longer.
  std::optional<GstClockTime> early_end(GstClockTime stated);

 private:
  void note_buffer(GstPad* pad, const GstBuffer* buffer);
  bool reaches(GstClockTime stated) const;

  std::mutex mutex_;
  std::condition_variable changed_;
  int open_streams_ = 0;
  std::optional<GstClockTime> reached_;
  GstClockTime longest_step_ = 0;
};

}  // namespace clnn::gst
