#include "python/binding/conversions.h"

#include <cstring>

#include "clnn/error.hpp"

namespace clnn::python {
namespace {

// Never released, as the interpreter may be gone before this library's statics.
py::handle imported(const char* name) { return py::module_::import(name).release(); }

py::handle numpy() {
  static const py::handle module = imported("numpy");
  return module;
}

const char* dtype_of(DataType type) {
  switch (type) {
    case DataType::f32: return "float32";
    case DataType::f16: return "float16";
    case DataType::f64: return "float64";
    case DataType::i8: return "int8";
    case DataType::u8: return "uint8";
    case DataType::i16: return "int16";
    case DataType::u16: return "uint16";
    case DataType::i32: return "int32";
    case DataType::u32: return "uint32";
    case DataType::i64: return "int64";
    case DataType::u64: return "uint64";
    case DataType::boolean: break;
  }
  return "bool";
}

py::object copied(const void* elements, const Shape& shape, DataType type) {
  py::object array = numpy().attr("empty")(shape, dtype_of(type));
  const py::buffer_info bytes = py::buffer(array).request(/*writable=*/true);
  if (bytes.size > 0) std::memcpy(bytes.ptr, elements, bytes.size * bytes.itemsize);
  return array;
}

// Masks are mostly long runs, so it looks at a word's bytes only if they differ from the last's.
py::dict labels_that_occur(const Segmentation& found) {
  const std::vector<uint8_t>& cells = *found.classes.cells;
  std::array<bool, 256> occurs{};
  constexpr size_t kWord = sizeof(uint64_t);
  for (size_t i = 0; i < cells.size(); i += kWord) {
    if (i > 0 && i + kWord <= cells.size() && std::memcmp(&cells[i], &cells[i - kWord], kWord) == 0)
      continue;
    for (size_t j = i; j < std::min(i + kWord, cells.size()); ++j) occurs[cells[j]] = true;
  }
  py::dict labels;
  for (size_t id = 0; id < occurs.size(); ++id) {
    if (occurs[id])
      labels[py::int_(id)] = found.labels && id < found.labels->size() ? (*found.labels)[id] : "";
  }
  return labels;
}

py::object to_python(const Attribute& attribute) {
  const auto& vector = attribute.embedding;
  return result_type("Attribute")(
      attribute.label, attribute.confidence, attribute.label_id,
      vector.empty() ? py::none() : copied(vector.data(), {std::ssize(vector)}, DataType::f32),
      attribute.settled.empty() ? py::none() : py::cast(attribute.settled), attribute.value);
}

}  // namespace

void translate_errors() {
  static const py::handle error = py::object(imported("clnn.errors").attr("Error")).release();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& cause) {
      // It may quote a path or a name that is not UTF-8.
      const std::string_view text = cause.what();
      const auto message = py::reinterpret_steal<py::object>(
          PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
      PyErr_SetObject(error.ptr(), message.ptr());
    }
  });
}

py::object result_type(const char* name) {
  static const py::handle module = imported("clnn.results");
  return module.attr(name);
}

py::object to_array(const HostTensor& tensor, DataType type) {
  if (type == DataType::f32 && tensor.numeric() == Numeric::real)
    return copied(tensor.reals().data(), tensor.shape(), type);
  return copied(tensor.to_bytes(type).data(), tensor.shape(), type);
}

HostTensor to_tensor(py::handle array) {
  const py::object given = numpy().attr("asarray")(array);
  const auto kind = given.attr("dtype").attr("kind").cast<std::string>();
  if (kind.find_first_of("biuf") == std::string::npos) throw Error("An array must hold numbers");
  const DataType type = kind == "f" ? DataType::f32 : DataType::i64;
  const py::buffer_info bytes =
      py::buffer(numpy().attr("asarray")(given, dtype_of(type), "C")).request();
  return HostTensor::from_bytes(
      Shape(bytes.shape.begin(), bytes.shape.end()), type,
      {static_cast<const std::byte*>(bytes.ptr), static_cast<size_t>(bytes.size * bytes.itemsize)});
}

py::object to_python(const Box& box) {
  return result_type("Box")(box.left, box.top, box.width(), box.height());
}

py::object to_python(const Mask& mask) {
  return result_type("Mask")(
      to_python(mask.area),
      copied(mask.cells->data(), {mask.size.height, mask.size.width}, DataType::u8));
}

void set_findings(py::handle to, const Findings& findings) {
  for (const Attribute& each : findings.attributes)
    to.attr("attributes")[py::str(each.name)] = to_python(each);
  for (const Segmentation& each : findings.segmentations) {
    to.attr("segmentations")
        .attr("append")(result_type("Segmentation")(each.model, to_python(each.classes),
                                                    labels_that_occur(each)));
  }
  for (const auto& [model, kind, grid] : findings.maps) {
    to.attr("maps").attr("append")(result_type("Map")(
        model, name_of(kind), to_python(grid.area),
        copied(grid.cells->data(), {grid.size.height, grid.size.width}, DataType::f32)));
  }
  for (const RawTensor& each : findings.tensors) {
    const py::dict tensors = to.attr("tensors");
    std::string name = each.name;
    while (tensors.contains(name)) name = each.model + '/' += name;
    tensors[py::str(name)] = to_array(
        *each.value, each.value->numeric() == Numeric::real ? DataType::f32 : DataType::i64);
  }
}

void set_shape(py::handle to, const std::optional<RotatedBox>& rotated,
               const std::vector<Keypoint>& keypoints, const Skeleton* skeleton,
               const std::optional<Mask>& mask) {
  if (rotated) {
    to.attr("rotated_box") = result_type("RotatedBox")(
        rotated->centre.x, rotated->centre.y, rotated->width, rotated->height, rotated->angle);
  }
  for (size_t i = 0; i < keypoints.size(); ++i) {
    const py::object name =
        skeleton && i < skeleton->names.size() ? py::cast(skeleton->names[i]) : py::none();
    to.attr("keypoints")
        .attr("append")(result_type("Keypoint")(name, keypoints[i].at.x, keypoints[i].at.y,
                                                keypoints[i].confidence));
  }
  if (mask) to.attr("mask") = to_python(*mask);
}

}  // namespace clnn::python
