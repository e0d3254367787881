// Programs and networks.

#include "clnn/program.hpp"
#include "engine/c_api/c_objects.h"
#include "engine/runtime/port_transfer.h"

using namespace clnn;
using namespace clnn::c;

struct clnn_program final : Object {
  clnn_program(clnn_engine* engine, std::shared_ptr<const Program> value)
      : engine(retained(engine)), value(std::move(value)) {}
  Ref<clnn_engine> engine;
  std::shared_ptr<const Program> value;
};

struct clnn_network final : Object {
  clnn_network(clnn_program* program, bool profiling)
      : program(retained(program)), value(program->value, profiling) {}
  Ref<clnn_program> program;
  Network value;
};

namespace {

constexpr EnumTable<clnn_scheme, ParallelScheme, 4> kSchemes{
    {{{CLNN_PER_ELEMENT, ParallelScheme::element},
      {CLNN_PER_PIXEL, ParallelScheme::pixel},
      {CLNN_PER_ROW, ParallelScheme::row},
      {CLNN_PER_SAMPLE, ParallelScheme::sample}}}};
constexpr EnumTable<clnn_tuning, Tuning, 3> kTunings{{{{CLNN_TUNING_CACHE, Tuning::cache},
                                                       {CLNN_TUNING_OFF, Tuning::off},
                                                       {CLNN_TUNING_TUNE, Tuning::tune}}}};

TensorArgument tensor_argument(const clnn_tensor_argument& argument) {
  return {CLNN_GIVEN(argument.name),
          argument.type == CLNN_ANY_TYPE ? std::nullopt : std::optional(from_c(argument.type))};
}

ApplicationKernel kernel_of(const clnn_kernel& given) {
  const auto pair = [](const int64_t* values) {
    return values[0] == 0 && values[1] == 0
               ? std::nullopt
               : std::optional(ApplicationKernel::Pair{values[0], values[1]});
  };
  ApplicationKernel kernel{.name = CLNN_GIVEN(given.name),
                           .source = CLNN_GIVEN(given.source),
                           .output = tensor_argument(given.output),
                           .operation = CLNN_GIVEN(given.operation),
                           .fused = or_empty(given.fused),
                           .filter_size = pair(given.filter_size),
                           .stride = pair(given.stride),
                           .dilation = pair(given.dilation),
                           .scheme = kSchemes.from_c(given.scheme),
                           .group_size = given.group_size,
                           .priority = given.priority};
  for (const auto& input : list(given.inputs, given.input_count))
    kernel.inputs.push_back(tensor_argument(input));
  for (const auto& attribute : list(given.attributes, given.attribute_count)) {
    kernel.attributes.push_back(
        {CLNN_GIVEN(attribute.name), attribute.is_integer ? Numeric::integer : Numeric::real,
         attribute.has_default ? std::optional(attribute.default_value) : std::nullopt});
  }
  return kernel;
}

BuildOptions options_of(const clnn_build_options* sized, size_t size, size_t kernel_size) {
  const clnn_build_options given =
      sized != nullptr ? read_struct(sized, size) : clnn_build_options{};
  BuildOptions options;
  options.batch = given.batch == 0 ? 1 : given.batch;
  options.precision = from_c(given.precision);
  options.fuse = !given.no_fusing;
  options.reorder_inputs = given.reorder_inputs;
  options.debug = given.debug;
  options.outputs = strings(given.outputs);
  options.graph_dump_folder = or_empty(given.graph_dump_folder);
  options.tuning.mode = kTunings.from_c(given.tuning);
  options.tuning.cache = or_empty(given.tuning_cache);
  for (const clnn_kernel& kernel : read_structs(given.kernels, kernel_size, given.kernel_count))
    options.kernels.push_back(kernel_of(kernel));
  return options;
}

clnn_program* build(clnn_engine* engine, clnn_topology* topology, const BuildOptions& options) {
  auto program = Program::build(CLNN_GIVEN(engine)->value, CLNN_GIVEN(topology)->import(), options);
  return new clnn_program(engine, std::move(program));
}

std::vector<std::string> names_of(const Program& program, clnn_names which) {
  switch (which) {
    case CLNN_NAMES_INPUTS: return program.input_names();
    case CLNN_NAMES_OUTPUTS: return program.output_names();
    case CLNN_NAMES_EXECUTED: return program.executed_primitive_names();
    case CLNN_NAMES_ALL: return program.all_primitive_names();
    case CLNN_NAMES_ORIGINAL: return program.original_primitive_names();
  }
  refuse_enumerator(which);
}

std::vector<std::string> detail_of(const Primitive& primitive, clnn_detail detail) {
  switch (detail) {
    case CLNN_DETAIL_OPERATIONS: return primitive.operations;
    case CLNN_DETAIL_KERNELS: return primitive.kernels;
    case CLNN_DETAIL_FUSED: return primitive.fused;
    case CLNN_DETAIL_REJECTIONS: break;
    default: refuse_enumerator(detail);
  }
  std::vector<std::string> lines;
  for (const auto& [kernel, reason] : primitive.rejections)
    lines.push_back(fmt::format("{} {}", kernel, reason));
  return lines;
}

clnn_port port_of(const Program& program, const ProgramPort& port) {
  clnn_port result{.type = to_c(port.type),
                   .shape = to_c(port.view.shape),
                   .stored_as = to_c(port.view.type),
                   .offset = port.view.offset,
                   .sample_stride = port.view.sample_stride,
                   .shared_bytes = shared_bytes(port, program.batch())};
  std::ranges::copy(port.view.strides, result.strides);
  return result;
}

const Program& program_of(clnn_program* program) { return *CLNN_GIVEN(program)->value; }
Network& network_of(clnn_network* network) { return CLNN_GIVEN(network)->value; }

}  // namespace

