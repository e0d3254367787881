#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace clnn::gst {

// Writes one line of JSON from left to right, whatever the locale. A document tree would cost
// more than the rest of a frame's way through the tracker and the publisher.
class JsonWriter {
 public:
  JsonWriter& key(std::string_view name);

  // Bytes that are not UTF-8 become U+FFFD.
  void value(std::string_view text);
  // Rounded to six decimals. What is not finite becomes null.
  void value(double number);
  void value(int64_t number);
  void value(uint64_t number);
  void value(int number) { value(int64_t{number}); }
  // With all its digits.
  void exact(float number);
  // Text that is JSON already.
  void raw(std::string_view json);

  template <typename T>
  void field(std::string_view name, const T& content) {
    key(name).value(content);
  }
  template <typename T>
  void field(std::string_view name, const std::optional<T>& content) {
    if (content) field(name, *content);
  }
  void field_unless_empty(std::string_view name, std::string_view text) {
    if (!text.empty()) field(name, text);
  }

  void object(std::invocable auto write_fields) { enclose('{', write_fields, '}'); }
  void array(std::invocable auto write_values) { enclose('[', write_values, ']'); }
  void array(const auto& items, auto write_item) {
    array([&] {
      for (const auto& item : items) write_item(item);
    });
  }

  std::string take() { return std::move(text_); }

 private:
  void enclose(char opening, auto& write, char closing) {
    raw({&opening, 1});
    write();
    text_ += closing;
  }

  std::string text_;
};

}  // namespace clnn::gst
