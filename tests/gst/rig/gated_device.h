#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>

#include "gst/support/ref.h"

namespace clnn::gst::test {

// An engine on the real device, whose batches count as done only when the test says so.
class Gate {
 public:
  // With `discrete`, the device claims to have memory of its own.
  explicit Gate(bool discrete = false);

  GstContext* context() const { return context_.get(); }

  // Holds every batch from now on.
  void close();
  // Completes the held batches, and holds no more.
  void open();
  // Blocks until so many batches are held. False if they never are.
  bool holds(size_t batches) const;
  // These end one held batch; 0 is the oldest.
  void complete(size_t index = 0);
  void fail(const std::string& cause);

  struct State;

 private:
  std::shared_ptr<State> state_;
  Ref<GstContext> context_;
};

}  // namespace clnn::gst::test
