// Writes the source of every kernel that the tests run, for other compilers to check:
// dump_kernels FOLDER gives FOLDER/{nvidia,xmx8,shipped,portable,few_registers}/*.cl.
// dump_kernels FOLDER MODEL... gives instead the kernels that are chosen for the models, in a
// folder for each of several GPUs.

#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/compiler/plan.h"
#include "engine/device/disk_cache.h"
#include "engine/models/prepared_model.h"
#include "tests/engine/kernel_cases.h"
#include "tests/engine/shipped_configurations.h"

namespace clnn::test {
namespace {

void dump(const std::filesystem::path& folder, const std::vector<KernelSource>& sources) {
  std::filesystem::create_directories(folder);
  for (const KernelSource& source : sources) {
    const std::string text = text_of(source).source;
    const std::string name = std::filesystem::path(source.files.back()).stem();
    write_file(folder / fmt::format("{}_{}.cl", name, content_hash(text).substr(0, 8)), text);
  }
}

void dump_all(const std::filesystem::path& folder) {
  Target few_registers = target_for(Tier::portable);
  few_registers.item_registers = Target().item_registers;
  dump(folder / "nvidia", case_sources(target_for(Tier::tensor_cores), true));
  dump(folder / "xmx8", case_sources(target_for(Tier::xmx8), true));
  dump(folder / "shipped", shipped_sources());
  for (const bool half : {false, true}) {
    dump(folder / "portable", case_sources(target_for(Tier::portable), half));
    dump(folder / "few_registers", case_sources(few_registers, half));
  }
}

// As their drivers describe them.
std::vector<DeviceInfo> common_gpus() {
  const DeviceInfo any{.kind = DeviceKind::discrete_gpu,
                       .max_group_size = 256,
                       .local_memory_bytes = 64 << 10,
                       .max_allocation_bytes = 1U << 30};
  std::vector<DeviceInfo> all;
  const auto add = [&](const char* name, int units, int registers, IntegerDot dot) -> DeviceInfo& {
    DeviceInfo& device = all.emplace_back(any);
    device.name = name;
    device.compute_units = units;
    device.item_registers = registers;
    device.integer_dot = dot;
    device.half_arithmetic = dot != IntegerDot::dp4a;
    return device;
  };
  for (const auto& [architecture, units] : {std::pair(75, 40), {86, 28}, {89, 46}, {120, 48}}) {
    DeviceInfo& card =
        add(fmt::format("sm_{}", architecture).c_str(), units, 255, IntegerDot::dp4a);
    card.ptx_architecture = architecture;
    card.max_group_size = 1024;
  }
  add("tgllp", 6, 64, IntegerDot::khr);
  add("dg2", 32, 64, IntegerDot::khr).xmx_lanes = 8;
  add("gfx90c", 8, 255, IntegerDot::none);
  add("gfx1030", 36, 255, IntegerDot::sdot4);
  return all;
}

void dump_chosen(const std::filesystem::path& folder, const std::filesystem::path& file) {
  const Topology topology = prepare_model(read_onnx_model(file), {.task = Task::raw}).topology;
  for (const DeviceInfo& device : common_gpus()) {
    std::filesystem::create_directories(folder / device.name);
    const BuildOptions options{.batch = 8, .reorder_inputs = true, .tuning = {.mode = Tuning::off}};
    for (const PlannedLaunch& launch : plan(topology, target_of(device), options).launches) {
      const std::string& text = launch.source->source;
      write_file(
          folder / device.name /
              fmt::format("{}_{}.cl", launch.choice.family->name, content_hash(text).substr(0, 8)),
          text);
    }
  }
}

}  // namespace
}  // namespace clnn::test

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  if (argc == 2) clnn::test::dump_all(argv[1]);
  for (int i = 2; i < argc; ++i) clnn::test::dump_chosen(argv[1], argv[i]);
}
