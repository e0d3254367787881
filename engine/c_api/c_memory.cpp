// Memory and events.

#include "clnn/sharing.hpp"
#include "engine/c_api/c_objects.h"

using namespace clnn;
using namespace clnn::c;

namespace {

opencl::Sharing& sharing_of(clnn_engine* engine) {
  return opencl::Sharing::of(CLNN_GIVEN(engine)->value->device());
}

opencl::SharedHandle handle_of(const clnn_shared_handle& given) {
  switch (given.kind) {
    case CLNN_SHARE_CL_BUFFER: return opencl::ClBuffer{static_cast<cl_mem>(given.handle)};
    case CLNN_SHARE_CL_IMAGE: return opencl::ClImage{static_cast<cl_mem>(given.handle)};
    case CLNN_SHARE_USM: return opencl::UsmPointer{given.handle, given.bytes};
    case CLNN_SHARE_VA_PLANE: return opencl::VaPlane{given.surface, given.plane};
    case CLNN_SHARE_DMA_BUF: return opencl::DmaBuf{given.descriptor, given.bytes};
    case CLNN_SHARE_OPAQUE_FD: return opencl::OpaqueFd{given.descriptor, given.bytes};
    case CLNN_SHARE_DIRECT3D: return opencl::Direct3dBuffer{given.handle};
  }
  refuse_enumerator(given.kind);
}

void transfer(clnn_memory* memory, size_t offset, size_t bytes,
              const std::function<void(Queue&, const Memory&)>& enqueue) {
  const Memory* const target = CLNN_GIVEN(memory)->value.get();
  require(!target->image(), "an image cannot be read or written as bytes");
  require(offset <= target->size_bytes() && bytes <= target->size_bytes() - offset,
          "{} bytes at offset {} do not lie inside memory of {} bytes", bytes, offset,
          target->size_bytes());
  const auto queue = memory->engine->device().make_queue(false);
  queue->with_access({&target, 1}, [&] { enqueue(*queue, *target); });
  queue->finish();
}

}  // namespace

clnn_status clnn_memory_allocate(clnn_engine* engine, size_t bytes, clnn_memory** memory) {
  return guarded(__func__, [&] {
    give_object(memory, [&] {
      const std::shared_ptr<Engine>& owner = CLNN_GIVEN(engine)->value;
      return new clnn_memory(owner, owner->device().allocate(bytes));
    });
  });
}

clnn_status clnn_memory_allocate_usm(clnn_engine* engine, bool on_device, size_t bytes,
                                     void** pointer, clnn_memory** memory) {
  return guarded(__func__, [&] {
    give_object(memory, [&] {
      const auto allocation = sharing_of(engine).allocate_usm(
          on_device ? opencl::UsmKind::device : opencl::UsmKind::host, bytes);
      *CLNN_GIVEN(pointer) = allocation.pointer;
      return new clnn_memory(engine->value, allocation.memory);
    });
  });
}

clnn_status clnn_memory_share_sized(clnn_engine* engine, const clnn_shared_handle* handle,
                                    size_t handle_size, clnn_memory** memory) {
  return guarded(__func__, [&] {
    const clnn_shared_handle given = read_struct(CLNN_GIVEN(handle), handle_size);
    std::shared_ptr<void> owner;
    if (given.release_owner != nullptr) {
      // Never null, so that it counts as an owner whatever the application's pointer is.
      owner = std::make_shared<std::shared_ptr<void>>(given.owner, given.release_owner);
    }
    give_object(memory, [&] {
      const auto access = given.writable ? opencl::Access::read_write : opencl::Access::read;
      auto shared = sharing_of(engine).share(handle_of(given), owner, access);
      return new clnn_memory(engine->value, std::move(shared));
    });
  });
}

clnn_status clnn_memory_get_size(clnn_memory* memory, size_t* bytes) {
  return guarded(__func__, [&] { *CLNN_GIVEN(bytes) = CLNN_GIVEN(memory)->value->size_bytes(); });
}

clnn_status clnn_memory_get_cl_mem(clnn_memory* memory, cl_mem* object) {
  return guarded(__func__,
                 [&] { *CLNN_GIVEN(object) = opencl::native_handle(*CLNN_GIVEN(memory)->value); });
}

clnn_status clnn_memory_write(clnn_memory* memory, size_t offset, const void* from, size_t bytes) {
  return guarded(__func__, [&] {
    const auto values = list(static_cast<const std::byte*>(from), bytes);
    transfer(memory, offset, bytes,
             [&](Queue& queue, const Memory& to) { queue.write(to, offset, values); });
  });
}

clnn_status clnn_memory_read(clnn_memory* memory, size_t offset, void* to, size_t bytes) {
  return guarded(__func__, [&] {
    auto* const values = static_cast<std::byte*>(CLNN_GIVEN(to));
    transfer(memory, offset, bytes,
             [&](Queue& queue, const Memory& from) { queue.read(from, {offset, bytes}, values); });
  });
}

clnn_status clnn_event_create_user(clnn_event** event) {
  return guarded(__func__, [&] { give_object(event, [] { return new clnn_event; }); });
}

clnn_status clnn_event_follow(clnn_engine* engine, cl_event followed, clnn_event** event) {
  return guarded(__func__, [&] {
    give_object(event,
                [&] { return new clnn_event(sharing_of(engine).follow(CLNN_GIVEN(followed))); });
  });
}

clnn_status clnn_event_is_user(clnn_event* event, bool* is_user) {
  return guarded(__func__, [&] { *CLNN_GIVEN(is_user) = CLNN_GIVEN(event)->user.has_value(); });
}

clnn_status clnn_event_set(clnn_event* event, const char* error) {
  return guarded(__func__, [&] {
    require(CLNN_GIVEN(event)->user.has_value(), "only a user event can be set");
    const Ref<clnn_event> held = retained(event);  // A handler may release it.
    error != nullptr ? held->user->set_error(error) : held->user->set();
  });
}

clnn_status clnn_event_is_done(clnn_event* event, bool* is_done) {
  return guarded(__func__, [&] { *CLNN_GIVEN(is_done) = CLNN_GIVEN(event)->value.done(); });
}

clnn_status clnn_event_wait(clnn_event* event) {
  return guarded(__func__, [&] { Event(CLNN_GIVEN(event)->value).wait(); });
}

clnn_status clnn_event_on_done(clnn_event* event, clnn_event_handler handler, void* data) {
  return guarded(__func__, [&] {
    Event(CLNN_GIVEN(event)->value).on_done([call = CLNN_GIVEN(handler), data](const Event& ended) {
      const std::optional<std::string> error = ended.error();
      call(data, error ? error->c_str() : nullptr);
    });
  });
}

clnn_status clnn_event_get_intervals(clnn_event* event, clnn_interval* intervals, size_t count,
                                     size_t* needed) {
  return guarded(__func__, [&] {
    std::vector<clnn_interval> all;
    for (const ProfilingInterval& each : CLNN_GIVEN(event)->value.profile())
      all.push_back({each.start.count(), each.duration.count()});
    give_list<clnn_interval>(all, intervals, count, needed);
  });
}

clnn_status clnn_event_get_interval_names(clnn_event* event, char* names, size_t size,
                                          size_t* needed) {
  return guarded(__func__, [&] {
    std::vector<std::string> all;
    for (const ProfilingInterval& each : CLNN_GIVEN(event)->value.profile())
      all.push_back(each.name);
    give_names(all, names, size, needed);
  });
}
