#include "tools/clnn/serve/api.h"

#include "gst/meta/frame_json.h"
#include "gst/publish/csv_cell.h"
#include "tools/clnn/serve/access.h"
#include "tools/clnn/serve/reports.h"

namespace clnn::tool {
namespace {

constexpr double kLatestSeconds = 9e9;
constexpr double kLargestId = 9e15;
constexpr unsigned kSearchPatienceSeconds = 300;  // The first one builds the text tower.
constexpr size_t kMostWaitingSearches = 4;
constexpr const char* kCsv = "text/csv; charset=utf-8";
constexpr const char* kLessBlur = "It was recorded with less blur than the site has now";

constexpr std::pair<std::string_view, std::string_view> kPageFiles[] = {
#include "page_files.inc"
};

bool send_page_file(const std::string& path, Exchange& exchange) {
  static const std::map<std::string, const char*> kTypes{{".html", "text/html; charset=utf-8"},
                                                         {".css", "text/css; charset=utf-8"},
                                                         {".js", "text/javascript; charset=utf-8"},
                                                         {".svg", "image/svg+xml"}};
  const std::string name = path == "/" ? "page/index.html" : "page" + path;
  for (const auto& [known, content] : kPageFiles) {
    if (known != name) continue;
    exchange.reply(SOUP_STATUS_OK, kTypes.at(std::filesystem::path(name).extension()), content);
    return true;
  }
  return false;
}

int64_t whole(const Exchange& exchange, const char* name, double least, double most,
              int64_t usual) {
  const std::optional<double> given = exchange.number(name, least, most);
  return given ? static_cast<int64_t>(*given) : usual;
}

gst::Filter filter_of(const Exchange& exchange) {
  gst::Filter filter{exchange.parameter("camera"), exchange.parameter("label"),
                     exchange.parameter("type")};
  if (const auto seconds = exchange.number("from", 0, kLatestSeconds))
    filter.from = std::llround(*seconds * G_USEC_PER_SEC);
  if (const auto seconds = exchange.number("to", 0, kLatestSeconds))
    filter.before = std::llround(*seconds * G_USEC_PER_SEC);
  filter.before = std::min(filter.before, whole(exchange, "before", 0, kLargestId, filter.before));
  return filter;
}

gst::Place place_of(const Exchange& exchange) {
  const gst::Place place{exchange.parameter("camera"), exchange.parameter("kind"),
                         exchange.parameter("place")};
  if (place.camera.empty() ||
      (place.kind != "zone" && place.kind != "tripwire" && place.kind != "camera"))
    throw Refusal{SOUP_STATUS_BAD_REQUEST, "Name a camera, and a kind of zone, tripwire or camera"};
  return place;
}

std::map<int64_t, gst::Tally> counts_for(const Exchange& exchange, const gst::Database& database) {
  return gst::read_counts(database, place_of(exchange), filter_of(exchange),
                          whole(exchange, "minutes", 1, 1e7, 60));
}

}  // namespace

void Api::handle(const std::string& method, const std::string& path, Exchange& exchange) {
  struct Route {
    const char* method;
    void (Api::*answer)(Exchange&);
  };
  static const std::map<std::string, Route> kRoutes{{"/health", {"GET", &Api::health}},
                                                    {"/metrics", {"GET", &Api::metrics}},
                                                    {"/api/state", {"GET", &Api::state}},
                                                    {"/api/login", {"POST", &Api::log_in}},
                                                    {"/api/reload", {"POST", &Api::reload}},
                                                    {"/api/picture", {"GET", &Api::picture}},
                                                    {"/api/layout", {"PUT", &Api::layout}},
                                                    {"/api/events", {"GET", &Api::events}},
                                                    {"/api/events.csv", {"GET", &Api::events_csv}},
                                                    {"/api/snapshot", {"GET", &Api::snapshot}},
                                                    {"/api/clip", {"GET", &Api::clip}},
                                                    {"/api/counts", {"GET", &Api::counts}},
                                                    {"/api/counts.csv", {"GET", &Api::counts_csv}},
                                                    {"/api/search", {"GET", &Api::search}},
                                                    {"/api/moment", {"GET", &Api::moment}}};
  const std::string verb = method == "HEAD" ? "GET" : method;
  const auto route = kRoutes.find(path);
  if (route == kRoutes.end()) {
    if (verb != "GET" || !send_page_file(path, exchange))
      throw Refusal{SOUP_STATUS_NOT_FOUND, "There is no such page"};
    return;
  }
  if (verb != route->second.method) {
    exchange.set_header("Allow", route->second.method);
    throw Refusal{SOUP_STATUS_METHOD_NOT_ALLOWED, fmt::format("Use {}", route->second.method)};
  }
  (this->*route->second.answer)(exchange);
}

// The site.

void Api::state(Exchange& exchange) { exchange.reply(state_report(service_)); }

void Api::health(Exchange& exchange) {
  const Json report = health_report(service_);
  exchange.reply(report,
                 report["status"] == "failing" ? SOUP_STATUS_SERVICE_UNAVAILABLE : SOUP_STATUS_OK);
}

void Api::metrics(Exchange& exchange) {
  exchange.reply(SOUP_STATUS_OK, "text/plain; version=0.0.4; charset=utf-8",
                 metrics_report(service_));
}
void Api::log_in(Exchange& exchange) { tool::log_in(service_.site(), exchange); }

void Api::reload(Exchange& exchange) {
  service_.reload();
  state(exchange);
}

// Cameras.

Camera& Api::camera_of(const Exchange& exchange) const {
  Camera* camera = service_.camera(exchange.parameter("camera"));
  if (camera == nullptr) throw Refusal{SOUP_STATUS_NOT_FOUND, "There is no such camera"};
  return *camera;
}

void Api::picture(Exchange& exchange) {
  viewers_.show(exchange.parameter("camera"), camera_of(exchange),
                static_cast<int>(whole(exchange, "size", 64, 1920, 640)), exchange);
}

void Api::layout(Exchange& exchange) {
  camera_of(exchange);
  service_.edit(exchange.parameter("camera"), exchange.body());
  state(exchange);
}

// Events.

Json Api::to_json(const gst::StoredEvent& event) const {
  Json fields{{"id", event.id}, {"time", gst::utc_text(event.id)}, {"camera", event.camera}};
  fields.update(Json::parse(event.details));
  if ((event.snapshot.empty() && event.clip.empty()) ||
      !service_.may_show(event.camera, event.blurred))
    return fields;
  if (!event.snapshot.empty()) fields["snapshot"] = fmt::format("api/snapshot?id={}", event.id);
  if (!event.clip.empty())
    fields.update({{"clip", fmt::format("api/clip?id={}", event.id)},
                   {"clip_offset_sec", event.clip_offset_seconds}});
  return fields;
}

void Api::events(Exchange& exchange) {
  Json list = Json::array();
  for (const gst::StoredEvent& event : gst::read_events(service_.database(), filter_of(exchange),
                                                        whole(exchange, "limit", 1, 1000, 50)))
    list.push_back(to_json(event));
  exchange.reply({{"events", list}});
}

void Api::events_csv(Exchange& exchange) {
  exchange.reply_download(
      "events.csv", kCsv,
      [this, filter = filter_of(exchange),
       start = fmt::format("{}{}\n", gst::kCsvStart, gst::kEventColumns)]() mutable {
        return std::exchange(start, {}) + gst::next_csv_rows(service_.database(), filter);
      });
}

// A request names an event and never a file, so it cannot leave the folder.
void Api::send_recording(Exchange& exchange, std::string gst::StoredEvent::* name) {
  const auto event = gst::read_event(service_.database(), whole(exchange, "id", 0, kLargestId, 0));
  if (!event || ((*event).*name).empty())
    throw Refusal{SOUP_STATUS_NOT_FOUND, "There is no such recording"};
  if (!service_.may_show(event->camera, event->blurred))
    throw Refusal{SOUP_STATUS_FORBIDDEN, kLessBlur};
  const std::filesystem::path file = std::filesystem::path((*event).*name).filename();
  exchange.set_header("Content-Disposition", fmt::format("inline; filename=\"{}\"", file.string()));
  exchange.reply_file(service_.site().recordings() / file, file.extension() == ".jpg" ? "image/jpeg"
                                                           : file.extension() == ".mp4"
                                                               ? "video/mp4"
                                                               : "video/x-matroska");
}

void Api::snapshot(Exchange& exchange) { send_recording(exchange, &gst::StoredEvent::snapshot); }
void Api::clip(Exchange& exchange) { send_recording(exchange, &gst::StoredEvent::clip); }

// Counts.

void Api::counts(Exchange& exchange) {
  Json list = Json::array();
  for (const auto& [start, tally] : counts_for(exchange, service_.database()))
    list.emplace_back(Json{{"start", start / G_USEC_PER_SEC}}).update(tool::to_json(tally));
  exchange.reply({{"counts", list}});
}

void Api::counts_csv(Exchange& exchange) {
  const gst::Place place = place_of(exchange);
  std::string table =
      fmt::format("{}camera,place,label,start,entered,forward,backward\n", gst::kCsvStart);
  for (const auto& [start, tally] : counts_for(exchange, service_.database())) {
    table += fmt::format("{},{},{},{},{},{},{}\n", gst::text_cell(place.camera),
                         gst::text_cell(place.id), gst::text_cell(exchange.parameter("label")),
                         gst::utc_text(start), tally.entered, tally.forward, tally.backward);
  }
  exchange.reply_download("counts.csv", kCsv,
                          [table]() mutable { return std::exchange(table, {}); });
}

// The index.

Json Api::to_json(const std::vector<gst::IndexedMoment>& moments) const {
  Json list = Json::array();
  for (const gst::IndexedMoment& moment : moments) {
    Json& fields = list.emplace_back(gst::moment_json(moment));
    if (service_.may_show(moment.source, moment.blurred))
      fields["picture"] = fmt::format("api/moment?id={}", moment.id);
  }
  return {{"moments", list}};
}

void Api::search(Exchange& exchange) {
  const gst::Filter filter = filter_of(exchange);
  const auto count = static_cast<size_t>(whole(exchange, "limit", 1, gst::kMostMoments, 24));
  if (search_worker_.backlog() >= kMostWaitingSearches)
    throw Refusal{SOUP_STATUS_SERVICE_UNAVAILABLE, "Other searches are running"};
  gst::IndexOptions options{service_.site().data};
  for (const gst::CameraSetup& camera : service_.site().cameras) {
    if (const gst::Stage* index = camera.find("clindex");
        index != nullptr && index->settings.contains("device"))
      options.device = index->value("device");
  }
  exchange.defer(kSearchPatienceSeconds, {SOUP_STATUS_GATEWAY_TIMEOUT, "The search took too long"});
  search_worker_.add([this, options, filter, count, words = exchange.parameter("q"),
                      client = exchange.weak_from_this()] {
    try {
      if (!searcher_) searcher_.emplace(options);
      on_main_thread([this, client, moments = searcher_->by_words(words, filter, count)] {
        if (const auto waiting = client.lock()) waiting->reply(to_json(moments));
      });
    } catch (const std::exception& error) {
      on_main_thread([client, cause = std::string(error.what())] {
        if (const auto waiting = client.lock()) waiting->refuse({SOUP_STATUS_BAD_REQUEST, cause});
      });
    }
  });
}

void Api::moment(Exchange& exchange) {
  const auto found = gst::read_moment(service_.database(), whole(exchange, "id", 0, kLargestId, 0));
  if (!found) throw Refusal{SOUP_STATUS_NOT_FOUND, "There is no such moment"};
  if (!service_.may_show(found->source, found->blurred))
    throw Refusal{SOUP_STATUS_FORBIDDEN, kLessBlur};
  exchange.reply(SOUP_STATUS_OK, "image/jpeg", found->picture);
}

}  // namespace clnn::tool
