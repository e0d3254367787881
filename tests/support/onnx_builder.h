#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "engine/onnx/model.h"

namespace clnn::test {

// Makes small ONNX models. Each method that adds a value returns its name.
class OnnxBuilder {
 public:
  explicit OnnxBuilder(int opset = 13) { model_.opset = opset; }

  std::string input(const std::string& name, const Shape& shape, DataType type = DataType::f32);
  std::string constant(HostTensor tensor);
  std::string reals(const Shape& shape, std::vector<float> values);
  std::string integers(const Shape& values);
  std::string node(const std::string& type, const std::vector<std::string>& inputs,
                   const std::map<std::string, OnnxAttribute>& attributes = {});
  void output(const std::string& value, DataType type = DataType::f32);

  OnnxModel& model() { return model_; }
  void save(const std::filesystem::path& path) const;

 private:
  OnnxModel model_;
};

}  // namespace clnn::test
