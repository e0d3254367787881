#include "tests/gst/rig/gated_device.h"

#include <list>
#include <mutex>

#include "clnn/engine.hpp"
#include "engine/base/error.h"
#include "gst/memory/engine_context.h"
#include "tests/gst/rig/harness.h"

namespace clnn::gst::test {

struct Gate::State {
  struct Batch {
    Event real;
    UserEvent reported;
  };

  Event pass(const Event& real) {
    const std::lock_guard lock(mutex);
    return closed ? held.emplace_back(Batch{real}).reported.event() : real;
  }

  // The batch has really ended when this returns.
  UserEvent take(size_t index) {
    require(eventually([&] { return count() > index; }), "No such batch came");
    std::unique_lock lock(mutex);
    const auto position = std::next(held.begin(), static_cast<ptrdiff_t>(index));
    Batch batch = std::move(*position);
    held.erase(position);
    lock.unlock();
    batch.real.wait();
    return std::move(batch.reported);
  }

  size_t count() {
    const std::lock_guard lock(mutex);
    return held.size();
  }

  std::mutex mutex;
  bool closed = false;
  std::list<Batch> held;
};

namespace {

class GatedQueue : public Queue {
 public:
  GatedQueue(std::unique_ptr<Queue> real, std::shared_ptr<Gate::State> gate)
      : real_(std::move(real)), gate_(std::move(gate)) {}

  Event submit() override { return gate_->pass(real_->submit()); }

  void write(const Memory& to, size_t offset_bytes, std::span<const std::byte> from) override {
    real_->write(to, offset_bytes, from);
  }
  void read(const Memory& from, const Rows& rows, std::byte* to) override {
    real_->read(from, rows, to);
  }
  void launch(const Kernel& kernel, const Grid& grid, std::string_view label) override {
    real_->launch(kernel, grid, label);
  }
  void with_access(std::span<const Memory* const> memories,
                   const std::function<void()>& enqueue) override {
    real_->with_access(memories, enqueue);
  }
  void finish() override { real_->finish(); }

 private:
  std::unique_ptr<Queue> real_;
  std::shared_ptr<Gate::State> gate_;
};

class GatedDevice : public Device {
 public:
  GatedDevice(std::shared_ptr<Gate::State> gate, bool discrete) : gate_(std::move(gate)) {
    if (discrete) info_.kind = DeviceKind::discrete_gpu;
  }

  std::unique_ptr<Queue> make_queue(bool profiling) override {
    return std::make_unique<GatedQueue>(real_.make_queue(profiling), gate_);
  }

  const DeviceInfo& info() const override { return info_; }
  std::shared_ptr<Memory> allocate(size_t bytes) override { return real_.allocate(bytes); }
  std::shared_ptr<Memory> upload(std::span<const std::byte> bytes) override {
    return real_.upload(bytes);
  }
  std::shared_ptr<Memory> wrap(std::span<const std::byte> bytes) override {
    return real_.wrap(bytes);
  }
  std::unique_ptr<PinnedMemory> allocate_pinned(size_t bytes) override {
    return real_.allocate_pinned(bytes);
  }
  std::shared_ptr<Binary> compile(const std::string& source, const std::string& options) override {
    return real_.compile(source, options);
  }
  std::shared_ptr<Binary> load(const std::string& serialized, const std::string& options) override {
    return real_.load(serialized, options);
  }

 private:
  std::shared_ptr<Engine> engine_ = Engine::open();
  Device& real_ = engine_->device();
  DeviceInfo info_ = real_.info();
  std::shared_ptr<Gate::State> gate_;
};

}  // namespace

Gate::Gate(bool discrete)
    : state_(std::make_shared<State>()),
      context_(make_engine_context(
          std::make_shared<Engine>(std::make_shared<GatedDevice>(state_, discrete)))) {}

void Gate::close() {
  const std::lock_guard lock(state_->mutex);
  state_->closed = true;
}

void Gate::open() {
  std::unique_lock lock(state_->mutex);
  state_->closed = false;
  lock.unlock();
  while (state_->count() > 0) complete();
}

bool Gate::holds(size_t batches) const {
  return eventually([&] { return state_->count() == batches; });
}

void Gate::complete(size_t index) { state_->take(index).set(); }

void Gate::fail(const std::string& cause) { state_->take(0).set_error(cause); }

}  // namespace clnn::gst::test
