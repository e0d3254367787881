// Engines and their compile contexts.

#include "clnn/sharing.hpp"
#include "engine/c_api/c_objects.h"
#include "engine/device/cl/facts.h"

using namespace clnn;
using namespace clnn::c;

struct clnn_binary final : Object {
  clnn_binary(std::shared_ptr<Engine> engine, std::shared_ptr<Binary> value)
      : engine(std::move(engine)), value(std::move(value)) {}
  std::shared_ptr<Engine> engine;
  std::shared_ptr<Binary> value;
};

namespace {

constexpr EnumTable<clnn_target, opencl::GpuTarget, 7> kTargets{
    {{{CLNN_TARGET_UNKNOWN, opencl::GpuTarget::unknown},
      {CLNN_TARGET_CPU, opencl::GpuTarget::cpu},
      {CLNN_TARGET_MALI, opencl::GpuTarget::mali},
      {CLNN_TARGET_ADRENO, opencl::GpuTarget::adreno},
      {CLNN_TARGET_INTEL, opencl::GpuTarget::intel},
      {CLNN_TARGET_AMD, opencl::GpuTarget::amd},
      {CLNN_TARGET_NVIDIA, opencl::GpuTarget::nvidia}}}};

CompileContext& context_of(clnn_engine* engine) {
  return CLNN_GIVEN(engine)->value->compile_context();
}

BinaryName binary_name(const char* name, const char* const* options) {
  const std::vector<std::string> listed = strings(options);
  return {CLNN_GIVEN(name), {listed.begin(), listed.end()}};
}

clnn_binary* wrap(clnn_engine* engine, std::shared_ptr<Binary> binary) {
  return binary ? new clnn_binary(engine->value, std::move(binary)) : nullptr;
}

}  // namespace

clnn_status clnn_list_devices(char* names, size_t size, size_t* needed) {
  return guarded(__func__, [&] {
    std::vector<std::string> all;
    for (const DeviceInfo& device : list_devices()) all.push_back(device.name);
    give_names(all, names, size, needed);
  });
}

clnn_status clnn_engine_open(const char* device, clnn_engine** engine) {
  return guarded(__func__, [&] {
    give_object(engine,
                [&] { return new clnn_engine(Engine::open(device != nullptr ? device : "auto")); });
  });
}

clnn_status clnn_engine_open_for_display(void* va_display, const char* device,
                                         clnn_engine** engine) {
  return guarded(__func__, [&] {
    give_object(engine, [&] {
      return new clnn_engine(Engine::open_for_display(CLNN_GIVEN(va_display), nullptr,
                                                      device != nullptr ? device : "auto"));
    });
  });
}

clnn_status clnn_engine_borrow_sized(const clnn_context_parameters* parameters,
                                     size_t parameters_size, clnn_engine** engine) {
  return guarded(__func__, [&] {
    give_object(engine, [&] {
      const clnn_context_parameters given = read_struct(CLNN_GIVEN(parameters), parameters_size);
      return new clnn_engine(
          Engine::borrow({given.context, given.device_index, given.tile, given.queue}));
    });
  });
}

clnn_status clnn_engine_get_parameters_sized(clnn_engine* engine,
                                             clnn_context_parameters* parameters,
                                             size_t parameters_size) {
  return guarded(__func__, [&] {
    const auto& own = opencl::Sharing::of(CLNN_GIVEN(engine)->value->device()).parameters();
    write_struct({own.context, own.device_index, own.tile, own.queue, own.va_display},
                 CLNN_GIVEN(parameters), parameters_size);
  });
}

clnn_status clnn_engine_get_name(clnn_engine* engine, char* text, size_t size, size_t* needed) {
  return guarded(__func__,
                 [&] { give_text(CLNN_GIVEN(engine)->value->info().name, text, size, needed); });
}

clnn_status clnn_engine_get_facts_sized(clnn_engine* engine, clnn_device_facts* facts,
                                        size_t facts_size) {
  return guarded(__func__, [&] {
    const DeviceInfo& info = CLNN_GIVEN(engine)->value->info();
    const opencl::DeviceFacts more = opencl::facts_of(engine->value->device());
    const auto [x, y, z] = more.default_local_size;
    const clnn_device_facts own{.target = kTargets.to_c(more.target),
                                .version_major = more.version_major,
                                .version_minor = more.version_minor,
                                .compute_units = info.compute_units,
                                .max_group_size = static_cast<size_t>(info.max_group_size),
                                .default_local_size = {x, y, z},
                                .fp16 = info.half_arithmetic,
                                .int64_atomics = more.int64_atomics,
                                .work_group_batch_modifier = more.work_group_batch_modifier,
                                .driver_kit_version = more.driver_kit_version.value_or(-1)};
    write_struct(own, CLNN_GIVEN(facts), facts_size);
  });
}

