#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "clnn/device.hpp"

// A site's cameras, each as the elements of its pipeline. docs/serving.md describes the file.

namespace clnn::gst {

struct Setting {
  std::string value;  // As gst-launch-1.0 takes it.
  int line = 0;
  bool is_secret = false;
  bool operator==(const Setting& other) const { return value == other.value; }
};

struct Stage {
  std::string element;
  std::map<std::string, Setting> settings;
  int line = 0;

  // Empty if it is not set.
  std::string value(const std::string& name) const;
};

struct CameraSetup {
  std::string name;
  std::vector<Stage> stages;  // From the source to the sink.
  bool loops = false;

  bool is_file() const { return stages[0].element == "clfilesrc"; }
  // The first of that kind, or null.
  const Stage* find(std::string_view element) const;
  std::vector<std::string> blurred_labels() const;
};

constexpr size_t kShortestToken = 16;

struct Site {
  std::filesystem::path file;  // Empty if there is none.
  std::string listen = "127.0.0.1:8080";
  std::string token;
  std::filesystem::path certificate;
  std::filesystem::path key;
  std::filesystem::path data;
  double keep_days = 30;
  std::vector<CameraSetup> cameras;

  std::filesystem::path recordings() const { return data / "recordings"; }
};

// The elements must be registered. `data` overrides the file's folder, unless it is empty. Both
// throw Error, which starts with the file and the line.
Site read_site(const std::filesystem::path& file, const std::filesystem::path& data = {});
// Paths in the text are relative to `file`'s folder, or to the working one if that is empty.
Site parse_site(const std::string& text, const std::filesystem::path& file,
                const std::filesystem::path& data);

// Gives each camera that names no device the GPU with the fewest cameras, if there are several of
// the best kind. `assigned` remembers the choices by camera, so that none moves later.
void spread_over_gpus(Site& site, const std::vector<DeviceInfo>& devices,
                      std::map<std::string, size_t>& assigned);

// One shell command. A secret is a variable in it, whose name is added to `variables`.
std::string launch_line(const Site& site, std::vector<std::string>& variables);

}  // namespace clnn::gst
