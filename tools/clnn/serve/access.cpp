#include "tools/clnn/serve/access.h"

#include <fmt/core.h>

namespace clnn::tool {
namespace {

constexpr int kCookieSeconds = 30 * 86400;

std::string keyed_hash(const std::string& key, const std::string& text) {
  return OwnedString(g_compute_hmac_for_string(G_CHECKSUM_SHA256,
                                               reinterpret_cast<const guchar*>(key.data()),
                                               key.size(), text.data(), std::ssize(text)))
      .get();
}

// The time that comparing two hashes takes says nothing about the secret.
bool is_secret(const std::string& given, const std::string& secret) {
  return keyed_hash(secret, given) == keyed_hash(secret, secret);
}

// Browsers send a host's cookies to all of its ports, so two sites there need two names.
std::string cookie_name(const gst::Site& site) {
  return "clnn-" + keyed_hash(site.token, "name").substr(0, 8);
}
std::string cookie_value(const gst::Site& site) { return keyed_hash(site.token, "cookie"); }

bool has_token(const gst::Site& site, const Exchange& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string authorization = request.header("Authorization");
  if (authorization.starts_with(kScheme))
    return is_secret(authorization.substr(kScheme.size()), site.token);
  const std::string cookies = request.header("Cookie");
  const std::string start = cookie_name(site) + "=";
  const size_t at = cookies.find(start);
  const std::string expected = cookie_value(site);
  return at != std::string::npos &&
         is_secret(cookies.substr(at + start.size(), expected.size()), expected);
}

// Another site's name could be made to resolve to this machine.
bool names_loopback(const std::string& host) {
  const auto parsed = gst::adopt(g_network_address_parse(host.c_str(), 0, nullptr));
  if (!parsed) return false;
  const char* name = g_network_address_get_hostname(G_NETWORK_ADDRESS(parsed.get()));
  const auto address = gst::adopt(g_inet_address_new_from_string(name));
  return address ? g_inet_address_get_is_loopback(address.get())
                 : g_ascii_strcasecmp(name, "localhost") == 0;
}

bool is_from_another_site(const Exchange& request) {
  const std::string relation = request.header("Sec-Fetch-Site");
  const std::string origin = request.header("Origin");
  if (!relation.empty()) return relation != "same-origin" && relation != "none";
  return !origin.empty() && !origin.ends_with("://" + request.header("Host"));
}

}  // namespace

void admit(const gst::Site& site, std::string_view method, std::string_view path,
           const Exchange& request) {
  if (site.token.empty() && !names_loopback(request.header("Host")))
    throw Refusal{SOUP_STATUS_FORBIDDEN, "Without a token, this site answers only to localhost"};
  const bool reads = method == "GET" || method == "HEAD";
  if (is_from_another_site(request) && !(reads && path == "/"))
    throw Refusal{SOUP_STATUS_FORBIDDEN, "Other web sites may not use this one"};
  const bool is_open = path == "/api/login" || (!path.starts_with("/api/") && path != "/metrics");
  if (!site.token.empty() && !is_open && !has_token(site, request))
    throw Refusal{SOUP_STATUS_UNAUTHORIZED, "This site needs its token"};
  // A form on another site cannot send this type.
  if (!reads && !request.header("Content-Type").starts_with("application/json"))
    throw Refusal{SOUP_STATUS_UNSUPPORTED_MEDIA_TYPE, "Send Content-Type: application/json"};
}

void log_in(const gst::Site& site, Exchange& exchange) {
  if (site.token.empty() || !is_secret(exchange.body().value("token", ""), site.token))
    throw Refusal{SOUP_STATUS_UNAUTHORIZED, "That is not this site's token"};
  exchange.set_header(
      "Set-Cookie",
      fmt::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{}", cookie_name(site),
                  cookie_value(site), kCookieSeconds, site.certificate.empty() ? "" : "; Secure"));
  exchange.reply(Json::object());
}

}  // namespace clnn::tool
