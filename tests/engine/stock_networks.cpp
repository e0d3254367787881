#include "tests/engine/stock_networks.h"

#include "tests/engine/graph_maker.h"

namespace clnn::test {
namespace {

class Layers : public GraphMaker {
 public:
  Value filter(Value x, int64_t channels, op::Window window = {}, int64_t groups = 1) {
    const HostTensor zeros({channels, x.extent(1) / groups, window.size, window.size});
    return add_node(op::Conv{window, window, groups}, {x, constant(zeros), weights({channels})});
  }
  Value linear(Value x, int64_t channels) {
    return add_node(op::Dense{},
                    {x, constant(HostTensor({channels, x.shape().back()})), weights({channels})});
  }
  Value unit(Value x, int64_t channels, int64_t size = 1, int64_t stride = 1) {
    return silu(filter(x, channels, same(size, stride)));
  }
  Value separable_unit(Value x, int64_t channels, int64_t stride = 1) {
    return unit(silu(filter(x, x.extent(1), same(3, stride), x.extent(1))), channels);
  }
  Value joined_with_enlarged(Value small, Value large) {
    return concat({enlarge(small, 2, 2), large}, 1);
  }
  static Value max_pool(Value x, int64_t size, int64_t stride = 1) {
    return add_node(op::Pool{.y = same(size, stride), .x = same(size, stride)}, {x});
  }
};

}  // namespace

Topology resnet50() {
  Layers net;
  const auto rectified = [&](Value x, int64_t channels, int64_t size, int64_t stride = 1) {
    return max(net.filter(x, channels, Layers::same(size, stride)), 0);
  };
  Value x = Layers::max_pool(rectified(net.input({1, 3, 224, 224}), 64, 7, 2), 3, 2);
  int64_t width = 64;
  for (const int blocks : {3, 4, 6, 3}) {
    for (int block = 0; block < blocks; ++block) {
      const int64_t stride = width > 64 && block == 0 ? 2 : 1;
      const Value shortcut = block == 0 ? net.filter(x, 4 * width, Layers::same(1, stride)) : x;
      x = max(net.filter(rectified(rectified(x, width, 1), width, 3, stride), 4 * width) + shortcut,
              0);
    }
    width *= 2;
  }
  x = add_node(op::Reduce{op::Reduce::Kind::mean, 2}, {reshape(x, {1, 2048, 49})});
  net.output(net.linear(reshape(x, {1, 2048}), 1000));
  return std::move(net.topology);
}

Topology yolov8(int64_t width) {
  Layers net;
  const auto c2f = [&](Value x, int64_t channels, int repeats = 1, bool shortcut = false) {
    const int64_t half = channels / 2;
    const Value whole = net.unit(x, channels);
    std::vector parts{slice(whole, 1, 0, half), slice(whole, 1, half, half)};
    for (int i = 0; i < repeats; ++i) {
      const Value y = net.unit(net.unit(parts.back(), half, 3), half, 3);
      parts.push_back(shortcut ? parts.back() + y : y);
    }
    return net.unit(concat(parts, 1), channels);
  };
  std::vector levels{net.unit(net.input({1, 3, 640, 640}), width, 3, 2)};
  for (const int repeats : {1, 2, 2, 1}) {
    const int64_t channels = 2 * levels.back().extent(1);
    levels.push_back(c2f(net.unit(levels.back(), channels, 3, 2), channels, repeats, true));
  }
  std::vector pools{net.unit(levels[4], 8 * width)};
  for (int i = 0; i < 3; ++i) pools.push_back(Layers::max_pool(pools.back(), 5));
  const Value top = net.unit(concat(pools, 1), 16 * width);
  const Value middle = c2f(net.joined_with_enlarged(top, levels[3]), 8 * width);
  std::vector features{c2f(net.joined_with_enlarged(middle, levels[2]), 4 * width)};
  for (const Value skip : {middle, top}) {
    const Value smaller = net.unit(features.back(), features.back().extent(1), 3, 2);
    features.push_back(c2f(concat({smaller, skip}, 1), skip.extent(1)));
  }
  for (const Value x : features) {
    const auto branch = [&](int64_t hidden, int64_t channels) {
      return net.filter(net.unit(net.unit(x, hidden, 3), hidden, 3), channels);
    };
    net.output(concat({branch(64, 64), branch(std::max<int64_t>(4 * width, 80), 80)}, 1));
  }
  return std::move(net.topology);
}

Topology yolox_nano() {
  Layers net;
  const auto csp = [&](Value x, int64_t channels, int repeats = 1, bool shortcut = false) {
    const int64_t half = channels / 2;
    Value deep = net.unit(x, half);
    const Value shallow = net.unit(x, half);
    for (int i = 0; i < repeats; ++i) {
      const Value y = net.separable_unit(net.unit(deep, half), half);
      deep = shortcut ? y + deep : y;
    }
    return net.unit(concat({deep, shallow}, 1), channels);
  };
  const Value picture = net.input({1, 3, 416, 416});
  const auto phase = [&](int64_t y, int64_t x) {
    return slice(slice(picture, 2, y, 208, 2), 3, x, 208, 2);
  };
  std::vector levels{
      net.unit(concat({phase(0, 0), phase(1, 0), phase(0, 1), phase(1, 1)}, 1), 16, 3)};
  for (const int repeats : {1, 3, 3}) {
    const int64_t channels = 2 * levels.back().extent(1);
    levels.push_back(csp(net.separable_unit(levels.back(), channels, 2), channels, repeats, true));
  }
  std::vector pools{net.unit(net.separable_unit(levels[3], 256, 2), 128)};
  for (const int size : {5, 9, 13}) pools.push_back(Layers::max_pool(pools[0], size));
  const Value top = net.unit(csp(net.unit(concat(pools, 1), 256), 256), 128);
  const Value middle = net.unit(csp(net.joined_with_enlarged(top, levels[3]), 128), 64);
  std::vector features{csp(net.joined_with_enlarged(middle, levels[2]), 64)};
  for (const Value skip : {middle, top}) {
    const Value smaller = net.separable_unit(features.back(), skip.extent(1), 2);
    features.push_back(csp(concat({smaller, skip}, 1), 2 * skip.extent(1)));
  }
  std::vector<Value> rows;
  for (const Value feature : features) {
    const Value stem = net.unit(feature, 64);
    const Value classes = net.separable_unit(net.separable_unit(stem, 64), 64);
    const Value boxes = net.separable_unit(net.separable_unit(stem, 64), 64);
    const Value all = concat(
        {net.filter(boxes, 4), sigmoid(net.filter(boxes, 1)), sigmoid(net.filter(classes, 80))}, 1);
    rows.push_back(reshape(all, {1, 85, all.extent(2) * all.extent(3)}));
  }
  net.output(transpose(concat(rows, 2), {0, 2, 1}));
  return std::move(net.topology);
}

Topology vit_b16() {
  constexpr int64_t kWidth = 768;
  constexpr int64_t kTokens = 197;
  Layers net;
  const auto attend = [&](Value x) {
    const Value projected = net.linear(x, 3 * kWidth);
    const auto heads = [&](int64_t number, const std::vector<size_t>& order) {
      return transpose(reshape(slice(projected, 2, number * kWidth, kWidth), {1, kTokens, 12, 64}),
                       order);
    };
    const Value scores = add_node(op::MatMul{}, {heads(0, {0, 2, 1, 3}), heads(1, {0, 2, 3, 1})});
    const Value shares = add_node(op::Softmax{3}, {scores * 0.125});
    const Value mixed = add_node(op::MatMul{}, {shares, heads(2, {0, 2, 1, 3})});
    return net.linear(reshape(transpose(mixed, {0, 2, 1, 3}), x.shape()), kWidth);
  };
  const auto gelu = [](Value x) {
    return x * (compute(Opcode::erf, {x * std::sqrt(0.5)}) + 1) * 0.5;
  };
  Value x =
      reshape(net.filter(net.input({1, 3, 224, 224}), kWidth, {16, 16}), {1, kWidth, kTokens - 1});
  x = concat({net.weights({1, 1, kWidth}), transpose(x, {0, 2, 1})}, 1) +
      net.weights({1, kTokens, kWidth});
  for (int block = 0; block < 2; ++block) {
    x = x + attend(net.layer_norm(x));
    x = x + net.linear(gelu(net.linear(net.layer_norm(x), 4 * kWidth)), kWidth);
  }
  net.output(net.linear(reshape(slice(net.layer_norm(x), 1, 0, 1), {1, kWidth}), 1000));
  return std::move(net.topology);
}

}  // namespace clnn::test
