#include "python/binding/site.h"

#include <pybind11/stl/filesystem.h>

#include <mutex>

#include "engine/base/error.h"
#include "gst/files/inputs.h"
#include "gst/index/searcher.h"
#include "gst/site/page_edits.h"

namespace clnn::python {
namespace {

using Path = std::filesystem::path;

// File names need not be UTF-8.
py::str text_of(const std::string& bytes) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeFSDefaultAndSize(bytes.data(), std::ssize(bytes)));
}

py::dict read_site(const Path& file) {
  gst::Site site = gst::read_site(file);
  gst::apply_page_edits(site);
  py::dict cameras;
  for (const gst::CameraSetup& camera : site.cameras) {
    py::list stages;
    for (const gst::Stage& stage : camera.stages) {
      py::dict settings;
      for (const auto& [name, setting] : stage.settings)
        settings[py::str(name)] = text_of(setting.value);
      stages.append(py::make_tuple(stage.element, settings));
    }
    cameras[py::str(camera.name)] = stages;
  }
  return cameras;
}

py::list to_python(const std::vector<gst::IndexedMoment>& moments) {
  py::list list;
  for (const gst::IndexedMoment& each : moments) {
    const auto [x, y, width, height] = each.box;
    const py::object time =
        each.time ? py::cast(static_cast<double>(*each.time) / 1e6) : py::none();
    list.append(result_type("Moment")(each.score, text_of(each.source), each.seconds, time,
                                      each.label.empty() ? py::none() : py::cast(each.label),
                                      each.track_id, result_type("Box")(x, y, width, height),
                                      py::bytes(each.picture)));
  }
  return list;
}

class Index {
 public:
  Index(const Path& folder, const std::optional<Path>& model, const std::optional<Path>& text_model,
        const std::string& device)
      : options_{folder, {model.value_or(""), text_model.value_or("")}, device} {}

  py::dict add(const std::vector<Path>& paths, const std::optional<Path>& detector,
               double interval) const {
    std::vector<std::pair<Path, const char*>> outcomes;
    std::string failures;
    {
      const py::gil_scoped_release unlocked;
      gst::FileIndexer indexer(options_, detector.value_or(""), interval);
      for (const gst::Input& input : gst::find_inputs(paths, options_.folder).files) {
        try {
          const auto outcome = indexer.add(input.file, [](std::optional<double> /*fraction*/) {
            const py::gil_scoped_acquire locked;
            return PyErr_CheckSignals() == 0;
          });
          if (outcome == gst::FileIndexer::Outcome::interrupted) break;
          outcomes.emplace_back(input.file, name_of(outcome));
        } catch (const Error& error) {
          if (indexer.cannot_go_on()) throw;
          failures += fmt::format("\n{}: {}", input.file.string(), error.what());
        }
      }
    }
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    require(failures.empty(), "These files failed, and the others are in the index:{}", failures);
    py::dict result;
    for (const auto& [file, outcome] : outcomes) result[py::cast(file)] = outcome;
    return result;
  }

  py::list search(const std::string& words, const std::optional<Path>& like,
                  const std::string& source, size_t count) {
    std::vector<gst::IndexedMoment> moments;
    {
      const py::gil_scoped_release unlocked;
      const std::lock_guard lock(mutex_);
      if (!searcher_) searcher_.emplace(options_);
      moments = like ? searcher_->by_picture(*like, {source}, count)
                     : searcher_->by_words(words, {source}, count);
    }
    return to_python(moments);
  }

 private:
  const gst::IndexOptions options_;
  std::mutex mutex_;
  std::optional<gst::Searcher> searcher_;
};

}  // namespace

void define_site(py::module_& module) {
  module.def("read_site", read_site);
  py::class_<Index>(module, "Index")
      .def(py::init<const Path&, const std::optional<Path>&, const std::optional<Path>&,
                    const std::string&>())
      .def("add", &Index::add)
      .def("search", &Index::search);
}

}  // namespace clnn::python
