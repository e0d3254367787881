#include "engine/models/prompts/towers.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "engine/base/error.h"
#include "engine/onnx/pruning.h"
#include "engine/stream/prompt_input.h"

namespace clnn {
namespace {

// Where the file leaves their number open. Their product costs little beside the image tower.
constexpr int64_t kMostPrompts = 128;
constexpr int64_t kClipEmbedding = 512;
constexpr int kUsualSides[] = {224, 768, 960, 256, 336, 384, 512, 840, 1008};

// Bits for the inputs whose values, and not just their shapes, a value depends on.
enum Tower { kNeither = 0, kImage = 1, kText = 2, kBoth = 3 };

bool is_picture(const OnnxPort& port) { return port.shape.size() == 4; }
bool measures(const OnnxNode& node) { return node.type == "Shape" || node.type == "Size"; }

bool mentions(const std::string& name, std::initializer_list<const char*> words) {
  return std::ranges::any_of(words, [&](const char* word) { return name.find(word) != name.npos; });
}

const OnnxPort* embeddings_input(const OnnxModel& model) {
  const auto found = std::ranges::find_if(model.inputs, [](const OnnxPort& port) {
    return numeric_of(port.type) == Numeric::real && port.shape.size() / 2 == 1 &&
           mentions(port.name, {"text", "txt", "query_emb", "prompt"});
  });
  return found == model.inputs.end() ? nullptr : &*found;
}

void add_constant(OnnxModel& model, const std::string& name, HostTensor values) {
  const DataType type = values.numeric() == Numeric::real ? DataType::f32 : DataType::i64;
  model.initializers[name] = {std::make_shared<const HostTensor>(std::move(values)), type};
}

HostTensor filled(const Shape& shape, Numeric numeric, double value) {
  HostTensor tensor(shape, numeric);
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, value);
  return tensor;
}

// The value `name`, of this shape, then comes from the new input.
void feed_prompts(OnnxModel& model, const std::string& name, Shape shape, bool is_transposed) {
  const int64_t count = shape[shape.size() - (is_transposed ? 1 : 2)];
  model.inputs.push_back({kPromptsInput, DataType::f32, {1, count, element_count(shape) / count}});
  const std::string turned = name + ":turned";
  const Shape order = is_transposed ? Shape{0, 2, 1} : Shape{0, 1, 2};
  add_constant(model, name + ":shape", HostTensor::of_integers({std::ssize(shape)}, shape));
  model.nodes.insert(model.nodes.begin(),
                     {{"prompts", "Transpose", {kPromptsInput}, {turned}, {{"perm", order}}},
                      {"prompts", "Reshape", {turned, name + ":shape"}, {name}}});
}

class Cut {
 public:
  Cut(OnnxModel model, std::optional<Size> picture) : model_(std::move(model)) {
    trace();
    find_operands();
    try_sizes(picture);
  }

  OnnxModel text() const {
    OnnxModel part = without_shapes_of(kImage);
    std::erase_if(part.inputs, is_picture);
    part.outputs = {{text_}};
    if (!joins_.empty()) part.metadata[kIsOperand] = "true";
    if (text_is_transposed()) {
      Shape order;
      while (order.size() < shape_of(text_).size()) order.push_back(std::ssize(order));
      std::swap(order[order.size() - 2], order.back());
      part.outputs = {{text_ + ":rows"}};
      part.nodes.push_back({"rows", "Transpose", {text_}, {text_ + ":rows"}, {{"perm", order}}});
    }
    drop_unused_nodes(part);
    return part;
  }

