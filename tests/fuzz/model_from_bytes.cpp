#include "tests/fuzz/model_from_bytes.h"

#include <cmath>
#include <limits>

#include "engine/onnx/model.h"

namespace clnn::test {
namespace {

using Limits = std::numeric_limits<int64_t>;

constexpr size_t kMostNodes = 12;
constexpr int64_t kMostWeights = 4096;

constexpr int64_t kIntegers[] = {1,
                                 0,
                                 2,
                                 -1,
                                 3,
                                 4,
                                 1,
                                 8,
                                 -2,
                                 5,
                                 6,
                                 7,
                                 16,
                                 1000,
                                 65536,
                                 (1 << 20) - 1,
                                 kMaxElements,
                                 -kMaxElements,
                                 Limits::max(),
                                 Limits::min()};
constexpr int64_t kExtents[] = {1, 2, 3, 4, 8, 1, 8, 6, 16, 12, 0, 5, 1 << 15, kMaxElements};
constexpr float kReals[] = {1, 2, 0, 0.5F, -1, 3, 1e-5F, 1e-30F, 1e6F, 3e38F, INFINITY, NAN};
constexpr DataType kTypes[] = {DataType::f32, DataType::i64, DataType::f32,    DataType::f16,
                               DataType::u8,  DataType::i8,  DataType::boolean};

constexpr const char* kIntegerNames[] = {"align_corners",
                                         "allowzero",
                                         "antialias",
                                         "axis",
                                         "batch_dims",
                                         "blocksize",
                                         "ceil_mode",
                                         "center_point_box",
                                         "count_include_pad",
                                         "end",
                                         "exclude_outside",
                                         "exclusive",
                                         "fmod",
                                         "group",
                                         "k",
                                         "keepdims",
                                         "largest",
                                         "layout",
                                         "linear_before_reset",
                                         "noop_with_empty_axes",
                                         "num_groups",
                                         "opset",
                                         "output_dtype",
                                         "reverse",
                                         "select_last_index",
                                         "size",
                                         "start",
                                         "to",
                                         "transA",
                                         "transB",
                                         "value_int"};
constexpr const char* kListNames[] = {
    "axes", "dilations", "ends",   "kernel_shape", "output_padding", "output_shape", "pads",
    "perm", "split",     "starts", "steps",        "strides",        "value_ints"};
constexpr const char* kRealNames[] = {"alpha", "beta", "cubic_coeff_a", "epsilon",
                                      "max",   "min",  "value",         "value_float"};
constexpr std::pair<const char*, const char*> kTexts[] = {
    {"auto_pad", "SAME_UPPER"},
    {"auto_pad", "SAME_LOWER"},
    {"coordinate_transformation_mode", "align_corners"},
    {"coordinate_transformation_mode", "tf_crop_and_resize"},
    {"direction", "reverse"},
    {"keep_aspect_ratio_policy", "not_larger"},
    {"mode", "cubic"},
    {"mode", "edge"},
    {"mode", "linear"},
    {"mode", "nearest"},
    {"mode", "reflect"},
    {"padding_mode", "reflection"}};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  OnnxModel read() && {
    model_.opset = 7 + static_cast<int64_t>(below(16));
    add_input();
    do {
      add_node();
    } while (!bytes_.empty() && model_.nodes.size() < kMostNodes);
    model_.outputs.push_back({values_.back(), pick(kTypes)});
    return std::move(model_);
  }

 private:
  size_t below(size_t count) {
    if (bytes_.empty()) return 0;
    const auto byte = static_cast<uint8_t>(bytes_.front());
    bytes_.remove_prefix(1);
    return byte % count;
  }

  // Half of the picks are among the first four, so that shapes often fit each other.
  template <typename Item, size_t count>
  Item usual(const Item (&items)[count]) {
    const size_t number = below(2 * count);
    return items[number < count ? number : number % 4];
  }

  template <typename Items>
  std::ranges::range_value_t<Items> pick(const Items& items) {
    return items[below(std::size(items))];
  }

  template <size_t count>
  Shape list(const int64_t (&items)[count], size_t longest) {
    Shape values(below(longest + 1));
    for (int64_t& value : values) value = usual(items);
    return values;
  }

  std::string new_name() { return std::string(kNameMark) + std::to_string(names_++); }

  std::string add_input() {
    model_.inputs.push_back({new_name(), pick(kTypes), list(kExtents, 5)});
    return values_.emplace_back(model_.inputs.back().name);
  }

  std::string add_constant(HostTensor values, DataType type) {
    std::string name = new_name();
    model_.initializers[name] = {std::make_shared<HostTensor>(std::move(values)), type};
    return name;
  }

  std::string add_weights() {
    const DataType type = pick(kTypes);
    Shape shape = list(kExtents, 4);
    int64_t room = kMostWeights;
    for (int64_t& extent : shape) {
      if (extent > room) extent = 1;
      room /= std::max<int64_t>(extent, 1);
    }
    HostTensor values(shape, numeric_of(type));
    for (int64_t i = 0; i < values.size(); ++i) values.set(i, i < 4 ? usual(kReals) : 1);
    return add_constant(std::move(values), type);
  }

  std::string operand() {
    switch (below(8)) {
      case 0:
      case 1: return values_.back();
      case 2: return pick(values_);
      case 3: return add_input();
      case 4: {
        const Shape values = list(kIntegers, 8);
        return add_constant(HostTensor::of_integers({std::ssize(values)}, values), DataType::i64);
      }
      case 5: return "";
      default: return add_weights();
    }
  }

  std::pair<std::string, OnnxAttribute> attribute() {
    switch (below(4)) {
      case 0: return {pick(kIntegerNames), usual(kIntegers)};
      case 1: return {pick(kListNames), list(kIntegers, 5)};
      case 2: return {pick(kRealNames), usual(kReals)};
      default: {
        const auto [name, text] = pick(kTexts);
        return {name, std::string(text)};
      }
    }
  }

  void add_node() {
    static const std::vector<std::string> operators = supported_operators();
    OnnxNode node{new_name(), pick(operators)};
    for (size_t left = 1 + below(6); left > 0; --left) node.inputs.push_back(operand());
    for (size_t left = below(5); left > 0; --left) node.attributes.insert(attribute());
    for (size_t left = 1 + below(8) / 6; left > 0; --left)
      node.outputs.push_back(values_.emplace_back(new_name()));
    model_.nodes.push_back(std::move(node));
  }

  std::string_view bytes_;
  OnnxModel model_;
  std::vector<std::string> values_;
  int names_ = 0;
};

}  // namespace

OnnxModel model_from_bytes(std::string_view bytes) { return Reader(bytes).read(); }

}  // namespace clnn::test
