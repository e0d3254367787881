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

// The address with stars for a user and password, and for a query, where cameras take them too.
inline std::string without_credentials(std::string address) {
  if (const size_t at = address.rfind('@'); at != std::string::npos) {
    const size_t scheme_end = address.find("://");
    const size_t start = scheme_end < at ? scheme_end + 3 : 0;
    address.replace(start, at - start, "***");
  }
  if (const size_t query = address.find('?'); query != std::string::npos) {
    address = address.substr(0, query) + "?***";
  }
  return address;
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