clnn_status clnn_program_build_sized(clnn_engine* engine, clnn_topology* topology,
                                     const clnn_build_options* options, size_t options_size,
                                     size_t kernel_size, clnn_program** program) {
  return guarded(__func__, [&] {
    give_object(program, [&] {
      return build(engine, topology, options_of(options, options_size, kernel_size));
    });
  });
}

clnn_status clnn_program_get_engine(clnn_program* program, clnn_engine** engine) {
  return guarded(__func__, [&] {
    give_object(engine, [&] { return retained(CLNN_GIVEN(program)->engine.get()).release(); });
  });
}

clnn_status clnn_program_get_names(clnn_program* program, clnn_names which, char* names,
                                   size_t size, size_t* needed) {
  return guarded(__func__,
                 [&] { give_names(names_of(program_of(program), which), names, size, needed); });
}

clnn_status clnn_program_get_input_sized(clnn_program* program, const char* name, clnn_port* port,
                                         size_t port_size) {
  return guarded(__func__, [&] {
    const Program& built = program_of(program);
    write_struct(port_of(built, built.inputs()[built.input_number(CLNN_GIVEN(name))]),
                 CLNN_GIVEN(port), port_size);
  });
}

clnn_status clnn_program_get_output_sized(clnn_program* program, const char* name, clnn_port* port,
                                          size_t port_size) {
  return guarded(__func__, [&] {
    const Program& built = program_of(program);
    write_struct(port_of(built, built.outputs()[built.output_number(CLNN_GIVEN(name))]),
                 CLNN_GIVEN(port), port_size);
  });
}

clnn_status clnn_program_describe(clnn_program* program, const char* primitive, clnn_detail detail,
                                  char* names, size_t size, size_t* needed) {
  return guarded(__func__, [&] {
    give_names(detail_of(program_of(program).primitive(CLNN_GIVEN(primitive)), detail), names, size,
               needed);
  });
}

clnn_status clnn_network_create(clnn_program* program, bool profiling, clnn_network** network) {
  return guarded(__func__, [&] {
    give_object(network, [&] { return new clnn_network(CLNN_GIVEN(program), profiling); });
  });
}

