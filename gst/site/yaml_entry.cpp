#include "gst/site/yaml_entry.h"

#include <fmt/ranges.h>
#include <glib.h>

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "engine/base/files.h"
#include "engine/base/owned.h"
#include "engine/base/text.h"
#include "engine/models/near_labels.h"

namespace clnn::gst {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxDepth = 16;
// Aliases let a small file stand for any number of values.
constexpr int kMostValues = 2'000'000;

std::string canonical(std::string key) {
  for (char& each : key) each = each == '_' || each == ' ' ? '-' : g_ascii_tolower(each);
  return key;
}

std::optional<double> number_in(const std::string& text) {
  double value = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] =
      std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), last, value);
  return error == std::errc() && end == last && std::isfinite(value) ? std::optional(value)
                                                                     : std::nullopt;
}

// A mistake may put an address with its password where a key should be.
std::string shown(const std::string& key) {
  return key.find_first_of("@=") == std::string::npos ? key.substr(0, 60) : "***";
}

}  // namespace

struct SiteEntry::Document {
  fs::path file;
  int values = 0;
};

SiteEntry::SiteEntry(const YAML::Node& node, std::string key, int line, const SiteEntry* parent)
    : node_(node),
      key_(std::move(key)),
      line_(line),
      depth_(parent ? parent->depth_ + 1 : 0),
      document_(parent ? parent->document_ : std::make_shared<Document>()) {
  if (depth_ > kMaxDepth) refuse("this is nested more than {} deep", kMaxDepth);
  if (++document_->values > kMostValues)
    refuse("the file stands for more than {} values", kMostValues);
}

SiteEntry SiteEntry::parse(const std::string& text, const fs::path& file) {
  std::vector<YAML::Node> documents;
  try {
    for (const YAML::Node& each : YAML::LoadAll(text)) {
      if (!each.IsNull()) documents.push_back(each);
    }
  } catch (const YAML::Exception& error) {
    fail("{}:{}: this is not YAML: {}{}", file.string(), error.mark.line + 1, error.msg,
         text.find('\t') != std::string::npos ? ". Indent with spaces, not tabs" : "");
  }
  require(!documents.empty(), "{} is empty", file.string());
  require(documents.size() == 1, "{}:{}: a second document begins here. Remove the --- before it",
          file.string(), documents.back().Mark().line + 1);
  SiteEntry root(documents[0], "the file", documents[0].Mark().line + 1, nullptr);
  root.document_->file = file;
  return root;
}

std::string SiteEntry::place() const {
  return document_->file.empty() ? "the arguments"
                                 : fmt::format("{}:{}", document_->file.string(), line_);
}

std::vector<SiteEntry> SiteEntry::members() const {
  if (is_empty()) return {};
  if (!is_map())
    refuse("{} must hold lines such as `key: value`, with a space after each colon", key_);
  std::vector<SiteEntry> all;
  std::vector<SiteEntry> merged;
  std::set<std::string> seen;
  for (const auto& pair : node_) {
    const SiteEntry member(pair.second, pair.first.Scalar(), pair.first.Mark().line + 1, this);
    const std::string& name = member.key_;
    if (!pair.first.IsScalar() || !g_utf8_validate_len(name.data(), name.size(), nullptr))
      member.refuse("a key must be UTF-8 text. Save the file as UTF-8");
    if (name == "<<") {
      for (const SiteEntry& source : member.items())
        std::ranges::move(source.members(), std::back_inserter(merged));
      continue;
    }
    if (!seen.insert(name).second) member.refuse("\"{}\" stands twice in {}", shown(name), key_);
    all.push_back(member);
  }
  for (const SiteEntry& each : merged) {
    const auto is_same = [&](const SiteEntry& other) {
      return canonical(other.key_) == canonical(each.key_);
    };
    if (std::ranges::none_of(all, is_same)) all.push_back(each);
  }
  return all;
}

std::map<std::string, SiteEntry> SiteEntry::fields(const std::vector<std::string>& known) const {
  std::map<std::string, SiteEntry> all;
  for (const SiteEntry& member : members()) {
    const std::string name = canonical(member.key_);
    if (std::ranges::count(known, name) == 0) {
      const std::vector<std::string> near = near_names(name, known);
      member.refuse("{} has no key \"{}\". {}", key_, shown(member.key_),
                    near.empty() ? fmt::format("Its keys are {}", fmt::join(known, ", "))
                                 : fmt::format("Did you mean \"{}\"?", near[0]));
    }
    if (!all.emplace(name, member).second) member.refuse("\"{}\" stands twice in {}", name, key_);
  }
  return all;
}