  OnnxModel image() const {
    OnnxModel part = without_shapes_of(kText);
    // What is left of the tokens is a detector's mask of the prompts in use, and all are.
    for (const OnnxPort& port : part.inputs) {
      if (!is_picture(port))
        add_constant(part, port.name, filled(shape_of(port.name), Numeric::integer, 1));
    }
    std::erase_if(part.inputs, std::not_fn(is_picture));
    part.inputs.at(0).shape = shape_of(part.inputs[0].name);
    if (element_count(shape_of(image_)) == element_count(shape_of(text_)) / prompt_count_) {
      part.outputs = {{image_}};
      if (!joins_.empty()) calibrate(part);
    } else {
      require(joins_.size() == 1,
              "its words and its picture meet in {} places; export its text tower as a file of its "
              "own, and set text-model",
              joins_.size());
      std::erase_if(part.outputs, [&](const OnnxPort& port) {
        return (tower_of(port.name) & kImage) == 0 ||
               mentions(port.name, {"embed", "hidden", "pooler"});
      });
      std::erase_if(part.nodes, [&](const OnnxNode& node) {
        return std::ranges::count(node.outputs, text_) > 0;
      });
      feed_prompts(part, text_, shape_of(text_), text_is_transposed());
    }
    drop_unused_nodes(part);
    return part;
  }

 private:
  int tower_of(const std::string& value) const {
    const auto found = towers_.find(value);
    return found == towers_.end() ? kNeither : found->second;
  }

  NodeId node_of(const std::string& value) const {
    const std::optional<NodeId> found = trial_.find_value(value);
    require(found.has_value(), "no node produces \"{}\"", value);
    return *found;
  }
  const Shape& shape_of(const std::string& value) const { return trial_[node_of(value)].shape; }

  void trace() {
    for (const OnnxPort& port : model_.inputs)
      towers_[port.name] = is_picture(port) ? kImage : kText;
    for (const OnnxNode& node : model_.nodes) {
      int towers = kNeither;
      for (const std::string& input : node.inputs)
        towers |= measures(node) ? kNeither : tower_of(input);
      for (const std::string& output : node.outputs)
        towers_[output] = output.empty() ? kNeither : towers;
      const bool multiplies = node.type == "MatMul" || node.type == "Einsum" || node.type == "Gemm";
      if (multiplies && node.inputs.size() >= 2 && !node.outputs.empty() && towers == kBoth &&
          (tower_of(node.inputs[0]) == kText) != (tower_of(node.inputs[1]) == kText)) {
        joins_.push_back(node);
      }
    }
  }

  // Where the file leaves the product to its user, they are its outputs.
  void find_operands() {
    std::vector<std::string> values;
    for (const OnnxPort& port : model_.outputs) {
      if (mentions(port.name, {"embed", "feat"})) values.push_back(port.name);
    }
    for (const std::string& value : joins_.empty() ? values : joins_[0].inputs) {
      if (tower_of(value) == kImage) image_ = value;
      if (tower_of(value) == kText) text_ = value;
    }
    require(!image_.empty() && !text_.empty(),
            "it takes tokens, but does not compare an embedding of them with one of the picture");
  }

  bool text_is_transposed() const {
    return !joins_.empty() && joins_[0].type == "MatMul" && joins_[0].inputs[1] == text_;
  }

  // Shapes pass between the towers, and only an import tells their values.
  void try_sizes(std::optional<Size> stated) {
    const Shape& tokens = token_input(model_)->shape;
    prompt_count_ = tokens[0] > 0 ? tokens[0] : kMostPrompts;
    const Shape token_shape{prompt_count_, tokens[1] > 0 ? tokens[1] : 2};
    std::vector<Size> sizes;
    for (const int side : kUsualSides) sizes.push_back({side, side});
    if (stated) sizes = {*stated};
    std::exception_ptr first_failure;
    for (const Size size : sizes) {
      InputBindings bindings;
      for (const OnnxPort& port : model_.inputs) {
        const auto side = [&](size_t axis, int open) {
          return port.shape[axis] > 0 ? port.shape[axis] : open;
        };
        bindings[port.name] = is_picture(port)
                                  ? Shape{1, side(1, 3), side(2, size.height), side(3, size.width)}
                                  : token_shape;
      }
      try {
        trial_ = import_onnx(model_, bindings);
        require(shape_of(text_).size() >= 2, "its text tower gives no row for each prompt");
        return;
      } catch (const Error&) {
        if (!first_failure) first_failure = std::current_exception();
      }
    }
    std::rethrow_exception(first_failure);
  }

