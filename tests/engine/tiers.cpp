#include "tests/engine/tiers.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "engine/dispatch/kernel_source.h"

namespace clnn::test {
namespace {

constexpr const char* kTierNames[] = {"cpu",   "portable",      "tensor_cores", "xmx8",
                                      "xmx16", "packed_halves", "gles",         "least_gles"};

class PosingDevice : public Device {
 public:
  PosingDevice(std::shared_ptr<Engine> real, Tier tier,
               std::function<std::string(std::string)> change = {})
      : real_(std::move(real)),
        info_(facts_of(tier, real_->info())),
        tier_(tier),
        change_(std::move(change)) {
    info_.is_proven = !change_;
    info_.name += std::string(" as ") + kTierNames[static_cast<int>(tier)];
  }

  const DeviceInfo& info() const override { return info_; }
  std::shared_ptr<Memory> allocate(size_t bytes) override { return real().allocate(bytes); }
  std::shared_ptr<Memory> upload(std::span<const std::byte> bytes) override {
    return real().upload(bytes);
  }
  std::shared_ptr<Memory> wrap(std::span<const std::byte> bytes) override {
    return real().wrap(bytes);
  }
  std::unique_ptr<PinnedMemory> allocate_pinned(size_t bytes) override {
    return real().allocate_pinned(bytes);
  }
  std::unique_ptr<Queue> make_queue(bool profiling) override {
    return real().make_queue(profiling);
  }
  std::shared_ptr<Binary> load(const std::string& serialized, const std::string& options) override {
    return real().load(serialized, options);
  }
  std::shared_ptr<Binary> compile(const std::string& source, const std::string& options) override {
    if (change_) return real().compile(change_(source), options);
    if (tier_ == Tier::xmx8 || tier_ == Tier::xmx16 || tier_ == Tier::packed_halves) {
      const bool has_lanes =
          source.find("MATRIX_LANES") != std::string::npos && real().info().is_cpu();
      return real().compile(std::string(kernel_file("gpu/emulation.h")) + source,
                            has_lanes ? options + " -cl-opt-disable" : options);
    }
    if (!info_.has_tensor_cores() || real().info().has_tensor_cores())
      return real().compile(source, options);
    // PoCL's optimiser, before version 7, miscompiles the emulation's barriers in nested loops.
    // Version 7 cannot build conv_tiled without it.
    const bool has_warps = source.find("WARP_STATE;") != std::string::npos;
    return real().compile(std::string(kernel_file("nvidia/ptx_emulation.h")) + source,
                          has_warps ? options + " -cl-opt-disable" : options);
  }

 private:
  Device& real() const { return real_->device(); }

  std::shared_ptr<Engine> real_;
  DeviceInfo info_;
  Tier tier_;
  std::function<std::string(std::string)> change_;
};

// Some drivers crash if their objects are released after main.
class Engines : public testing::Environment {
 public:
  void TearDown() override {
    posing.clear();
    real.reset();
    gles.reset();
  }

  std::shared_ptr<Engine> real;
  std::shared_ptr<Engine> gles;
  std::map<Tier, std::shared_ptr<Engine>> posing;
};

Engines* const engines = static_cast<Engines*>(testing::AddGlobalTestEnvironment(new Engines));

}  // namespace

std::ostream& operator<<(std::ostream& stream, Tier tier) {
  return stream << kTierNames[static_cast<int>(tier)];
}

DeviceInfo facts_of(Tier tier, DeviceInfo device) {
  const bool real_is_cpu = device.is_cpu();
  device.kind = tier == Tier::cpu ? DeviceKind::cpu : DeviceKind::discrete_gpu;
  device.api = is_gles(tier) ? Api::gles : Api::opencl;
  device.item_registers = tier == Tier::least_gles ? 64 : 255;
  if (tier == Tier::least_gles) {
    device.max_group_size = 128;
    device.local_memory_bytes = 16 << 10;
    device.max_allocation_bytes = 128 << 20;
    device.max_kernel_buffers = 4;
  }
  // A CPU poses as a GPU whose compiler has to find the dot product in plain arithmetic.
  if (is_gles(tier)) {
    device.integer_dot = IntegerDot::none;
  } else if (tier != Tier::cpu && (real_is_cpu || device.integer_dot == IntegerDot::none)) {
    device.integer_dot = IntegerDot::khr;
  } else if (device.name == "test") {
    device.integer_dot = IntegerDot::avx2;
  }
  // They are emulated, unless the device has tensor cores of its own.
  device.has_wgmma = tier == Tier::tensor_cores && (device.has_wgmma || !device.has_tensor_cores());
  device.ptx_architecture = tier != Tier::tensor_cores  ? 0
                            : device.has_tensor_cores() ? device.ptx_architecture
                                                        : 80;
  device.xmx_lanes = tier == Tier::xmx8 ? 8 : tier == Tier::xmx16 ? 16 : 0;
  device.half_arithmetic |= tier == Tier::packed_halves;
  return device;
}

Target target_for(Tier tier) { return target_of(facts_of(tier)); }

Target hopper_target() {
  DeviceInfo device = facts_of(Tier::tensor_cores);
  device.ptx_architecture = 90;
  device.compute_units = 132;
  device.max_group_size = 1024;
  device.local_memory_bytes = 48 << 10;
  return target_of(device);
}

std::shared_ptr<Engine> default_engine() {
  if (!engines->real) engines->real = Engine::open();
  return engines->real;
}

std::shared_ptr<Engine> gles_engine() {
  if (!engines->gles && std::ranges::count(list_devices(), Api::gles, &DeviceInfo::api) > 0)
    engines->gles = Engine::open("gles");
  return engines->gles;
}

std::shared_ptr<Engine> unproven_engine(Tier tier, std::function<std::string(std::string)> change) {
  return std::make_shared<Engine>(
      std::make_shared<PosingDevice>(default_engine(), tier, std::move(change)));
}

std::shared_ptr<Engine> engine_for(Tier tier) {
  std::shared_ptr<Engine>& engine = engines->posing[tier];
  if (!engine)
    engine = std::make_shared<Engine>(
        std::make_shared<PosingDevice>(is_gles(tier) ? gles_engine() : default_engine(), tier));
  return engine;
}

}  // namespace clnn::test