std::vector<SiteEntry> SiteEntry::items() const {
  if (is_empty()) return {};
  if (!is_list()) return {*this};
  std::vector<SiteEntry> all;
  for (const YAML::Node& item : node_)
    all.push_back(SiteEntry(item, key_, std::max(item.Mark().line + 1, 1), this));
  return all;
}

std::string SiteEntry::resolve(const std::string& reference) const {
  constexpr std::string_view kFile = "file:";
  std::string value;
  if (reference.starts_with(kFile)) {
    const fs::path file = document_->file.parent_path() / reference.substr(kFile.size());
    const std::string content = with_context(place() + ": cannot read " + file.string(),
                                             [&] { return read_file(file, 1); });
    value = without_byte_order_mark(content);
    value.erase(std::min(value.find_first_of("\r\n"), value.size()));
  } else if (const char* set = g_getenv(reference.c_str())) {
    value = set;
  }
  if (value.empty()) refuse("${{{}}} is empty or not set. Write $${{ for a plain ${{", reference);
  return value;
}

Setting SiteEntry::text(bool is_address) const {
  if (is_empty()) refuse("{} has no value", key_);
  if (!node_.IsScalar()) refuse("{} must be a single value", key_);
  if (const std::string& tag = node_.Tag();
      tag != "?" && tag != "!" && !tag.starts_with("tag:yaml.org"))
    refuse("{} begins with a tag. Put it in quotes; a secret is ${{VARIABLE}} or ${{file:PATH}}",
           key_);
  const std::string& raw = node_.Scalar();
  if (!g_utf8_validate_len(raw.data(), raw.size(), nullptr))
    refuse("{} is not UTF-8 text. Save the file as UTF-8", key_);
  Setting setting{.line = line_};
  size_t done = 0;
  for (size_t start = 0; (start = raw.find("${", done)) != std::string::npos;) {
    setting.value += raw.substr(done, start - done);
    if (start > done && raw[start - 1] == '$') {
      setting.value += '{';
      done = start + 2;
      continue;
    }
    const size_t end = raw.find('}', start);
    if (end == std::string::npos) refuse("{} has a ${{ with no }}", key_);
    const std::string value = resolve(raw.substr(start + 2, end - start - 2));
    const bool escapes = is_address && start > 0 && raw.find('@', end) != std::string::npos;
    setting.value +=
        escapes ? OwnedString(g_uri_escape_string(value.c_str(), nullptr, FALSE)).get() : value;
    setting.is_secret = true;
    done = end + 1;
  }
  setting.value += raw.substr(done);
  return setting;
}

double SiteEntry::number(double least, double most) const {
  const Setting given = text();
  const std::optional<double> value = number_in(given.value);
  if (!value || *value < least || *value > most)
    refuse("{} must be a number from {:g} to {:g}, but is \"{}\"", key_, least, most,
           given.is_secret ? "***" : given.value);
  return *value;
}

bool SiteEntry::is_truth() const {
  bool value = false;
  return node_.IsScalar() && YAML::convert<bool>::decode(node_, value);
}

bool SiteEntry::truth() const {
  if (!is_truth()) refuse("{} must be true or false", key_);
  return node_.as<bool>();
}

fs::path SiteEntry::path(bool must_exist) const {
  std::string given = text().value;
  if (given.empty() || given.find("://") != std::string::npos) refuse("{} must be a path", key_);
  if (given.starts_with("~/")) given.replace(0, 1, g_get_home_dir());
  const fs::path whole = fs::absolute(document_->file.parent_path() / given);
  if (std::error_code absent; must_exist && !fs::exists(whole, absent))
    refuse("{} names {}, which is not there", key_, whole.string());
  return whole;
}

nlohmann::json SiteEntry::json() const {
  nlohmann::json value = is_map()    ? nlohmann::json::object()
                         : is_list() ? nlohmann::json::array()
                                     : nlohmann::json();
  if (is_map()) {
    for (const SiteEntry& member : members()) value[member.key_] = member.json();
  } else if (is_list()) {
    for (const SiteEntry& item : items()) value.push_back(item.json());
  } else if (!is_empty()) {
    const std::string given = text().value;
    const bool is_plain = node_.Tag() == "?";
    const std::optional<double> number = is_plain ? number_in(given) : std::nullopt;
    if (number && *number == std::round(*number) && std::abs(*number) < 1e15)
      return static_cast<int64_t>(*number);
    if (number) return *number;
    // A single y or n is more likely a name.
    if (is_plain && given.size() > 1 && is_truth()) return truth();
    return given;
  }
  return value;
}

}  // namespace clnn::gst