clnn_status clnn_engine_compile(clnn_engine* engine, const char* name, const char* source,
                                const char* const* options, clnn_binary** binary) {
  return guarded(__func__, [&] {
    give_object(binary, [&] {
      return wrap(engine,
                  context_of(engine).compile(binary_name(name, options), CLNN_GIVEN(source)));
    });
  });
}

clnn_status clnn_engine_load(clnn_engine* engine, const char* name, const void* bytes, size_t size,
                             const char* const* options, clnn_binary** binary) {
  return guarded(__func__, [&] {
    give_object(binary, [&] {
      const std::string serialized(static_cast<const char*>(CLNN_GIVEN(bytes)), size);
      return wrap(engine, context_of(engine).load(binary_name(name, options), serialized));
    });
  });
}

clnn_status clnn_engine_add_binary(clnn_engine* engine, const char* name,
                                   const char* const* options, clnn_binary* binary) {
  return guarded(__func__, [&] {
    require(CLNN_GIVEN(binary)->engine == CLNN_GIVEN(engine)->value,
            "the binary belongs to another engine");
    context_of(engine).add(binary_name(name, options), binary->value);
  });
}

clnn_status clnn_engine_find_binary(clnn_engine* engine, const char* name,
                                    const char* const* options, clnn_binary** binary) {
  return guarded(__func__, [&] {
    give_object(binary,
                [&] { return wrap(engine, context_of(engine).find(binary_name(name, options))); });
  });
}

clnn_status clnn_engine_list_binaries(clnn_engine* engine, char* names, size_t size,
                                      size_t* needed) {
  return guarded(__func__, [&] {
    std::vector<std::string> all;
    for (const BinaryName& each : context_of(engine).list()) {
      all.push_back(each.options.empty() ? each.name : each.name + " " + each.joined_options());
    }
    give_names(all, names, size, needed);
  });
}

clnn_status clnn_engine_clear_binaries(clnn_engine* engine) {
  return guarded(__func__, [&] { context_of(engine).clear(); });
}

clnn_status clnn_engine_save_binaries(clnn_engine* engine) {
  return guarded(__func__, [&] { context_of(engine).save(); });
}

clnn_status clnn_binary_serialize(clnn_binary* binary, void* bytes, size_t size, size_t* needed) {
  return guarded(__func__, [&] {
    give_list<char>(CLNN_GIVEN(binary)->value->serialize(), static_cast<char*>(bytes), size,
                    needed);
  });
}

clnn_status clnn_binary_get_max_group_size(clnn_binary* binary, const char* kernel, size_t* size) {
  return guarded(__func__, [&] {
    const auto entry = CLNN_GIVEN(binary)->value->make_kernel(CLNN_GIVEN(kernel));
    *CLNN_GIVEN(size) = opencl::max_group_size(binary->engine->device(), *entry);
  });
}

clnn_status clnn_binary_run(clnn_binary* binary, const char* kernel,
                            const clnn_kernel_value* arguments, size_t count, size_t groups,
                            size_t group_size) {
  return guarded(__func__, [&] {
    const auto entry = CLNN_GIVEN(binary)->value->make_kernel(CLNN_GIVEN(kernel));
    std::vector<const Memory*> used;
    size_t index = 0;
    for (const clnn_kernel_value& argument : list(arguments, count)) {
      if (argument.memory != nullptr) {
        entry->set_argument(index++, argument.memory->on(*binary->engine));
        used.push_back(argument.memory->value.get());
      } else {
        entry->set_argument(index++,
                            argument.is_real ? KernelArgument(argument.real) : argument.integer);
      }
    }
    const auto queue = binary->engine->device().make_queue(false);
    queue->with_access(used, [&] { queue->launch(*entry, {{groups, 1, 1}, group_size}, kernel); });
    queue->finish();
  });
}
