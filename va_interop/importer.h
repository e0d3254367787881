#pragma once

#include <va/va.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "clnn/device.hpp"
#include "clnn/engine.hpp"
#include "clnn/frame.hpp"

namespace clnn::va {

class DecoderWaits;

// A decoder's surface, and the imports that were made of it. Keep one for as long as the surface
// exists and no longer, since ids are reused. Any number of importers may use it at once.
class Surface {
 public:
  Surface(VADisplay display, VASurfaceID id);
  ~Surface();

  VADisplay display() const { return display_; }
  VASurfaceID id() const { return id_; }

 private:
  friend class Importer;
  struct Imports;

  VADisplay display_;
  VASurfaceID id_;
  std::unique_ptr<Imports> imports_;
};

struct Imported {
  Route route = Route::host_copy;
  size_t host_copy_bytes = 0;  // Read back from the surface.
  std::string why_copied;      // What stood in the way of each better route.
};

// The routes that never copy, best first.
std::vector<Route> zero_copy_routes();
// Those, and then the copy.
std::vector<Route> all_routes();

// Turns one stream's surfaces into frames. Use it from one thread at a time.
class Importer {
 public:
  // Each surface takes the first route of `route_order` that works. VA sharing needs an engine from
  // Engine::open_for_display, or from a context with that display.
  explicit Importer(std::shared_ptr<Engine> engine, std::vector<Route> route_order = all_routes());
  // Waits for the decoder to finish the surfaces that were imported.
  ~Importer();

  // `frame` comes with its size, an NV12 or P010 format, and an owner that keeps the surface from
  // being reused; this sets its planes and its `ready` event. Only a copy blocks. Throws Error,
  // with every route's reason, if none works.
  Imported import(const std::shared_ptr<Surface>& surface, Frame& frame);

  // Later surfaces skip the route, and `why` stands among the reasons.
  void give_up(Route route, std::string why) { given_up_[route] = std::move(why); }

 private:
  std::shared_ptr<Engine> engine_;
  std::vector<Route> route_order_;
  std::map<Route, std::string> given_up_;
  std::unique_ptr<DecoderWaits> waits_;
};

}  // namespace clnn::va
