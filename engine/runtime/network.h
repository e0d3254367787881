#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/runtime/program.h"

namespace clnn {

struct NetworkOutput {
  std::shared_ptr<Memory> memory;  // Row-major, in the type of the port's view.
  Event event;                     // The latest run's or, before there is one, the first's.
};

// A program with a queue and working memory of its own. Use each network from one thread at a time;
// several networks of one program run side by side.
//
// A batch is the samples joined along the first axis: four of 1x3x64x64 are 4x3x64x64.
class Network {
 public:
  // With `profiling`, a run's event has one interval for each launch.
  explicit Network(std::shared_ptr<const Program> program, bool profiling = false);
  // Builds a program for this network alone.
  Network(std::shared_ptr<Engine> engine, Topology topology, const BuildOptions& options = {},
          bool profiling = false)
      : Network(Program::build(std::move(engine), std::move(topology), options), profiling) {}
  // Waits for the device. Runs that still wait for their dependencies fail.
  ~Network();
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  const Program& program() const { return *program_; }
  const std::shared_ptr<const Program>& shared_program() const { return program_; }
  Engine& engine() const { return program_->engine(); }

  // Copies the values, for all runs that are started from now on. The tensor holds any number of
  // samples up to the program's batch, and all inputs must hold equally many.
  void set_input(std::string_view name, const HostTensor& tensor);

  // Runs that are started from now on read or write `memory` in place, and hold it until they end.
  // It is laid out as the port's view says, which is row-major unless inputs were reordered, and
  // has at least shared_bytes(). A null output is the network's own again.
  void set_input(std::string_view name, std::shared_ptr<Memory> memory, int samples);
  void set_output(std::string_view name, std::shared_ptr<Memory> memory);

  // Returns at once. The run starts when all `dependencies` are done, and after the runs before it.
  // If one of them failed, so does this run.
  Event execute(const std::vector<Event>& dependencies = {});

  // Does not wait. Each run writes the same memory, until set_output() gives other.
  NetworkOutput output(std::string_view name) const;
  // Waits for the last run. Throws Error if that failed.
  HostTensor read_output(std::string_view name);

 private:
  struct Shared;
  struct Upload {
    size_t input = 0;
    std::vector<std::byte> bytes;
  };
  using Uploads = std::vector<Upload>;
  // By port; null where it has its own buffer.
  struct Bindings {
    std::vector<std::shared_ptr<Memory>> inputs;
    std::vector<std::shared_ptr<Memory>> outputs;
  };

  void check_outputs(int samples) const;

  std::shared_ptr<const Program> program_;
  std::shared_ptr<Shared> shared_;
  std::vector<int> input_samples_;
  Uploads uploads_;
  Bindings bindings_;
  Event last_started_;
  std::optional<UserEvent> first_done_{std::in_place};
  Event last_done_ = first_done_->event();
  int last_samples_ = 0;
};

}  // namespace clnn
