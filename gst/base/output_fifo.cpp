#include "gst/base/output_fifo.h"

namespace clnn::gst {
namespace {

// A sparse stream sends gap events without end while the sink is blocked.
constexpr size_t kMaxQueuedEvents = 256;

// What downstream answered before such an event says nothing about the frames after it.
bool restarts_flow(const Ref<GstEvent>& event) {
  return event && (GST_EVENT_TYPE(event.get()) == GST_EVENT_SEGMENT ||
                   GST_EVENT_TYPE(event.get()) == GST_EVENT_STREAM_START);
}

}  // namespace

void OutputFifo::set_capacity(int frames) {
  const std::lock_guard lock(signal_->mutex);
  capacity_ = frames;
}

int OutputFifo::capacity() const {
  const std::lock_guard lock(signal_->mutex);
  return capacity_;
}

template <typename Condition>
bool OutputFifo::wait(Condition condition) {
  std::unique_lock lock(signal_->mutex);
  signal_->changed.wait(lock, [&] { return flushing_ || condition(); });
  return !flushing_;
}

bool OutputFifo::wait_for_frame_room() {
  return wait([this] { return frames_ < capacity_; });
}

bool OutputFifo::wait_for_event_room() {
  return wait([this] { return slots_.size() - frames_ < kMaxQueuedEvents; });
}

bool OutputFifo::wait_until_delivered() {
  return wait([this] { return slots_.empty() && !delivering_; });
}

void OutputFifo::put(Entry entry) {
  const Event done = entry.work.done;
  auto delay = std::make_shared<Delay>();
  const auto start = std::chrono::steady_clock::now();
  {
    const std::lock_guard lock(signal_->mutex);
    if (entry.buffer) ++frames_;
    if (restarts_flow(entry.event)) {
      ++queued_restarts_;
      last_flow_ = GST_FLOW_OK;
    }
    slots_.push_back({std::move(entry), delay, start});
  }
  done.on_done([signal = signal_, delay, start](const Event&) {
    const std::lock_guard lock(signal->mutex);
    *delay = std::chrono::steady_clock::now() - start;
    signal->changed.notify_all();
  });
}

std::optional<OutputFifo::Entry> OutputFifo::take() {
  const auto called = std::chrono::steady_clock::now();
  std::unique_lock lock(signal_->mutex);
  signal_->changed.wait(
      lock, [this] { return flushing_ || (!slots_.empty() && slots_.front().delay->has_value()); });
  if (flushing_) return {};
  waited_for_work_ += std::chrono::steady_clock::now() - std::max(called, slots_.front().put_at);
  Entry entry = std::move(slots_.front().entry);
  entry.delay = slots_.front().delay->value_or(entry.delay);
  slots_.pop_front();
  if (entry.buffer) --frames_;
  if (restarts_flow(entry.event)) --queued_restarts_;
  delivering_ = true;
  signal_->changed.notify_all();
  return entry;
}

void OutputFifo::delivered(std::optional<GstFlowReturn> flow) {
  const std::lock_guard lock(signal_->mutex);
  if (flow && queued_restarts_ == 0) last_flow_ = *flow;
  delivering_ = false;
  if (slots_.empty()) signal_->changed.notify_all();
}

GstFlowReturn OutputFifo::last_flow() const {
  const std::lock_guard lock(signal_->mutex);
  return flushing_ ? GST_FLOW_FLUSHING : last_flow_;
}

std::chrono::nanoseconds OutputFifo::take_time_waited_for_work() {
  const std::lock_guard lock(signal_->mutex);
  return std::exchange(waited_for_work_, {});
}

void OutputFifo::start_flush() {
  const std::lock_guard lock(signal_->mutex);
  flushing_ = true;
  signal_->changed.notify_all();
}

void OutputFifo::reset() {
  std::deque<Slot> dropped;  // Buffers go back to their pools outside the lock.
  const std::lock_guard lock(signal_->mutex);
  dropped.swap(slots_);
  for (const Slot& slot : dropped) dropped_work_.push_back(slot.entry.work.done);
  std::erase_if(dropped_work_, [](const Event& work) { return work.done(); });
  frames_ = 0;
  queued_restarts_ = 0;
  flushing_ = false;
  last_flow_ = GST_FLOW_OK;
}

void OutputFifo::wait_for_dropped_work() {
  std::unique_lock lock(signal_->mutex);
  const std::vector<Event> running = std::exchange(dropped_work_, {});
  lock.unlock();
  for (const Event& work : running) {
    try {
      work.wait();
    } catch (const std::exception&) {
      continue;  // It was cancelled, or failed for a frame that nobody wants.
    }
  }
}

}  // namespace clnn::gst
