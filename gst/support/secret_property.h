#pragma once

#include <string>

#include "gst/support/property.h"

// gst-launch-1.0 -v, dot dumps and gst-inspect-1.0 print whatever can be read from an element.

namespace clnn::gst {

// Text that can be set, but not read.
template <typename Owner>
Property secret_property(std::string Owner::* member, const PropertyName& name) {
  Property row = property(member, name);
  row.spec->flags = static_cast<GParamFlags>(row.spec->flags & ~G_PARAM_READABLE);
  return row;
}

// The scheme, host and port of an address, or of a list such as one:9092,two:9092. Cameras take a
// password in any other part. Stars stand for a host that could be part of one.
inline std::string without_credentials(std::string address) {
  const auto matches = [](const char* pattern, const std::string& text) {
    return g_regex_match_simple(pattern, text.c_str(),
                                GRegexCompileFlags(G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY), {});
  };
  const size_t start =
      matches("^[A-Za-z][A-Za-z0-9+.-]*://", address) ? address.find("://") + 3 : 0;
  const size_t end = address.find_first_of("/?#", start);
  std::string host = address.substr(start, end - start);
  host.erase(0, host.rfind('@') + 1);
  // Before a later @, it may be a user and the start of a password with a slash in it.
  const bool is_host =
      address.find('@', end) == std::string::npos
          ? matches(R"(^((\[[\w:.%]+\]|[\w.\x80-\xff-]*)(:\d{1,5})?(,|$))+$)", host)
          : matches(R"(^(\[[\w:.%]+\]|\d+(\.\d+){3}|localhost)(:\d{1,5})?$)", host);
  address.resize(start);
  return address + (is_host ? host : "***");
}

// An address that reads back without its credentials.
template <typename Owner>
Property address_property(std::string Owner::* member, const PropertyName& name) {
  Property row = property(member, name);
  row.get = [member](Element& element, GValue* value) {
    const std::string shown =
        without_credentials(element.setting(static_cast<Owner&>(element).*member));
    g_value_set_string(value, shown.empty() ? nullptr : shown.c_str());
  };
  return row;
}

}  // namespace clnn::gst