clnn_status clnn_network_build_sized(clnn_engine* engine, clnn_topology* topology,
                                     const clnn_build_options* options, size_t options_size,
                                     size_t kernel_size, bool profiling, clnn_network** network) {
  return guarded(__func__, [&] {
    give_object(network, [&] {
      const Ref<clnn_program> program(
          build(engine, topology, options_of(options, options_size, kernel_size)), clnn_release);
      return new clnn_network(program.get(), profiling);
    });
  });
}

clnn_status clnn_network_get_program(clnn_network* network, clnn_program** program) {
  return guarded(__func__, [&] {
    give_object(program, [&] { return retained(CLNN_GIVEN(network)->program.get()).release(); });
  });
}

clnn_status clnn_network_get_engine(clnn_network* network, clnn_engine** engine) {
  return guarded(__func__, [&] {
    give_object(engine,
                [&] { return retained(CLNN_GIVEN(network)->program->engine.get()).release(); });
  });
}

clnn_status clnn_network_set_input(clnn_network* network, const char* name, const void* values,
                                   size_t bytes) {
  return guarded(__func__, [&] {
    const Program& program = network_of(network).program();
    const ProgramPort& port = program.inputs()[program.input_number(CLNN_GIVEN(name))];
    const size_t sample_bytes = element_count(port.view.shape) * size_of(port.type);
    const size_t samples = sample_bytes > 0 ? bytes / sample_bytes : 1;
    require(samples * sample_bytes == bytes && samples >= 1 &&
                std::cmp_less_equal(samples, program.batch()),
            "input \"{}\" takes 1 to {} samples of {} bytes, not {} bytes", name, program.batch(),
            sample_bytes, bytes);
    network->value.set_input(
        name, HostTensor::from_bytes(batch_shape(port, static_cast<int>(samples)), port.type,
                                     list(static_cast<const std::byte*>(values), bytes)));
  });
}

clnn_status clnn_network_set_input_memory(clnn_network* network, const char* name,
                                          clnn_memory* memory, int samples) {
  return guarded(__func__, [&] {
    Network& target = network_of(network);
    target.set_input(CLNN_GIVEN(name), CLNN_GIVEN(memory)->on(target.engine()), samples);
  });
}

clnn_status clnn_network_set_output_memory(clnn_network* network, const char* name,
                                           clnn_memory* memory) {
  return guarded(__func__, [&] {
    Network& target = network_of(network);
    target.set_output(CLNN_GIVEN(name), memory != nullptr ? memory->on(target.engine()) : nullptr);
  });
}

clnn_status clnn_network_execute(clnn_network* network, clnn_event* const* dependencies,
                                 size_t count, clnn_event** done) {
  return guarded(__func__, [&] {
    if (done != nullptr) *done = nullptr;
    std::vector<Event> gates;
    for (clnn_event* dependency : list(dependencies, count))
      gates.push_back(CLNN_GIVEN(dependency)->value);
    const Event run = network_of(network).execute(gates);
    if (done != nullptr) *done = new clnn_event(run);
  });
}

clnn_status clnn_network_get_output(clnn_network* network, const char* name, clnn_memory** memory,
                                    clnn_event** event) {
  return guarded(__func__, [&] {
    const NetworkOutput output = network_of(network).output(CLNN_GIVEN(name));
    if (memory != nullptr)
      *memory = new clnn_memory(network->program->engine->value, output.memory);
    if (event != nullptr) *event = new clnn_event(output.event);
  });
}

clnn_status clnn_network_read_output(clnn_network* network, const char* name, void* values,
                                     size_t bytes, size_t* needed) {
  return guarded(__func__, [&] {
    const Program& program = network_of(network).program();
    const DataType type = program.outputs()[program.output_number(CLNN_GIVEN(name))].type;
    give_list<std::byte>(network->value.read_output(name).to_bytes(type),
                         static_cast<std::byte*>(values), bytes, needed);
  });
}
