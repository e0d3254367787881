#include <fmt/core.h>
#include <glib.h>

#include <algorithm>

#include "engine/base/owned.h"
#include "gst/site/site.h"

namespace clnn::gst {
namespace {

bool is_plain(const std::string& text) {
  return !text.empty() && std::ranges::all_of(text, [](char each) {
    return g_ascii_isalnum(each) || std::string_view("_-./:,").find(each) != std::string::npos;
  });
}

// Once for GStreamer's parser, and once for the shell.
std::string shell_word(const std::string& text) {
  if (is_plain(text)) return text;
  std::string inner = "\"";
  for (const char each : text) {
    if (each == '"' || each == '\\') inner += '\\';
    inner += each;
  }
  return OwnedString(g_shell_quote((inner + '"').c_str())).get();
}

std::string variable_for(const std::string& camera, const std::string& setting,
                         const std::vector<std::string>& taken) {
  std::string name = fmt::format("CLNN_{}_{}", camera, setting);
  for (char& each : name) each = g_ascii_isalnum(each) ? g_ascii_toupper(each) : '_';
  while (std::ranges::count(taken, name) > 0) name += '_';
  return name;
}

}  // namespace

std::string launch_line(const Site& site, std::vector<std::string>& variables) {
  std::string line = "gst-launch-1.0 -e";
  for (const CameraSetup& camera : site.cameras) {
    for (const Stage& stage : camera.stages) {
      line += (&stage == camera.stages.data() ? " " : " ! ") + stage.element;
      for (const auto& [name, setting] : stage.settings) {
        if (setting.is_secret) variables.push_back(variable_for(camera.name, name, variables));
        line += fmt::format(" {}={}", name,
                            setting.is_secret ? fmt::format(R"("\"${}\"")", variables.back())
                                              : shell_word(setting.value));
      }
    }
  }
  return line;
}

}  // namespace clnn::gst
