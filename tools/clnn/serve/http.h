#pragma once

#include <libsoup/soup.h>

#include <functional>
#include <optional>

#include "gst/site/site.h"
#include "gst/support/ref.h"
#include "tools/clnn/report.h"

namespace clnn::tool {

// Thrown by a handler to answer with this status.
struct Refusal {
  unsigned status;
  std::string cause;
};

// One request and its answer. Use it from the main thread. Only the first answer counts.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(SoupServerMessage* message, GHashTable* query);

  // These are empty for what is not there.
  std::string header(const char* name) const;
  std::string parameter(const std::string& name) const;
  // These throw a Refusal for what they cannot read.
  std::optional<double> number(const std::string& name, double least, double most) const;
  nlohmann::json body() const;

  void set_header(const char* name, const std::string& value);
  void reply(unsigned status, const char* type, std::string_view content);
  void reply(const Json& json, unsigned status = SOUP_STATUS_OK);
  void refuse(const Refusal& refusal);
  // It honours a request for a range.
  void reply_file(const std::filesystem::path& file, const char* type);
  // `next` gives each part once the one before it is sent, and nothing at the end.
  void reply_download(const std::string& name, const char* type, std::function<std::string()> next);
  // The answer comes after the handler has returned. Without one in time, it is `otherwise`.
  void defer(unsigned seconds, Refusal otherwise);

 private:
  void send(unsigned status);

  gst::Ref<SoupServerMessage> message_;
  std::map<std::string, std::string> query_;
  bool is_answered_ = false;
  guint timer_ = 0;
};

// Serves in the main loop. Only requests that access.h admits reach the handler, whose Errors are
// answered as the client's fault.
class HttpServer {
 public:
  using Handler =
      std::function<void(const std::string& method, const std::string& path, Exchange& exchange)>;

  // It reads the site's token anew for each request. Throws Error if it cannot or must not listen.
  HttpServer(const gst::Site& site, Handler handler);
  ~HttpServer();

  std::string address() const;

 private:
  void check(SoupServerMessage* message, const char* path) const;
  void handle(SoupServerMessage* message, const char* path, GHashTable* query) const;

  const gst::Site& site_;
  Handler handler_;
  gst::Ref<SoupServer> server_;
};

}  // namespace clnn::tool
