#include <fmt/ranges.h>
#include <glib-unix.h>

#include <csignal>

#include "engine/base/error.h"
#include "tools/clnn/media/playback.h"
#include "tools/clnn/serve/api.h"

namespace clnn::tool {
namespace {

namespace fs = std::filesystem;

bool is_address(const std::string& input) { return input.find("://") != std::string::npos; }

// An argument is never a reference to a secret.
std::string literal(std::string text) {
  for (size_t at = 0; (at = text.find("${", at)) != std::string::npos; at += 3)
    text.insert(at, "$");
  return text;
}

// The site file that the arguments stand for. JSON is YAML.
std::string site_of_arguments(const Options& options) {
  Json detect{{"model", literal(options.model)}};
  for (const auto& [name, value] : {std::pair("classes", options.classes),
                                    {"prompts", options.prompts},
                                    {"preset", options.preset},
                                    {"text-model", options.text_model},
                                    {"labels-file", options.labels_file}}) {
    if (!value.empty()) detect[name] = literal(value);
  }
  if (options.threshold) detect["threshold"] = *options.threshold;
  if (options.min_size > 0) detect["min-size"] = options.min_size;
  Json cameras = Json::object();
  for (const std::string& input : options.inputs) {
    const std::string stem = is_address(input) || input.find('@') != std::string::npos
                                 ? ""
                                 : fs::path(input).stem().string();
    const bool is_free =
        !stem.empty() && !stem.starts_with('.') && stem.size() < 100 && !cameras.contains(stem);
    cameras[is_free ? stem : fmt::format("camera-{}", cameras.size() + 1)] = {
        {"uri", literal(input)},
        {"loop", options.loops && (!is_address(input) || input.starts_with("file:"))}};
  }
  return to_text({{"detect", detect}, {"cameras", cameras}});
}

gst::Site stated_site(const Options& options) {
  const fs::path first = options.inputs.at(0);
  const bool has_file =
      options.model.empty() || first.extension() == ".yaml" || first.extension() == ".yml";
  require(!has_file || (options.inputs.size() == 1 && !is_address(first)),
          "name one site file, or else --model and the cameras");
  gst::Site site = has_file ? gst::read_site(first, options.data)
                            : gst::parse_site(site_of_arguments(options), {}, options.data);
  if (!options.listen.empty()) site.listen = options.listen;
  if (const char* token = g_getenv("CLNN_TOKEN"); token != nullptr && site.token.empty())
    site.token = token;
  require(site.token.empty() || site.token.size() >= gst::kShortestToken,
          "CLNN_TOKEN needs {} characters or more", gst::kShortestToken);
  for (gst::CameraSetup& camera : site.cameras) {
    for (gst::Stage& stage : camera.stages) {
      if (!stage.settings.contains("model")) continue;
      if (options.device != "auto")
        stage.settings.try_emplace("device", gst::Setting{options.device});
      if (options.precision != Precision::automatic && stage.element != "clindex")
        stage.settings.try_emplace("precision",
                                   gst::Setting{std::string(precision_name(options.precision))});
    }
  }
  return site;
}

void print_pipeline(const Options& options) {
  ModelCheck models;
  std::map<std::string, size_t> gpus;
  std::vector<std::string> variables;
  fmt::print("{}\n",
             gst::launch_line(complete_site(stated_site(options), models, gpus), variables));
  std::fflush(stdout);
  if (!variables.empty())
    fmt::print(stderr, "clnn: secrets are left out. Set these variables: {}\n",
               fmt::join(variables, ", "));
}

gboolean reload(gpointer service) {
  try {
    static_cast<Service*>(service)->reload();
    fmt::print(stderr, "clnn: the site is reloaded\n");
  } catch (const std::exception& error) {
    fmt::print(stderr, "clnn: {}\n", error.what());
  }
  return G_SOURCE_CONTINUE;
}

// A second signal then kills the process.
gboolean quit(gpointer loop) {
  g_main_loop_quit(static_cast<GMainLoop*>(loop));
  return G_SOURCE_REMOVE;
}

}  // namespace

void serve(const Options& options) {
  start_gstreamer();
  if (options.prints_pipeline) return print_pipeline(options);
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  Service service([&] { return stated_site(options); });
  Api api(service);
  const Owned<GMainLoop, g_main_loop_unref> loop(g_main_loop_new(nullptr, FALSE));
  {
    const HttpServer server(service.site(), std::bind_front(&Api::handle, &api));
    for (const int signal : {SIGTERM, SIGINT}) g_unix_signal_add(signal, quit, loop.get());
    g_unix_signal_add(SIGHUP, reload, &service);
    service.start();
    fmt::print("{}\n", server.address());
    std::fflush(stdout);
    g_main_loop_run(loop.get());
  }
  service.stop();
}

}  // namespace clnn::tool
