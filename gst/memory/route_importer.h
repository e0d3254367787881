#pragma once

#include <gst/video/video.h>

#include <functional>
#include <memory>
#include <string>

#include "clnn/device.hpp"
#include "clnn/engine.hpp"
#include "clnn/frame.hpp"

// The importers that FrameImporter tries in order, and what they have in common.

namespace clnn::gst {

struct Import {
  Route route = Route::host_copy;
  size_t host_copy_bytes = 0;  // Copied so far; the engine counts its own upload.
  std::string why_copied;
};

// Brings one kind of memory to an engine. Use it from the streaming thread.
class RouteImporter {
 public:
  virtual ~RouteImporter() = default;

  virtual bool holds(GstMemory* memory) const = 0;
  // `frame` comes with all but its planes and its `ready` event, and `info` has the buffer's
  // stored size. Throws Error with the reason why this cannot be done.
  virtual Import import(GstBuffer* buffer, const GstVideoInfo& info, Frame& frame) = 0;
  // As import(), but by a copy. False if mapping the buffer is the only way to one.
  virtual bool copy(GstBuffer* /*buffer*/, Frame& /*frame*/) { return false; }
  // The route gives wrong pixels. False if that leaves no other.
  virtual bool give_up(Route /*route*/, const std::string& /*why*/) { return false; }
  // Puts what makes the import possible into an allocation query that arrived at `sink`.
  virtual void propose_allocation(GstPad* /*sink*/, GstQuery* /*query*/) {}
};

std::unique_ptr<RouteImporter> make_cl_importer(std::shared_ptr<Engine> engine);
std::unique_ptr<RouteImporter> make_va_importer(std::shared_ptr<Engine> engine, bool may_copy);
std::unique_ptr<RouteImporter> make_cuda_importer(std::shared_ptr<Engine> engine);
// These two ask `element`, which must outlive them, about the stream.
std::unique_ptr<RouteImporter> make_gl_importer(std::shared_ptr<Engine> engine,
                                                GstElement* element);
std::unique_ptr<RouteImporter> make_dma_buf_importer(std::shared_ptr<Engine> engine,
                                                     GstElement* element);

// Sets the frame's planes, with the buffer's offsets and strides, to the memory that `import` gives
// for the GstMemory that holds each.
void import_planes(GstBuffer* buffer, const GstVideoInfo& info, Frame& frame,
                   const std::function<std::shared_ptr<Memory>(GstMemory*, int plane)>& import);

// What `make` gave for this memory and `user`, which is kept until the memory is freed. Pools keep
// their memory, so a surface is imported once, also for several elements.
std::shared_ptr<void> kept_on(GstMemory* memory, const std::shared_ptr<void>& user,
                              const std::function<std::shared_ptr<void>()>& make);

// A function of a library that another plugin has loaded, or null. We link none of them, so this
// plugin loads wherever they are missing.
void* loaded_function(const char* library, const char* name);

// Makes `pool`, with `config`, the one that upstream takes. Throws Error if it refuses the caps.
void offer_pool(GstQuery* allocation, GstBufferPool* pool, GstStructure* config);

}  // namespace clnn::gst
