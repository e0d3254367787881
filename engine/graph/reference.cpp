#include "engine/graph/reference.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/parallel.h"

namespace clnn {
namespace {

// Whole lines at a time, as it dequantises and scales all the weights of a model.
HostTensor apply(const Expression& expression, std::span<const HostTensor* const> operands,
                 const TensorType& type) {
  constexpr int64_t kRun = 512;
  HostTensor result(type.shape, type.numeric);
  std::vector<Shape> strides;
  for (const HostTensor* each : operands) {
    strides.push_back(
        broadcast_strides(each->shape(), row_major_strides(each->shape()), type.shape));
  }
  size_t outer = type.shape.size();  // The axes from this one on are a line in every operand.
  int64_t length = 1;
  Shape steps(operands.size());
  for (; outer > 0; length *= type.shape[--outer]) {
    bool continues = true;
    for (size_t i = 0; i < steps.size(); ++i) {
      if (length == 1) steps[i] = strides[i][outer - 1];
      continues &= type.shape[outer - 1] == 1 || strides[i][outer - 1] == steps[i] * length;
    }
    if (!continues) break;
  }
  Shape lines = type.shape;
  std::fill(lines.begin() + static_cast<ptrdiff_t>(outer), lines.end(), 1);

  std::vector<double> values;
  std::vector<double> scratch;
  int64_t next = 0;
  for_each_index(lines, [&](const Shape& index) {
    for (int64_t first = 0; first < length; first += kRun) {
      const int64_t count = std::min(kRun, length - first);
      values.resize(operands.size() * count);
      for (size_t i = 0; i < operands.size(); ++i) {
        const int64_t start = dot(index, strides[i]) + first * steps[i];
        for (int64_t k = 0; k < count; ++k)
          values[i * count + k] = operands[i]->at(start + k * steps[i]);
      }
      for (const double value : evaluate_many(expression, values, count, scratch))
        result.set(next++, value);
    }
  });
  return result;
}

// Every dense layer's weights pass through this. Both matrices are touched only in long runs.
HostTensor transposed_matrix(const HostTensor& matrix) {
  constexpr int64_t kSide = 64;
  constexpr int64_t kValuesForAThread = 1 << 18;
  const int64_t rows = matrix.shape()[0];
  const int64_t columns = matrix.shape()[1];
  const std::vector<float>& from = matrix.reals();
  std::vector<float> to(from.size());
  const size_t threads = std::min<size_t>(from.size() / kValuesForAThread, host_threads() / 2);
  for_each_in_parallel(ceil_div(rows, kSide), threads, [&](size_t band) {
    const int64_t top = static_cast<int64_t>(band) * kSide;
    const int64_t height = std::min(kSide, rows - top);
    float tile[kSide][kSide + 1];  // The odd length spreads a column over the cache's sets.
    for (int64_t left = 0; left < columns; left += kSide) {
      const int64_t width = std::min(kSide, columns - left);
      for (int64_t y = 0; y < height; ++y)
        std::copy_n(&from[(top + y) * columns + left], width, tile[y]);
      for (int64_t x = 0; x < width; ++x) {
        float* const run = &to[(left + x) * rows + top];
        for (int64_t y = 0; y < height; ++y) run[y] = tile[y][x];
      }
    }
  });
  return HostTensor::of_reals({columns, rows}, std::move(to));
}

HostTensor joined_rows(std::span<const HostTensor* const> parts, const Shape& shape) {
  std::vector<float> all;
  all.reserve(element_count(shape));
  for (const HostTensor* part : parts)
    all.insert(all.end(), part->reals().begin(), part->reals().end());
  return HostTensor::of_reals(shape, std::move(all));
}

// Calls `visit` with each tap's number and its position, which may lie in the padding.
template <typename Visit>
void for_each_tap(const op::Window& window, int64_t output, Visit visit) {
  for (int64_t tap = 0; tap < window.size; ++tap) {
    visit(tap, output * window.stride - window.pad_before + tap * window.dilation);
  }
}

// The positions of the values, from the largest down.
std::vector<double> best_first(const std::vector<double>& values) {
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return values[a] > values[b]; });
  return {order.begin(), order.end()};
}

