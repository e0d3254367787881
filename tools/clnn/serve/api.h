#pragma once

#include "gst/index/searcher.h"
#include "tools/clnn/serve/service.h"
#include "tools/clnn/serve/viewers.h"

namespace clnn::tool {

// The page's files, and the HTTP API that docs/http-api.md describes. Use it from the main thread.
class Api {
 public:
  explicit Api(Service& service) : service_(service) {}

  void handle(const std::string& method, const std::string& path, Exchange& exchange);

 private:
  void state(Exchange& exchange);
  void health(Exchange& exchange);
  void metrics(Exchange& exchange);
  void log_in(Exchange& exchange);
  void reload(Exchange& exchange);
  void picture(Exchange& exchange);
  void layout(Exchange& exchange);
  void events(Exchange& exchange);
  void events_csv(Exchange& exchange);
  void snapshot(Exchange& exchange);
  void clip(Exchange& exchange);
  void counts(Exchange& exchange);
  void counts_csv(Exchange& exchange);
  void search(Exchange& exchange);
  void moment(Exchange& exchange);

  Camera& camera_of(const Exchange& exchange) const;
  void send_recording(Exchange& exchange, std::string gst::StoredEvent::* name);
  Json to_json(const gst::StoredEvent& event) const;
  Json to_json(const std::vector<gst::IndexedMoment>& moments) const;

  Service& service_;
  Viewers viewers_;
  std::optional<gst::Searcher> searcher_;  // The worker's.
  Worker search_worker_;
};

}  // namespace clnn::tool
