#include "gst/source/failure_cause.h"

#include <sstream>

#include "gst/support/secret_property.h"

namespace clnn::gst {
namespace {

void replace_all(std::string& text, const std::string& from, const std::string& to) {
  if (from.empty()) return;
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

std::string password_in(const std::string& uri) {
  const size_t colon = uri.find(':', uri.find("://") + 3);
  const size_t at = uri.rfind('@');
  return at != std::string::npos && colon < at ? uri.substr(colon + 1, at - colon - 1) : "";
}

// Libraries and servers quote an address whole, in part, escaped, or as they were redirected. So
// every word goes that has an address's punctuation, but for the names of media types.
std::string without_addresses(std::string text, const std::string& uri) {
  replace_all(text, uri, without_credentials(uri));
  replace_all(text, password_in(uri), "***");
  std::istringstream words(text);
  std::string shown;
  for (std::string word; words >> word;) {
    if (word.find_first_of("?=@&%") != std::string::npos ||
        (word.find('/') != std::string::npos && !word.starts_with("video/x-") &&
         word != without_credentials(uri))) {
      word = "***";
    }
    shown += (shown.empty() ? "" : " ") + word;
  }
  return shown;
}

}  // namespace

std::string failure_cause(GstMessage* error, const std::string& uri) {
  GError* summary = nullptr;
  char* debug = nullptr;
  gst_message_parse_error(error, &summary, &debug);
  const OwnedString owned_debug(debug);
  const Owned<GError, g_error_free> owned_summary(summary);
  // With libsoup 3 it gives no cause for a failure of the network.
  if (std::string_view(G_OBJECT_TYPE_NAME(error->src)) == "GstSoupHTTPSrc" &&
      g_error_matches(summary, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED)) {
    return "it cannot be reached, or the connection broke";
  }
  std::string cause = summary->message;
  // The summary is often general. The first line of the rest is a place in GStreamer's source.
  std::string_view details = debug ? debug : "";
  details.remove_prefix(std::min(details.find('\n'), details.size()));
  details = details.substr(0, details.find(", URL: "));
  if (details.find(cause) == std::string_view::npos) cause += details;
  return without_addresses(std::move(cause), uri);
}

}  // namespace clnn::gst