bool overlaps(const float* a, const float* b, float iou_threshold) {
  const auto area = [](const float* box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  const auto side = [&](int axis) {
    return std::max(std::min(a[axis + 2], b[axis + 2]) - std::max(a[axis], b[axis]), 0.0F);
  };
  const float common = side(0) * side(1);
  return common > iou_threshold * (area(a) + area(b) - common);
}

class Reference {
 public:
  Reference(std::span<const HostTensor* const> inputs, const TensorType& type)
      : inputs_(inputs), type_(type), out_(type.shape, type.numeric) {}

  HostTensor take() { return std::move(out_); }

  void operator()(const op::Input& /*op*/) { fail("an input has no value of its own"); }
  void operator()(const op::Constant& op) { out_ = *op.tensor; }

  void operator()(const op::Conv& op) {
    const Shape& x = in(0).shape();
    const Shape& w = in(1).shape();
    compute([&](const Shape& at) {
      const int64_t first_channel = at[1] / (w[0] / op.groups) * w[1];
      double sum = in(2).at(at[1]);
      for_each_tap(op.y, at[2], [&](int64_t tap_y, int64_t row) {
        for_each_tap(op.x, at[3], [&](int64_t tap_x, int64_t column) {
          if (row < 0 || row >= x[2] || column < 0 || column >= x[3]) return;
          for (int64_t c = 0; c < w[1]; ++c) {
            sum += in(0).at(((at[0] * x[1] + first_channel + c) * x[2] + row) * x[3] + column) *
                   in(1).at(((at[1] * w[1] + c) * w[2] + tap_y) * w[3] + tap_x);
          }
        });
      });
      return sum;
    });
    finish(op.epilogue);
  }

  void operator()(const op::SeparableConv& op) {
    const std::array first{&in(0), op.filter.get(), op.filter_bias.get()};
    const HostTensor filtered =
        evaluate(op.depthwise, first, {with_extent(type_.shape, 1, op.depthwise.groups)});
    std::vector second(inputs_.begin(), inputs_.end());
    second[0] = &filtered;
    out_ = evaluate(op::Conv{.epilogue = op.epilogue}, second, type_);
  }

  void operator()(const op::Dense& op) {
    const int64_t columns = in(1).shape()[0];
    const int64_t depth = in(1).shape()[1];
    if (op.norm_epsilon) {
      const HostTensor ones = HostTensor::of_reals({depth}, std::vector<float>(depth, 1));
      const HostTensor zeros({depth});
      const HostTensor normalized =
          evaluate(op::LayerNorm{type_.shape.size() - 1, *op.norm_epsilon},
                   std::array{&in(0), &ones, &zeros}, {in(0).shape()});
      std::vector inputs(inputs_.begin(), inputs_.end());
      inputs[0] = &normalized;
      out_ = evaluate(op::Dense{op.epilogue}, inputs, type_);
      return;
    }
    for (int64_t i = 0; i < out_.size(); ++i) {
      double sum = in(2).at(i % columns);
      for (int64_t k = 0; k < depth; ++k) {
        sum += in(0).at(i / columns * depth + k) * in(1).at(i % columns * depth + k);
      }
      out_.set(i, sum);
    }
    finish(op.epilogue);
  }

  void operator()(const op::MatMul& /*op*/) {
    const int64_t depth = in(0).shape().back();
    const int64_t columns = type_.shape.back();
    const int64_t rows = type_.shape[type_.shape.size() - 2];
    for (int64_t i = 0; i < out_.size(); ++i) {
      const int64_t row = i / columns;
      double sum = 0;
      for (int64_t k = 0; k < depth; ++k) {
        sum +=
            in(0).at(row * depth + k) * in(1).at((row / rows * depth + k) * columns + i % columns);
      }
      out_.set(i, sum);
    }
  }

  void operator()(const op::Attention& op) {
    const size_t last = type_.shape.size() - 1;
    const int64_t queries = type_.shape[last - 2];
    const int64_t heads = type_.shape[last - 1];
    const int64_t columns = type_.shape[last];
    const int64_t depth = in(0).shape()[last];
    const int64_t keys = in(1).shape()[last - 2];
    const HostTensor no_bias(Shape{});
    const std::array bias{inputs_.size() > op::Attention::kBiasInput ? inputs_.back() : &no_bias};
    const HostTensor biases =
        apply(Expression::identity(), bias, {with_extent(type_.shape, last, keys)});
    std::vector<double> scores(keys);
    for (int64_t line = 0; line * columns < out_.size(); ++line) {
      const auto line_of = [&](int64_t token) {
        return (op.token_rows.empty() ? token : op.token_rows[token]) * heads + line % heads;
      };
      const auto key_line = [&](int64_t key) {
        return line_of(line / heads / queries * keys + key);
      };
      const int64_t query_line = line_of(line / heads);
      for (int64_t key = 0; key < keys; ++key) {
        double sum = 0;
        for (int64_t k = 0; k < depth; ++k)
          sum += in(0).at(query_line * depth + k) * in(1).at(key_line(key) * depth + k);
        scores[key] = op.scale * sum + biases.at(line * keys + key);
      }
      softmax(scores);
      for (int64_t column = 0; column < columns; ++column) {
        double sum = 0;
        for (int64_t key = 0; key < keys; ++key)
          sum += scores[key] * in(2).at(key_line(key) * columns + column);
        out_.set(query_line * columns + column, sum);
      }
    }
  }

  void operator()(const op::Squeeze& op) {
    const int64_t channels = in(0).shape()[1];
    const int64_t pixels = in(0).size() / channels;
    const int64_t band = ceil_div(pixels, op.bands);
    compute([&](const Shape& at) {
      double sum = 0;
      const int64_t first = at[2] * op.slice_channels;
      for (int64_t c = first; c < std::min(first + op.slice_channels, channels); ++c) {
        for (int64_t pixel = at[3] * band; pixel < std::min((at[3] + 1) * band, pixels); ++pixel)
          sum += in(0).at(c * pixels + pixel) * in(1).at(at[1] * channels + c);
      }
      return sum / static_cast<double>(pixels);
    });
  }

  void operator()(const op::Excite& op) {
    HostTensor hidden = in(2);
    const int64_t parts = in(1).size() / hidden.size();
    for (int64_t i = 0; i < in(1).size(); ++i)
      hidden.set(i / parts, hidden.at(i / parts) + in(1).at(i));
    hidden = apply(op.activation, std::array{&std::as_const(hidden)}, {hidden.shape()});
    const HostTensor gates = evaluate(
        op::Dense{op.gate}, std::array{&std::as_const(hidden), &in(3), &in(4)}, {in(4).shape()});
    const int64_t pixels = out_.size() / gates.size();
    for (int64_t i = 0; i < out_.size(); ++i) out_.set(i, in(0).at(i) * gates.at(i / pixels));
  }

  void operator()(const op::Pool& op) {
    const Shape& x = in(0).shape();
    compute([&](const Shape& at) {
      double largest = -std::numeric_limits<double>::infinity();
      double sum = 0;
      int inside = 0;
      int padded = 0;
      for_each_tap(op.y, at[2], [&](int64_t /*tap*/, int64_t row) {
        for_each_tap(op.x, at[3], [&](int64_t /*tap*/, int64_t column) {
          if (row < x[2] + op.y.pad_after && column < x[3] + op.x.pad_after) ++padded;
          if (row < 0 || row >= x[2] || column < 0 || column >= x[3]) return;
          const double value = in(0).at(((at[0] * x[1] + at[1]) * x[2] + row) * x[3] + column);
          largest = std::max(largest, value);
          sum += value;
          ++inside;
        });
      });
      if (op.kind == op::Pool::Kind::max) return largest;
      return sum / (op.kind == op::Pool::Kind::mean ? inside : padded);
    });
  }

  void operator()(const op::GridSample& op) {
    const Shape& shape = in(0).shape();
    if (inputs_.size() > 2) {
      const int64_t points = in(1).shape()[2];
      const HostTensor samples =
          evaluate(op, inputs_.first(2), {with_extent(type_.shape, 3, points)});
      return compute([&](const Shape& at) {
        const int64_t row = (at[0] * shape[1] + at[1]) * type_.shape[2] + at[2];
        double sum = 0;
        for (int64_t i = 0; i < points; ++i)
          sum += samples.at(row * points + i) *
                 in(2).at((at[0] * type_.shape[2] + at[2]) * points + i);
        return sum;
      });
    }
    compute([&](const Shape& at) {
      const int64_t place = 2 * ((at[0] * type_.shape[2] + at[2]) * type_.shape[3] + at[3]);
      const double x = in(1).at(place);
      const double y = in(1).at(place + 1);
      double sum = 0;
      for (const double row : {std::floor(y), std::floor(y) + 1}) {
        for (const double column : {std::floor(x), std::floor(x) + 1}) {
          const double weight = (1 - std::abs(row - y)) * (1 - std::abs(column - x));
          if (weight > 0 && row >= 0 && row < static_cast<double>(shape[2]) && column >= 0 &&
              column < static_cast<double>(shape[3])) {
            const int64_t line = (at[0] * shape[1] + at[1]) * shape[2] + static_cast<int64_t>(row);
            sum += weight * in(0).at(line * shape[3] + static_cast<int64_t>(column));
          }
        }
      }
      return sum;
    });
  }

  void operator()(const op::Resample& /*op*/) {
    const Shape& x = in(0).shape();
    const int64_t taps_y = in(1).shape()[1];
    const int64_t taps_x = in(3).shape()[1];
    compute([&](const Shape& at) {
      double sum = 0;
      for (int64_t i = at[2] * taps_y; i < (at[2] + 1) * taps_y; ++i) {
        for (int64_t k = at[3] * taps_x; k < (at[3] + 1) * taps_x; ++k) {
          const int64_t row = (at[0] * x[1] + at[1]) * x[2] + in(1).integers()[i];
          sum += in(2).at(i) * in(4).at(k) * in(0).at(row * x[3] + in(3).integers()[k]);
        }
      }
      return sum;
    });
  }

  void operator()(const op::Elementwise& op) { out_ = apply(op.expression, inputs_, type_); }

  void operator()(const op::Reduce& op) {
    using Kind = op::Reduce::Kind;
    map_lines(op.axis, [&](std::vector<double>& x) {
      const auto extreme = op.kind == Kind::max || op.kind == Kind::arg_max
                               ? std::max_element(x.begin(), x.end())
                               : std::min_element(x.begin(), x.end());
      switch (op.kind) {
        case Kind::sum: x[0] = sum_of(x); break;
        case Kind::mean: x[0] = sum_of(x) / static_cast<double>(x.size()); break;
        case Kind::product:
          x[0] = std::accumulate(x.begin(), x.end(), 1.0, std::multiplies());
          break;
        case Kind::max:
        case Kind::min: x[0] = *extreme; break;
        case Kind::arg_max:
        case Kind::arg_min: x[0] = static_cast<double>(extreme - x.begin()); break;
      }
    });
  }

  void operator()(const op::Softmax& op) { map_lines(op.axis, softmax); }

  void operator()(const op::Expectation& op) {
    map_lines(op.axis, [&](std::vector<double>& x) {
      softmax(x);
      x[0] = std::inner_product(x.begin(), x.end(), in(1).reals().begin(), 0.0);
    });
  }

  void operator()(const op::LayerNorm& op) {
    map_lines(op.axis, [&](std::vector<double>& x) {
      const auto count = static_cast<double>(x.size());
      const double mean = sum_of(x) / count;
      for (double& each : x) each -= mean;
      const double variance = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / count;
      for (int64_t i = 0; i < std::ssize(x); ++i) {
        x[i] = x[i] / std::sqrt(variance + op.epsilon) * in(1).at(i) + in(2).at(i);
      }
    });
  }

  void operator()(const op::TopIndices& op) {
    map_lines(op.axis, [](std::vector<double>& x) { x = best_first(x); });
  }

  void operator()(const op::Suppress& op) {
    const float* corners = in(1).reals().data();
    map_lines(2, [&](std::vector<double>& scores) {
      const auto overlap = [&](double a, double b) {
        return overlaps(corners + 4 * static_cast<size_t>(a), corners + 4 * static_cast<size_t>(b),
                        op.iou_threshold);
      };
      std::vector<double> kept;
      for (const double box : best_first(scores)) {
        if (std::ssize(kept) == op.limit ||
            !(scores[static_cast<size_t>(box)] > op.score_threshold))
          break;
        if (std::none_of(kept.begin(), kept.end(), std::bind_front(overlap, box)))
          kept.push_back(box);
      }
      corners += 4 * scores.size();
      kept.resize(scores.size(), -1);
      scores = kept;
    });
  }

  void operator()(const op::Gather& op) {
    const Shape strides = row_major_strides(in(0).shape());
    const int64_t extent = in(0).shape()[op.axis];
    int64_t next = 0;
    for_each_index(type_.shape, [&](const Shape& at) {
      const int64_t index = in(1).integers()[op.shares_indices ? at[op.axis] : next];
      const int64_t source = std::clamp<int64_t>(index < 0 ? index + extent : index, 0, extent - 1);
      out_.copy(next++, in(0), dot(at, strides) + (source - at[op.axis]) * strides[op.axis]);
    });
  }

  void operator()(const op::Reshape& op) { read(row_major_strides(op.shape), 0); }

  void operator()(const op::Transpose& op) {
    const Shape source = row_major_strides(in(0).shape());
    Shape strides;
    for (const size_t axis : op.order) strides.push_back(source[axis]);
    read(strides, 0);
  }

  void operator()(const op::Slice& op) {
    Shape strides = row_major_strides(in(0).shape());
    const int64_t offset = dot(op.starts, strides);
    for (size_t axis = 0; axis < strides.size(); ++axis) strides[axis] *= op.steps[axis];
    read(strides, offset);
  }

  void operator()(const op::Expand& op) {
    read(broadcast_strides(in(0).shape(), row_major_strides(in(0).shape()), op.shape), 0);
  }

  void operator()(const op::Concat& op) {
    Shape corner(type_.shape.size(), 0);
    for (const HostTensor* part : inputs_) {
      write(*part, corner);
      corner[op.axis] += part->shape()[op.axis];
    }
  }

  void operator()(const op::Pad& op) {
    for (int64_t i = 0; i < out_.size(); ++i) out_.set(i, op.value);
    write(in(0), op.before);
  }

  void operator()(const op::BestClass& /*op*/) {
    const int64_t classes = in(0).shape()[1];
    for (int64_t row = 0; row < type_.shape[0]; ++row) {
      out_.set(2 * row, -1);
      if (in(1).at(row) < in(2).at(0)) continue;
      const auto scores = std::span(in(0).reals()).subspan(row * classes, classes);
      const auto best = std::max_element(scores.begin(), scores.end());
      const double total = std::accumulate(scores.begin(), scores.end(), in(1).at(row));
      out_.set(2 * row, std::isfinite(total) ? *best * in(1).at(row) : std::nan(""));
      out_.set(2 * row + 1, static_cast<double>(best - scores.begin()));
    }
  }

  void operator()(const op::KeepAbove& /*op*/) {
    const int64_t payload = in(1).shape()[1];
    int64_t next = type_.shape[1];
    for (int64_t row = 0; row < in(0).shape()[0]; ++row) {
      const double score = in(0).at(2 * row);
      if (!std::isfinite(score)) out_.set(1, 1);
      if (!(score >= in(2).at(0))) continue;
      out_.set(0, out_.at(0) + 1);
      out_.set(next++, static_cast<double>(row));
      out_.set(next++, score);
      out_.set(next++, in(0).at(2 * row + 1));
      for (int64_t i = 0; i < payload; ++i) out_.set(next++, in(1).at(row * payload + i));
    }
  }

  void operator()(const op::Custom& op) { fail("only the device can compute {}", op.type); }

 private:
  static double sum_of(const std::vector<double>& x) {
    return std::accumulate(x.begin(), x.end(), 0.0);
  }

  static void softmax(std::vector<double>& x) {
    const double largest = *std::max_element(x.begin(), x.end());
    for (double& each : x) each = std::exp(each - largest);
    const double sum = sum_of(x);
    for (double& each : x) each /= sum;
  }

  const HostTensor& in(size_t number) const { return *inputs_[number]; }

  template <typename Element>
  void compute(Element element) {
    int64_t next = 0;
    for_each_index(type_.shape, [&](const Shape& at) { out_.set(next++, element(at)); });
  }

  void finish(const Expression& epilogue) {
    std::vector<const HostTensor*> operands{&out_};
    operands.insert(operands.end(), inputs_.begin() + kFirstEpilogueInput, inputs_.end());
    out_ = apply(epilogue, operands, type_);
  }

  // `transform` rewrites each line along the axis; the output takes as much as it has room for.
  void map_lines(size_t axis, const std::function<void(std::vector<double>&)>& transform) {
    const Shape from = row_major_strides(in(0).shape());
    const Shape to = row_major_strides(type_.shape);
    std::vector<double> line(in(0).shape()[axis]);
    for_each_index(with_extent(type_.shape, axis, 1), [&](const Shape& at) {
      for (int64_t i = 0; i < std::ssize(line); ++i)
        line[i] = in(0).at(dot(at, from) + i * from[axis]);
      transform(line);
      for (int64_t i = 0; i < type_.shape[axis]; ++i) out_.set(dot(at, to) + i * to[axis], line[i]);
    });
  }

  void read(const Shape& strides, int64_t offset) {
    int64_t next = 0;
    for_each_offset(type_.shape, strides, offset,
                    [&](int64_t at) { out_.copy(next++, in(0), at); });
  }

  void write(const HostTensor& part, const Shape& corner) {
    const Shape strides = row_major_strides(type_.shape);
    int64_t next = 0;
    for_each_offset(part.shape(), strides, dot(corner, strides),
                    [&](int64_t at) { out_.copy(at, part, next++); });
  }

  std::span<const HostTensor* const> inputs_;
  const TensorType& type_;
  HostTensor out_;
};

}  // namespace

