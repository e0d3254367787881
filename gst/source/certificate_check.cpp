#include "gst/source/certificate_check.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "engine/base/error.h"
#include "gst/support/subtype.h"

namespace clnn::gst {
namespace {

struct Trust {
  Ref<GTlsDatabase> authorities;
  std::vector<Ref<GTlsCertificate>> pinned;
  std::function<void(const std::string&)> refused;
};

const char* describe(GTlsCertificateFlags faults) {
  if (faults & G_TLS_CERTIFICATE_UNKNOWN_CA) return "is from an unknown authority";
  if (faults & G_TLS_CERTIFICATE_BAD_IDENTITY) return "is for another host";
  if (faults & (G_TLS_CERTIFICATE_EXPIRED | G_TLS_CERTIFICATE_NOT_ACTIVATED)) {
    return "has expired, or is not valid yet";
  }
  return "is not valid";
}

GTlsCertificateFlags verify_chain(GTlsDatabase* self, GTlsCertificate* chain, const char* purpose,
                                  GSocketConnectable* identity, GTlsInteraction* interaction,
                                  GTlsDatabaseVerifyFlags flags, GCancellable* cancellable,
                                  GError** error) {
  const Trust& trust = state_of<Trust>(self);
  const auto is_it = [&](const auto& one) { return g_tls_certificate_is_same(one.get(), chain); };
  if (std::ranges::any_of(trust.pinned, is_it)) return {};
  const GTlsCertificateFlags faults = g_tls_database_verify_chain(
      trust.authorities.get(), chain, purpose, identity, interaction, flags, cancellable, error);
  if (faults) {
    trust.refused(
        fmt::format("its certificate {}. To trust it, name it in tls-ca-file", describe(faults)));
  }
  return faults;
}

Trust read_trust(const std::string& ca_file) {
  GTlsBackend* backend = g_tls_backend_get_default();
  require(g_tls_backend_supports_tls(backend), "GLib has no TLS. Install glib-networking.");
  if (ca_file.empty()) return {adopt(g_tls_backend_get_default_database(backend))};

  Trust trust;
  GError* error = nullptr;
  GList* certificates = g_tls_certificate_list_new_from_file(ca_file.c_str(), &error);
  for (GList* link = certificates; link; link = link->next) {
    trust.pinned.push_back(adopt(G_TLS_CERTIFICATE(link->data)));
  }
  g_list_free(certificates);
  if (!trust.pinned.empty()) {
    trust.authorities =
        adopt(g_tls_file_database_new(std::filesystem::absolute(ca_file).c_str(), &error));
  }
  const Owned<GError, g_error_free> cause(error);
  require(!!trust.authorities, "tls-ca-file {}: {}", ca_file,
          cause ? cause->message : "it holds no PEM certificate");
  return trust;
}

}  // namespace

Ref<GTlsDatabase> make_certificate_check(const std::string& ca_file,
                                         std::function<void(const std::string&)> refused) {
  static const GType type = register_subtype(
      G_TYPE_TLS_DATABASE, "GstClnnCertificateCheck", [](gpointer methods, gpointer) {
        G_TLS_DATABASE_CLASS(methods)->verify_chain = verify_chain;
      });
  Trust trust = read_trust(ca_file);
  trust.refused = std::move(refused);
  auto check = adopt(G_TLS_DATABASE(g_object_new(type, nullptr)));
  set_state_of(check.get(), new Trust(std::move(trust)));
  return check;
}

}  // namespace clnn::gst
