#include "tools/clnn/serve/http.h"

#include <charconv>

#include "engine/base/error.h"
#include "tools/clnn/serve/access.h"
#include "tools/clnn/serve/worker.h"

namespace clnn::tool {
namespace {

constexpr goffset kLargestBody = 256 << 10;
constexpr int kMaxDepth = 16;
constexpr guint16 kUsualPort = 8080;
constexpr const char* kFinished = "clnn-finished";

constexpr std::pair<const char*, const char*> kHeaders[] = {
    {"Content-Security-Policy",
     "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
    {"Cache-Control", "no-store"}};

gst::Ref<GSocketAddress> parse_address(const std::string& listen) {
  const bool is_port = !listen.empty() &&
                       std::ranges::all_of(listen, [](char each) { return g_ascii_isdigit(each); });
  const auto parsed = gst::adopt(g_network_address_parse(
      (is_port ? "localhost:" + listen : listen).c_str(), kUsualPort, nullptr));
  gst::Ref<GSocketAddress> address;
  if (parsed) {
    const std::string host = g_network_address_get_hostname(G_NETWORK_ADDRESS(parsed.get()));
    address = gst::adopt(g_inet_socket_address_new_from_string(
        host == "localhost" ? "127.0.0.1" : host.c_str(),
        g_network_address_get_port(G_NETWORK_ADDRESS(parsed.get()))));
  }
  require(!!address,
          "listen must be an IP address and a port, such as 127.0.0.1:8080, but is \"{}\"", listen);
  return address;
}

void check_size(SoupMessageHeaders* headers) {
  if (soup_message_headers_get_encoding(headers) == SOUP_ENCODING_CHUNKED)
    throw Refusal{SOUP_STATUS_LENGTH_REQUIRED, "A request must state its length"};
  if (soup_message_headers_get_content_length(headers) > kLargestBody)
    throw Refusal{SOUP_STATUS_REQUEST_ENTITY_TOO_LARGE,
                  fmt::format("A request may have {} KiB", kLargestBody >> 10)};
  // Each of many ranges could ask for the whole file again.
  const char* ranges = soup_message_headers_get_list(headers, "Range");
  if (ranges != nullptr && std::strchr(ranges, ',') != nullptr)
    soup_message_headers_remove(headers, "Range");
}

struct Download {
  std::function<std::string()> next;
  bool has_ended = false;

  static void write_part(SoupServerMessage* message, Download* self) try {
    if (self->has_ended) return;
    const std::string part = self->next();
    SoupMessageBody* body = soup_server_message_get_response_body(message);
    self->has_ended = part.empty();
    part.empty() ? soup_message_body_complete(body)
                 : soup_message_body_append(body, SOUP_MEMORY_COPY, part.data(), part.size());
  } catch (const std::exception& error) {
    // A table that ended as usual would look whole.
    fmt::print(stderr, "clnn: a download failed: {}\n", error.what());
    self->has_ended = true;
    g_socket_shutdown(soup_server_message_get_socket(message), TRUE, TRUE, nullptr);
    soup_message_body_complete(soup_server_message_get_response_body(message));
  }
};

}  // namespace

Exchange::Exchange(SoupServerMessage* message, GHashTable* query) : message_(gst::share(message)) {
  if (query == nullptr) return;
  g_hash_table_foreach(
      query,
      [](gpointer name, gpointer value, gpointer self) {
        static_cast<Exchange*>(self)->query_[static_cast<char*>(name)] = static_cast<char*>(value);
      },
      this);
}

std::string Exchange::header(const char* name) const {
  const char* value =
      soup_message_headers_get_one(soup_server_message_get_request_headers(message_.get()), name);
  return value != nullptr ? value : "";
}

std::string Exchange::parameter(const std::string& name) const {
  return query_.contains(name) ? query_.at(name) : "";
}

std::optional<double> Exchange::number(const std::string& name, double least, double most) const {
  const std::string text = parameter(name);
  if (text.empty()) return {};
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0' || !(value >= least && value <= most))
    throw Refusal{SOUP_STATUS_BAD_REQUEST,
                  fmt::format("{} must be a number from {} to {}", name, least, most)};
  return value;
}

nlohmann::json Exchange::body() const {
  const SoupMessageBody* body = soup_server_message_get_request_body(message_.get());
  const auto limit_depth = [](int depth, nlohmann::json::parse_event_t /*event*/,
                              nlohmann::json& /*value*/) {
    require(depth <= kMaxDepth, "The request is nested more than {} deep", kMaxDepth);
    return true;
  };
  auto json = nlohmann::json::parse(std::string_view(body->data, body->length), limit_depth, false);
  if (!json.is_object())
    throw Refusal{SOUP_STATUS_BAD_REQUEST, "The request must be a JSON object"};
  return json;
}

void Exchange::set_header(const char* name, const std::string& value) {
  soup_message_headers_replace(soup_server_message_get_response_headers(message_.get()), name,
                               value.c_str());
}

void Exchange::send(unsigned status) {
  const auto alive = weak_from_this().lock();  // The timer may hold the last reference.
  is_answered_ = true;
  for (const auto& [name, value] : kHeaders) set_header(name, value);
  soup_server_message_set_status(message_.get(), status, nullptr);
  if (timer_ == 0) return;
  g_source_remove(std::exchange(timer_, 0));
  if (g_object_get_data(G_OBJECT(message_.get()), kFinished) == nullptr)
    soup_server_message_unpause(message_.get());
}

void Exchange::reply(unsigned status, const char* type, std::string_view content) {
  if (is_answered_) return;
  soup_server_message_set_response(message_.get(), type, SOUP_MEMORY_COPY, content.data(),
                                   content.size());
  send(status);
}

void Exchange::reply(const Json& json, unsigned status) {
  reply(status, "application/json",
        json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

void Exchange::refuse(const Refusal& refusal) { reply({{"error", refusal.cause}}, refusal.status); }

void Exchange::reply_file(const std::filesystem::path& file, const char* type) {
  const Owned<GMappedFile, g_mapped_file_unref> mapped(
      g_mapped_file_new(file.c_str(), FALSE, nullptr));
  if (!mapped)
    throw Refusal{SOUP_STATUS_NOT_FOUND, "The file has been deleted, or could not be written"};
  const Owned<GBytes, g_bytes_unref> bytes(g_mapped_file_get_bytes(mapped.get()));
  soup_message_body_append_bytes(soup_server_message_get_response_body(message_.get()),
                                 bytes.get());
  set_header("Content-Type", type);
  set_header("Accept-Ranges", "bytes");
  send(SOUP_STATUS_OK);
}

void Exchange::reply_download(const std::string& name, const char* type,
                              std::function<std::string()> next) {
  SoupServerMessage* message = message_.get();
  soup_message_headers_set_encoding(soup_server_message_get_response_headers(message),
                                    SOUP_ENCODING_CHUNKED);
  soup_message_body_set_accumulate(soup_server_message_get_response_body(message), FALSE);
  soup_message_headers_remove(soup_server_message_get_request_headers(message), "Range");
  set_header("Content-Type", type);
  set_header("Content-Disposition", fmt::format("attachment; filename=\"{}\"", name));
  auto* download = new Download{std::move(next)};
  // From the main loop, so that other requests get their turn between the parts.
  g_signal_connect_data(
      message, "wrote-chunk", G_CALLBACK(+[](SoupServerMessage* sent, Download* self) {
        if (self->has_ended) return;
        on_main_thread([message = gst::share(sent), self] {
          if (g_object_get_data(G_OBJECT(message.get()), kFinished) != nullptr) return;
          Download::write_part(message.get(), self);
          soup_server_message_unpause(message.get());
        });
      }),
      download, [](gpointer data, GClosure* /*closure*/) { delete static_cast<Download*>(data); },
      GConnectFlags{});
  Download::write_part(message, download);
  send(SOUP_STATUS_OK);
}

void Exchange::defer(unsigned seconds, Refusal otherwise) {
  soup_server_message_pause(message_.get());
  timer_ = g_timeout_add_full(
      G_PRIORITY_DEFAULT, 1000 * seconds,
      [](gpointer data) -> gboolean {
        (*static_cast<Chore*>(data))();
        return G_SOURCE_REMOVE;
      },
      new Chore([self = shared_from_this(), otherwise = std::move(otherwise)] {
        self->refuse(otherwise);
      }),
      [](gpointer data) { delete static_cast<Chore*>(data); });
}

HttpServer::HttpServer(const gst::Site& site, Handler handler)
    : site_(site), handler_(std::move(handler)), server_(soup_server_new(nullptr, nullptr)) {
  const auto address = parse_address(site.listen);
  require(
      !site.token.empty() || g_inet_address_get_is_loopback(g_inet_socket_address_get_address(
                                 G_INET_SOCKET_ADDRESS(address.get()))),
      "other machines can reach {}, so it needs a token. Set token in the site file, or CLNN_TOKEN",
      site.listen);
  g_autoptr(GError) error = nullptr;
  if (!site.certificate.empty()) {
    const auto certificate = gst::adopt(
        g_tls_certificate_new_from_files(site.certificate.c_str(), site.key.c_str(), &error));
    if (!certificate)
      fail("cannot use {} and its key: {}", site.certificate.string(), error->message);
    soup_server_set_tls_certificate(server_.get(), certificate.get());
  }
  soup_server_add_early_handler(
      server_.get(), nullptr,
      [](SoupServer* /*server*/, SoupServerMessage* message, const char* path,
         GHashTable* /*query*/,
         gpointer self) { static_cast<HttpServer*>(self)->check(message, path); },
      this, nullptr);
  soup_server_add_handler(
      server_.get(), nullptr,
      [](SoupServer* /*server*/, SoupServerMessage* message, const char* path, GHashTable* query,
         gpointer self) { static_cast<HttpServer*>(self)->handle(message, path, query); },
      this, nullptr);
  // A request that libsoup refuses itself reaches no handler, and its body would be kept.
  g_signal_connect(
      server_.get(), "request-started",
      G_CALLBACK(+[](SoupServer* /*server*/, SoupServerMessage* message, gpointer /*data*/) {
        soup_message_body_set_accumulate(soup_server_message_get_request_body(message), FALSE);
        g_signal_connect(message, "finished", G_CALLBACK(+[](GObject* done, gpointer /*data*/) {
                           g_object_set_data(done, kFinished, done);
                         }),
                         nullptr);
      }),
      nullptr);
  if (!soup_server_listen(
          server_.get(), address.get(),
          site.certificate.empty() ? SoupServerListenOptions{} : SOUP_SERVER_LISTEN_HTTPS, &error))
    fail("cannot listen on {}: {}", site.listen, error->message);
}

HttpServer::~HttpServer() { soup_server_disconnect(server_.get()); }

std::string HttpServer::address() const {
  GSList* all = soup_server_get_uris(server_.get());
  const OwnedString text(g_uri_to_string(static_cast<GUri*>(all->data)));
  g_slist_free_full(all, [](gpointer uri) { g_uri_unref(static_cast<GUri*>(uri)); });
  return text.get();
}

// Before the body is read.
void HttpServer::check(SoupServerMessage* message, const char* path) const {
  Exchange exchange(message, nullptr);
  try {
    check_size(soup_server_message_get_request_headers(message));
    admit(site_, soup_server_message_get_method(message), path, exchange);
    soup_message_body_set_accumulate(soup_server_message_get_request_body(message), TRUE);
  } catch (const Refusal& refusal) {
    exchange.refuse(refusal);
  }
}

void HttpServer::handle(SoupServerMessage* message, const char* path, GHashTable* query) const {
  const auto exchange = std::make_shared<Exchange>(message, query);
  try {
    handler_(soup_server_message_get_method(message), path, *exchange);
  } catch (const Refusal& refusal) {
    exchange->refuse(refusal);
  } catch (const std::exception& error) {
    exchange->refuse({SOUP_STATUS_BAD_REQUEST, error.what()});
  }
}

}  // namespace clnn::tool