HostTensor evaluate(const Operator& op, std::span<const HostTensor* const> inputs,
                    const TensorType& type) {
  // Weights pass through these on every start.
  if (type.numeric == Numeric::real) {
    const auto* concat = std::get_if<op::Concat>(&op);
    if (is<op::Reshape>(op) || (concat != nullptr && concat->axis == 0))
      return joined_rows(inputs, type.shape);
    const auto* transpose = std::get_if<op::Transpose>(&op);
    if (transpose != nullptr && transpose->order == std::vector<size_t>{1, 0})
      return transposed_matrix(*inputs[0]);
  }
  Reference reference(inputs, type);
  std::visit(reference, op);
  return reference.take();
}

std::vector<HostTensor> evaluate(const Topology& topology, const std::vector<HostTensor>& inputs) {
  std::vector<std::shared_ptr<const HostTensor>> values(topology.size());
  require(inputs.size() == topology.inputs().size(), "the network has {} inputs, not {}",
          topology.inputs().size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = topology.inputs()[i];
    const Node& node = topology[port.node];
    require(inputs[i].shape() == node.shape && inputs[i].numeric() == node.numeric,
            "input \"{}\" must be {} of shape {}", port.name, name_of(port.type),
            to_string(node.shape));
    values[port.node] = std::make_shared<HostTensor>(inputs[i]);
  }
  for (NodeId id = 0; id < topology.size(); ++id) {
    if (values[id]) continue;
    const Node& node = topology[id];
    std::vector<const HostTensor*> arguments;
    for (const NodeId input : node.inputs) arguments.push_back(values[input].get());
    values[id] = std::make_shared<HostTensor>(evaluate(node.op, arguments, node));
  }
  std::vector<HostTensor> outputs;
  for (const Port& port : topology.outputs()) outputs.push_back(*values[port.node]);
  return outputs;
}

}  // namespace clnn
