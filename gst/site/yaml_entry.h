#pragma once

#include <yaml-cpp/yaml.h>

#include <nlohmann/json_fwd.hpp>

#include "engine/base/error.h"
#include "gst/site/site.h"

namespace clnn::gst {

// A value of a site file, which knows its place. Every method throws Error with the file and the
// line, if the value is not what is asked for.
class SiteEntry {
 public:
  // The whole document.
  static SiteEntry parse(const std::string& text, const std::filesystem::path& file);

  const std::string& key() const { return key_; }
  int line() const { return line_; }
  bool is_map() const { return node_.IsMap(); }
  bool is_list() const { return node_.IsSequence(); }
  bool is_empty() const { return node_.IsNull(); }

  // In the file's order. A key that stands twice is an error.
  std::vector<SiteEntry> members() const;
  // By key, whose case and underscores do not matter. An unknown one is an error.
  std::map<std::string, SiteEntry> fields(const std::vector<std::string>& known) const;
  // A single value counts as a list of one.
  std::vector<SiteEntry> items() const;

  // With ${VARIABLE} and ${file:PATH} replaced, which makes it a secret. In the credentials of an
  // address, they are percent-encoded.
  Setting text(bool is_address = false) const;
  double number(double least, double most) const;
  bool truth() const;
  bool is_truth() const;
  // Relative to the file's folder, and absolute.
  std::filesystem::path path(bool must_exist) const;
  // Unquoted numbers and truth values become those of JSON.
  nlohmann::json json() const;

  template <typename... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> text, Args&&... args) const {
    fail("{}: {}", place(), fmt::format(text, std::forward<Args>(args)...));
  }
  // Such as site.yaml:12.
  std::string place() const;

 private:
  struct Document;

  SiteEntry(const YAML::Node& node, std::string key, int line, const SiteEntry* parent);
  std::string resolve(const std::string& reference) const;

  // Assigning one YAML::Node to another would change the document.
  const YAML::Node node_;
  std::string key_;
  int line_ = 0;
  int depth_ = 0;
  std::shared_ptr<Document> document_;
};

}  // namespace clnn::gst
