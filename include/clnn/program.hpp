#pragma once

// Building a topology for a device, and running it on tensors.

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clnn/engine.hpp"
#include "clnn/graph.hpp"

#pragma GCC visibility push(default)

namespace clnn {

// How activations and weights are stored. Sums are always kept in FP32.
enum class Precision {
  automatic,  // FP16 where the device is faster with it.
  fp32,
  fp16,
};

// Where the choice of each layer's kernel comes from.
enum class Tuning {
  off,    // The built-in estimates.
  cache,  // The tuning cache where it has the layer, else the estimates.
  tune,   // The tuning cache, after measuring the layers that it lacks.
};

struct TuningOptions {
  Tuning mode = Tuning::cache;
  std::filesystem::path cache;  // Empty for $XDG_CACHE_HOME/clnn/tuning.json.
  size_t max_trials = 24;       // For each layer, from the best estimate on.
};

// What one item of FOR_EACH_ITEM stands for, in the output.
enum class ParallelScheme {
  element,
  pixel,  // All the channels at one place: axis 1 of a picture, the last axis of a matrix product.
  row,    // One line along the last axis.
  sample,
};

// A tensor NAME gives the kernel load_NAME(at) or store_NAME(at, value); NAME_at(sample, n), which
// is where element n in row-major order lies; and NAME_extentI, NAME_strideI and
// NAME_sample_stride.
struct TensorArgument {
  std::string name;
  std::optional<DataType> type;  // As it is stored on the device; nothing for any.
};

// A parameter `int NAME` or `float NAME`, from the custom operator's attribute of that name.
struct AttributeArgument {
  std::string name;
  Numeric numeric = Numeric::real;
  std::optional<double> otherwise;
};

struct ApplicationKernel {
  using Pair = std::array<int64_t, 2>;  // y, then x.

  std::string name;
  // OpenCL C that ends in `KERNEL { ... }`. The macro declares the arguments below.
  std::string source;
  std::vector<TensorArgument> inputs;
  TensorArgument output{"y"};
  std::vector<AttributeArgument> attributes;

  // A custom operator's type, or a primitive such as "conv", "dense" or "softmax".
  std::string operation;
  // What is fused into it, as "silu+add": empty for nothing, or "*" for anything. The kernel
  // applies it by calling compute(value, further inputs...).
  std::string fused;
  // For conv and pool; nothing for any.
  std::optional<Pair> filter_size;
  std::optional<Pair> stride;
  std::optional<Pair> dilation;

  ParallelScheme scheme = ParallelScheme::element;
  int group_size = 0;  // Above 0, each item gets a work-group of this size.
  // The highest wins. The engine's own kernels have 0, and win a tie.
  int priority = 1;
};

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

struct Rejection {
  std::string kernel;
  std::string reason;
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

// The size of memory that can stand in for the port's buffer: the values, and a little more.
size_t shared_bytes(const ProgramPort& port, int samples);

// A topology made ready for one device: kernels, packed weights and a memory plan. Immutable, and
// shared by any number of networks on any threads.
class Program {
 public:
  struct Parts;  // Private to the library.

  // Blocks while the kernels compile.
  static std::shared_ptr<const Program> build(std::shared_ptr<Engine> engine, Topology topology,
                                              const BuildOptions& options = {});
  explicit Program(std::unique_ptr<const Parts> parts);
  ~Program();

  Engine& engine() const;
  int batch() const;
  // fp32 or fp16.
  Precision precision() const;
  const std::vector<ProgramPort>& inputs() const;
  const std::vector<ProgramPort>& outputs() const;

  std::vector<std::string> input_names() const;
  std::vector<std::string> output_names() const;
  // Positions in inputs() and outputs(). Both throw Error, with the names that there are.
  size_t input_number(std::string_view name) const;
  size_t output_number(std::string_view name) const;

  // Those that launch kernels; all that the passes left; and all of the topology as it was given.
  std::vector<std::string> executed_primitive_names() const;
  std::vector<std::string> all_primitive_names() const;
  const std::vector<std::string>& original_primitive_names() const;
  // Throws Error, with what became of it, unless it is among all_primitive_names().
  const Primitive& primitive(std::string_view name) const;

  const Parts& parts() const { return *parts_; }

 private:
  std::unique_ptr<const Parts> parts_;
};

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

  const std::shared_ptr<const Program>& shared_program() const;
  const Program& program() const { return *shared_program(); }
  Engine& engine() const { return program().engine(); }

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
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace clnn

#pragma GCC visibility pop
