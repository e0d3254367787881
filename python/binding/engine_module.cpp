// clnn._engine: models on arrays. It uses libclnn's public interface alone, and no GStreamer.

#include <pybind11/stl/filesystem.h>

#include <mutex>

#include "clnn/clnn.hpp"
#include "python/binding/conversions.h"

namespace clnn::python {
namespace {

template <typename Enum, size_t Count>
Enum named(const char* what, const std::string& name, const std::array<const char*, Count>& names) {
  std::string all;
  for (size_t i = 0; i < Count; ++i) {
    if (name == names[i]) return static_cast<Enum>(i);
    all.append(i > 0 ? ", " : "").append(names[i]);
  }
  throw Error(std::string(what) + " is '" + name + "', but must be one of: " + all);
}

Precision precision_named(const std::string& name) {
  return named<Precision>("precision", name, std::array{"auto", "fp32", "fp16"});
}

std::unique_ptr<Model> open_model(const std::filesystem::path& path, const py::kwargs& given) {
  OpenOptions options;
  const auto read = [&]<typename T>(const char* name, T& to) {
    try {
      if (!given[name].is_none()) to = given[name].cast<T>();
    } catch (const py::cast_error&) {
      throw Error(std::string(name) + " cannot be " + std::string(py::repr(given[name])));
    }
  };
  read("device", options.device);
  read("preset", options.preset);
  read("labels", options.labels);
  read("labels_file", options.labels_file);
  read("classes", options.classes);
  read("threshold", options.threshold);
  read("iou_threshold", options.iou_threshold);
  read("top_k", options.top_k);
  read("batch_size", options.batch_size);
  read("raw", options.raw);
  read("prompts", options.prompts);
  read("text_model", options.text_model);
  read("mean", options.recipe.mean);
  read("std", options.recipe.std);
  read("input_width", options.recipe.input_width);
  read("input_height", options.recipe.input_height);
  std::string precision = "auto";
  std::string order;
  std::string resize;
  read("precision", precision);
  read("color_order", order);
  read("resize", resize);
  options.precision = precision_named(precision);
  if (!order.empty())
    options.recipe.color_order = named<ColorOrder>("color_order", order, kColorOrderNames);
  if (!resize.empty())
    options.recipe.resize = named<ResizeMode>("resize", resize, kResizeModeNames);
  const py::gil_scoped_release unlocked;
  return std::make_unique<Model>(path, options);
}

py::object to_python(const Prediction& prediction, const Picture& picture) {
  py::list objects;
  const py::object type = result_type("Object");
  for (const DetectedObject& found : prediction.objects) {
    const py::object object =
        type(found.label, python::to_python(found.box), found.confidence, found.label_id);
    set_shape(object, found.rotated, found.keypoints, found.skeleton.get(), found.mask);
    objects.append(object);
  }
  py::object result = result_type("Result")(picture.width, picture.height, objects);
  set_findings(result, prediction);
  return result;
}

// Each array is [height, width, channels] of bytes, with no stride of 0.
py::list run_model(const Model& model, const std::vector<py::buffer>& arrays, bool is_bgr,
                   const std::optional<std::array<int, 4>>& region) {
  std::vector<py::buffer_info> held;
  std::vector<Picture> pictures;
  for (const py::buffer& array : arrays) {
    const py::buffer_info& bytes = held.emplace_back(array.request());
    if (bytes.ndim != 3 || bytes.itemsize != 1 || bytes.size == 0 || bytes.shape[2] == 2)
      throw Error("This array is no picture");
    const auto side = [&](size_t axis) {
      return static_cast<int>(std::min<py::ssize_t>(bytes.shape[axis], INT_MAX));
    };
    pictures.push_back({bytes.ptr, side(1), side(0),
                        bytes.shape[2] == 1 ? PictureFormat::grey
                        : is_bgr            ? PictureFormat::bgr
                                            : PictureFormat::rgb,
                        bytes.strides[0], bytes.strides[1], bytes.strides[2]});
    if (region) pictures.back().region = std::make_from_tuple<Rect>(*region);
  }
  std::vector<Prediction> predictions;
  {
    const py::gil_scoped_release unlocked;
    predictions = model.run_batch(pictures);
  }
  py::list results;
  for (size_t i = 0; i < pictures.size(); ++i)
    results.append(to_python(predictions[i], pictures[i]));
  return results;
}

// An ONNX file as it is, built anew whenever its inputs have other shapes.
class TensorModel {
 public:
  TensorModel(const std::filesystem::path& path, const std::string& device,
              const std::string& precision)
      : file_(read_onnx_model(path)),
        options_{.precision = precision_named(precision)},
        engine_(Engine::open(device)) {
    refuse_unsupported_operators(file_);
  }

