#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/base/precision.h"
#include "engine/graph/topology.h"
#include "engine/library/contest.h"
#include "engine/library/matcher.h"
#include "engine/passes/memory_plan.h"
#include "engine/runtime/binding.h"
#include "engine/runtime/engine.h"
#include "engine/runtime/tuner.h"

namespace clnn {

struct BuildOptions {
  // The most samples of one run. The topology describes one sample, whatever its shapes say about
  // batches, so any model can be built for any batch.
  int batch = 1;
  bool batch_may_shrink = false;  // To the most that the device's largest buffer holds.
  Precision precision = Precision::automatic;
  bool optimize = true;  // Rewrite and fuse the graph, and reuse memory.
  bool fuse = true;      // Without it the graph is left as it is, but memory is still reused.
  // Lets inputs take the type and order that the first kernels read fastest.
  bool reorder_inputs = false;
  TuningOptions tuning;
  // Instead of the topology's: names of outputs, of a file's tensors, or of primitives.
  std::vector<std::string> outputs;
  bool debug = false;  // Leaves the graph as it is, and makes every primitive an output too.
  std::filesystem::path graph_dump_folder;  // Gets a Graphviz file after each pass.
  std::vector<ApplicationKernel> kernels;
};

// The nodes that bear one name: one node of an ONNX file, or what the application named so.
struct Primitive {
  std::string name;
  std::vector<std::string> operations;  // One of each for every launch, so none
  std::vector<std::string> kernels;     // for an input, or for what became a view.
  std::vector<std::string> fused;       // The original primitives whose work it took over.
  std::vector<Rejection> rejections;    // Why other kernels for its operations were not chosen.
};

struct ProgramPort {
  std::string name;
  DataType type = DataType::f32;  // As the model declares it.
  TensorView view;                // Of the port's own buffer.
};

struct Launch {
  std::string name;       // Of the model's node.
  std::string operation;  // With what was fused into it, as "conv 3x3 32>64 silu".
  Shape shape;            // Of the output.
  Choice choice;
  double multiply_adds = 0;  // For one sample, as are the
  size_t moved_bytes = 0;    // activations that it must read and write.

  std::shared_ptr<Binary> binary;
  std::vector<BoundArgument> arguments;
  std::function<Grid(int samples)> grid;
};

// A topology made ready for one device: kernels, packed weights and a memory plan. Immutable, and
// shared by any number of networks on any threads.
class Program {
 public:
  // Blocks while the kernels compile.
  static std::shared_ptr<const Program> build(std::shared_ptr<Engine> engine, Topology topology,
                                              const BuildOptions& options = {});

  Engine& engine() const { return *engine_; }
  int batch() const { return batch_; }
  // fp32 or fp16.
  Precision precision() const { return precision_; }
  const std::vector<ProgramPort>& inputs() const { return inputs_; }
  const std::vector<ProgramPort>& outputs() const { return outputs_; }
  const std::vector<Launch>& launches() const { return launches_; }
  const MemoryPlan& memory_plan() const { return memory_plan_; }

  std::vector<std::string> input_names() const;
  std::vector<std::string> output_names() const;
  // Positions in inputs() and outputs(). Both throw Error, with the names that there are.
  size_t input_number(std::string_view name) const;
  size_t output_number(std::string_view name) const;

  // Those that launch kernels; all that the passes left; and all of the topology as it was given.
  std::vector<std::string> executed_primitive_names() const;
  std::vector<std::string> all_primitive_names() const;
  const std::vector<std::string>& original_primitive_names() const { return original_names_; }
  // Throws Error, with what became of it, unless it is among all_primitive_names().
  const Primitive& primitive(std::string_view name) const;

 private:
  static std::shared_ptr<const Program> build_for(const DeviceInfo& device,
                                                  std::shared_ptr<Engine> engine, Topology topology,
                                                  const BuildOptions& options);
  Topology optimize_and_record(Topology topology, const BuildOptions& options);
  void record(const Launch& launch, Contest contest);
  void add_launches(Layout layout, const DeviceInfo& device, const BuildOptions& options);

  std::shared_ptr<Engine> engine_;
  int batch_ = 1;
  Precision precision_ = Precision::fp32;
  std::vector<ProgramPort> inputs_;
  std::vector<ProgramPort> outputs_;
  std::vector<Launch> launches_;
  MemoryPlan memory_plan_;
  std::vector<std::string> original_names_;
  std::vector<Primitive> primitives_;
  std::map<std::string, size_t, std::less<>> primitive_numbers_;
};

// The graph passes and the layout that Program::build applies. Needs no device, only its facts.
Layout plan_steps(Topology topology, const DeviceInfo& device, const BuildOptions& options);

}  // namespace clnn