  // The shapes of that tower's values become constants, so that the other does not need it.
  OnnxModel without_shapes_of(int tower) const {
    OnnxModel part = model_;
    for (const OnnxNode& node : model_.nodes) {
      if (!measures(node) || node.inputs.empty() || node.outputs.empty()) continue;
      const auto value = trial_.constant(node_of(node.outputs[0]));
      if (value && (tower == kBoth || tower_of(node.inputs[0]) == tower))
        part.initializers[node.outputs[0]] = {value, DataType::i64};
    }
    std::erase_if(part.nodes, [&](const OnnxNode& node) {
      return measures(node) && !node.outputs.empty() && part.initializers.contains(node.outputs[0]);
    });
    return part;
  }

  double logit_for(double product) const {
    OnnxModel rest = without_shapes_of(kBoth);
    const std::string& joined = joins_[0].outputs[0];
    std::erase_if(rest.nodes,
                  [&](const OnnxNode& node) { return node.outputs == joins_[0].outputs; });
    add_constant(rest, joined, filled(shape_of(joined), Numeric::real, product));
    rest.inputs.clear();
    std::erase_if(rest.outputs, [&](const OnnxPort& port) { return tower_of(port.name) != kBoth; });
    require(!rest.outputs.empty(), "none of its outputs compares the words with the picture");
    rest.outputs.resize(1);
    drop_unused_nodes(rest);
    const Topology folded = import_onnx(rest);
    return folded.constant(folded.outputs()[0].node)->at(0);
  }

  void calibrate(OnnxModel& part) const {
    const double bias = logit_for(0);
    const double scale = logit_for(1) - bias;
    require(scale > 0 && std::abs(logit_for(2) - bias - 2 * scale) < 1e-3 * scale,
            "its first result is no logit; export it without a last softmax or sigmoid");
    part.metadata[kLogitScale] = fmt::format("{}", scale);
    part.metadata[kLogitBias] = fmt::format("{}", bias);
  }

  OnnxModel model_;
  std::unordered_map<std::string, int> towers_;
  std::vector<OnnxNode> joins_;
  std::string image_;  // The operands of the first join.
  std::string text_;
  int64_t prompt_count_ = 0;
  Topology trial_;
};

}  // namespace

const OnnxPort* token_input(const OnnxModel& model) {
  const auto found = std::ranges::find_if(model.inputs, [](const OnnxPort& port) {
    return numeric_of(port.type) == Numeric::integer && port.shape.size() == 2 &&
           mentions(port.name, {"input_ids", "text", "token"});
  });
  return found == model.inputs.end() ? nullptr : &*found;
}

bool has_both_towers(const OnnxModel& model) {
  return token_input(model) != nullptr && std::ranges::count_if(model.inputs, is_picture) == 1;
}

bool takes_words(const OnnxModel& model, const InputRoles& stated) {
  const OnnxPort* port = has_both_towers(model) ? token_input(model) : embeddings_input(model);
  return port != nullptr && !stated.contains(port->name);
}

OnnxModel image_tower(OnnxModel model, std::optional<Size> picture) {
  if (has_both_towers(model)) return Cut(std::move(model), picture).image();
  OnnxPort port = *embeddings_input(model);
  std::erase_if(model.inputs, [&](const OnnxPort& each) { return each.name == port.name; });
  const Shape usual{1, kMostPrompts, kClipEmbedding};
  for (size_t axis = 0; axis < port.shape.size(); ++axis) {
    if (port.shape[axis] <= 0) port.shape[axis] = usual[axis + usual.size() - port.shape.size()];
  }
  feed_prompts(model, port.name, port.shape, false);
  return model;
}

OnnxModel text_tower(OnnxModel model, std::optional<Size> picture) {
  return Cut(std::move(model), picture).text();
}

}  // namespace clnn