  const OnnxModel& file() const { return file_; }

  // In the order of the file's inputs, and of its outputs.
  std::vector<HostTensor> run(const std::vector<HostTensor>& inputs) {
    const std::lock_guard lock(mutex_);
    std::vector<Shape> shapes;
    InputBindings bindings;
    for (size_t i = 0; i < file_.inputs.size(); ++i) {
      bindings[file_.inputs[i].name] = shapes.emplace_back(inputs.at(i).shape());
    }
    const bool is_new = !network_ || shapes != shapes_;
    if (is_new) {
      network_ = std::make_unique<Network>(engine_, import_onnx(file_, bindings), options_);
      shapes_ = std::move(shapes);
    }
    for (size_t i = 0; i < inputs.size(); ++i) network_->set_input(file_.inputs[i].name, inputs[i]);
    network_->execute();
    std::vector<HostTensor> outputs;
    for (const OnnxPort& port : file_.outputs) outputs.push_back(network_->read_output(port.name));
    if (is_new) engine_->compile_context().save();
    return outputs;
  }

 private:
  const OnnxModel file_;
  const BuildOptions options_;
  const std::shared_ptr<Engine> engine_;
  std::mutex mutex_;
  std::vector<Shape> shapes_;
  std::unique_ptr<Network> network_;
};

py::dict run_tensors(TensorModel& model, const py::list& arrays) {
  std::vector<HostTensor> tensors;
  for (const py::handle array : arrays) tensors.push_back(to_tensor(array));
  {
    const py::gil_scoped_release unlocked;
    tensors = model.run(tensors);
  }
  py::dict outputs;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const OnnxPort& port = model.file().outputs[i];
    outputs[py::str(port.name)] = to_array(tensors[i], port.type);
  }
  return outputs;
}

py::dict shapes_of(const std::vector<OnnxPort>& ports) {
  py::dict shapes;
  for (const OnnxPort& port : ports) shapes[py::str(port.name)] = py::tuple(py::cast(port.shape));
  return shapes;
}

void define(py::module_& module) {
  translate_errors();
  module.def("opencl_gpus", [] {
    std::vector<std::string> names;
    for (const DeviceInfo& device : list_devices()) {
      if (device.api == Api::opencl && !device.is_cpu()) names.push_back(device.name);
    }
    return names;
  });
  py::class_<Tokenizer>(module, "Tokenizer")
      .def(py::init([](const std::filesystem::path& model) {
        return std::make_unique<Tokenizer>(PromptedModel{model});
      }))
      .def("tokens", &Tokenizer::tokens);
  py::class_<Model>(module, "Model")
      .def(py::init(&open_model))
      .def("run", run_model)
      .def_property_readonly("labels", &Model::labels)
      .def_property_readonly("capacity", &Model::capacity)
      .def_property_readonly("device", [](const Model& model) { return model.device().name; })
      .def_property_readonly("preset",
                             [](const Model& model) { return model.description().preset; });
  py::class_<TensorModel>(module, "Network")
      .def(py::init([](const std::filesystem::path& path, const std::string& device,
                       const std::string& precision) {
        const py::gil_scoped_release unlocked;
        return std::make_unique<TensorModel>(path, device, precision);
      }))
      .def("run", run_tensors)
      .def_property_readonly(
          "inputs", [](const TensorModel& model) { return shapes_of(model.file().inputs); })
      .def_property_readonly(
          "outputs", [](const TensorModel& model) { return shapes_of(model.file().outputs); });
}

}  // namespace
}  // namespace clnn::python

PYBIND11_MODULE(_engine, module) { clnn::python::define(module); }
