#include "tests/engine/kernel_cases.h"

#include <map>

#include "engine/dispatch/families/all.h"
#include "engine/runtime/loaded_program.h"
#include "engine/stream/preprocessor.h"
#include "tests/engine/graph_maker.h"

// Shapes are arguments of the kernels, so more of them cost nothing. Another epilogue, window or
// kind of output costs a compilation.

namespace clnn::test {
namespace {

// A reader makes the value lie as it would in the middle of a network. Steps
// with its name are not tested.
void feed_on(GraphMaker& graph, Value picture) {
  graph.topology.name_next_nodes("scaffold");
  graph.output(graph.square_conv(picture, 1, 1, 2));
  graph.topology.name_next_nodes("tested");
}

Value picture(GraphMaker& graph, int64_t channels, int64_t height, int64_t width) {
  const Value input = graph.input({1, channels, height, width});
  graph.topology.name_next_nodes("tested");
  return input;
}

// Pixels and channels below, at and above the tiles' sizes.
void pointwise(GraphMaker& graph) {
  for (const auto [in, out, width] :
       {std::array{8, 16, 1}, {16, 15, 6}, {33, 17, 7}, {72, 136, 65}, {200, 64, 129}}) {
    feed_on(graph, silu(graph.conv(picture(graph, in, 1, width), out)));
  }
}

void windows(GraphMaker& graph) {
  feed_on(graph, silu(graph.square_conv(picture(graph, 16, 9, 15), 40, 3)));
  feed_on(graph, silu(graph.square_conv(picture(graph, 20, 8, 7), 32, 3, 2)));
  feed_on(graph, silu(graph.square_conv(picture(graph, 3, 20, 18), 16, 7, 2)));
  feed_on(graph, silu(graph.conv(picture(graph, 8, 9, 11), 24, {3, 1, 2, 0, 3}, {2, 3, 3, 2, 0})));
  feed_on(graph, silu(graph.square_conv(graph.input({2, 8, 2, 3}), 16, 5)));
}

// It reads part of a tensor, adds a residual, and writes between its neighbours in a concat.
void views(GraphMaker& graph) {
  const Value x = picture(graph, 48, 5, 7);
  const Value residual = slice(x, 1, 24, 24);
  const Value sum = silu(graph.conv(slice(x, 1, 8, 12), 24)) + residual;
  const Value unaligned = graph.conv(x, 5) * graph.input({1, 5, 1, 1});
  feed_on(graph, concat({silu(graph.conv(x, 8)), sum, silu(graph.conv(x, 8))}, 1));
  graph.output(concat({unaligned, unaligned}, 1));
}

void dense(GraphMaker& graph) {
  const Value x = graph.input({1, 35, 40});
  graph.output(graph.dense(graph.dense(x, 32) + graph.weights({1, 35, 32}), 19));
}

// The layer after the concat adds an operand that is broadcast over blocks of pixels.
void upsampling(GraphMaker& graph) {
  const Value both =
      concat({graph.enlarge(picture(graph, 16, 3, 2), 2, 3), picture(graph, 8, 6, 6)}, 1);
  feed_on(graph, silu(graph.conv(both, 24)));
}

void groups(GraphMaker& graph) {
  feed_on(graph, silu(graph.square_conv(picture(graph, 16, 6, 5), 32, 3, 1, 2)));
  feed_on(graph, silu(graph.square_conv(picture(graph, 9, 6, 5), 15, 3, 2, 3)));
}

// Groups that are smaller than a tile, larger than one, and that straddle two.
void aligned_groups(GraphMaker& graph) {
  for (const auto [in, out, groups] : {std::array{40, 40, 10}, {32, 160, 2}, {72, 72, 3}})
    feed_on(graph, silu(graph.square_conv(picture(graph, in, 5, 6), out, 3, 1, groups)));
}

// Enough blocks and steps to go round every ring, and lines that are padded on one side only.
void deep_windows(GraphMaker& graph) {
  feed_on(graph, silu(graph.square_conv(picture(graph, 184, 6, 7), 48, 3)));
  feed_on(graph, silu(graph.square_conv(picture(graph, 32, 13, 14), 64, 3, 2)));
  feed_on(graph, silu(graph.conv(picture(graph, 24, 9, 8), 16, {3, 1, 1, 0, 2}, {3, 1, 1, 2, 0})));
}

// Odd sides, uneven padding, more squares than one work-item takes, and the deepest input.
void squares(GraphMaker& graph) {
  feed_on(graph, silu(graph.square_conv(picture(graph, 20, 15, 17), 24, 3)));
  feed_on(graph, silu(graph.conv(graph.input({2, 8, 4, 5}), 13, {3, 1, 1, 0, 2}, {3, 1, 1, 0, 0})));
  feed_on(graph, silu(graph.square_conv(picture(graph, 768, 3, 7), 17, 3)));
}

void separable(GraphMaker& graph) {
  for (const auto [in, out, size, stride] :
       {std::array{16, 16, 3, 1}, {40, 24, 3, 2}, {136, 64, 3, 1}, {30, 130, 5, 1}}) {
    const Value filtered = graph.square_conv(picture(graph, in, 7, 9), in, size, stride, in);
    feed_on(graph, silu(graph.conv(max(filtered, 0.25), out)));
  }
}

void attention(GraphMaker& graph) {
  for (const auto [queries, keys, depth, columns] :
       {std::array{1, 3, 8, 8}, {37, 70, 24, 16}, {70, 64, 16, 40}}) {
    std::vector inputs{graph.input({1, queries, 2, depth}), graph.input({1, keys, 2, depth}),
                       graph.input({1, keys, 2, columns})};
    if (keys == 70) inputs.push_back(graph.input({1, queries, 1, keys}));
    graph.output(add_node(op::Attention{keys == 64 ? -1.5F : 1.5F}, inputs));
  }
  for (const auto [keys, depth] : {std::array{150, 64}, {70, 24}}) {
    graph.output(add_node(op::Attention{0.7F},
                          {graph.input({1, 20, 1, depth}), graph.input({1, keys, 1, depth}),
                           graph.input({1, keys, 1, depth})}));
  }
  Shape token_rows;
  for (int token = 0; token < 27; ++token) token_rows.push_back((5 * token + 3) % 27);
  const Shape windows{3, 9, 2, 32};
  graph.output(add_node(op::Attention{0.7F, token_rows},
                        {graph.input(windows), graph.input(windows), graph.input(windows),
                         graph.constant(graph.noise({3, 9, 2, 9}))}));
}

// The rows have a mean that must cancel.
void normalized_dense(GraphMaker& graph) {
  for (const auto [rows, depth, channels] : {std::array{70, 200, 40}, {19, 72, 19}}) {
    const Value x = graph.input({1, rows, depth});
    graph.output(add_node(op::Dense{.norm_epsilon = 0.01F},
                          {x, graph.weights({channels, depth}) + 0.1, graph.weights({channels})}));
  }
}

// One slice and several, with a ragged last one, and several bands.
void squeeze_excite(GraphMaker& graph) {
  for (const auto [channels, hidden, side] : {std::array{24, 5, 29}, {139, 70, 3}}) {
    const Value x = picture(graph, channels, side, side + 1);
    const Value partial_sums =
        add_node(op::Squeeze{channels > 64 ? 48 : 24, 3}, {x, graph.weights({hidden, channels})});
    const auto function = [](Value value) { return value.as<op::Elementwise>()->expression; };
    feed_on(graph, add_node(op::Excite{channels > 64 ? 48 : 24, function(compute(Opcode::abs, {x})),
                                       function(sigmoid(x))},
                            {x, partial_sums, graph.weights({hidden}),
                             graph.weights({channels, hidden}), graph.weights({channels})}));
  }
}

// Patch embeddings have more taps than a window mask has bits.
void large_windows(GraphMaker& graph) {
  feed_on(graph, graph.conv(picture(graph, 3, 36, 6), 24, {18, 18}, {2, 2}));
  feed_on(graph, graph.square_conv(picture(graph, 12, 9, 10), 12, 7, 1, 12));
}

void depthwise(GraphMaker& graph) {
  for (const auto [channels, height, width] : {std::array{16, 1, 1}, {30, 4, 4}, {48, 5, 9}}) {
    feed_on(graph, silu(graph.square_conv(picture(graph, channels, height, width), channels, 3, 1,
                                          channels)));
  }
  feed_on(graph, graph.conv(picture(graph, 20, 11, 10), 20, {3, 2, 2, 1, 2}, {5, 2, 1, 2, 1}, 20));
}

void pools(GraphMaker& graph) {
  using Kind = op::Pool::Kind;
  for (const Kind kind : {Kind::max, Kind::mean, Kind::mean_with_padding}) {
    for (const bool ceil_mode : {false, true}) {
      feed_on(graph, add_node(op::Pool{kind, {3, 2, 1, 1, 1}, {2, 2, 2, 0, 1}, ceil_mode},
                              {picture(graph, 13, 8, 9)}));
    }
  }
  feed_on(graph, add_node(op::Pool{Kind::max, GraphMaker::same(5), GraphMaker::same(5)},
                          {picture(graph, 16, 7, 3)}));
  feed_on(graph,
          add_node(op::Pool{Kind::max, {3, 2, 1, 1, 0}, {2, 2}, true}, {picture(graph, 13, 9, 7)}));
}

void resample(GraphMaker& graph) {
  const auto sources = [&](int64_t taps, const Shape& values) {
    return graph.constant(HostTensor::of_integers({std::ssize(values) / taps, taps}, values));
  };
  const Value ones = graph.constant(HostTensor::of_reals({4, 1}, {1, 1, 1, 1}));
  const Value x = picture(graph, 13, 3, 4);
  feed_on(graph, add_node(op::Resample{},
                          {x, sources(1, {0, 0, 2, 1}), ones, sources(1, {3, 0, 1, 1}), ones}));
  feed_on(graph, add_node(op::Resample{}, {x, sources(2, {0, 1, 2, 2}), graph.weights({2, 2}),
                                           sources(2, {0, 1, 1, 2, 3, 3}), graph.weights({3, 2})}));
  // Rows that stay, move on by one, jump, repeat and go back, in one band and a part of the next.
  const Shape rows{0, 0, 0, 1, 0, 1, 1, 2, 2, 2, 0, 1, 2, 0, 2, 1, 1, 1, 1, 2};
  feed_on(graph, add_node(op::Resample{}, {x, sources(2, rows), graph.weights({10, 2}),
                                           sources(2, {0, 1, 1, 2, 3, 3}), graph.weights({3, 2})}));
}

// The places run from -1 to 1, so they fall on each side of these pictures.
void grid_sample(GraphMaker& graph) {
  graph.output(add_node(op::GridSample{}, {graph.input({2, 3, 1, 4}), graph.input({2, 5, 7, 2})}));
  graph.output(add_node(op::GridSample{}, {picture(graph, 8, 2, 3), graph.input({1, 5, 4, 2}),
                                           graph.input({1, 1, 5, 4})}));
  const Value places = move_axis(graph.input({1, 2, 9, 5}), 1, 3);
  feed_on(graph, add_node(op::GridSample{}, {picture(graph, 32, 3, 1), places}));
}

void matmul(GraphMaker& graph) {
  for (const auto [rows, depth, columns] :
       {std::array{1, 1, 2}, {6, 8, 17}, {13, 21, 35}, {70, 67, 66}}) {
    const Value a = transpose(graph.input({2, depth, 3, rows}), {0, 2, 3, 1});
    graph.output(add_node(
        op::MatMul{}, {a, expand(graph.input({1, 3, depth, columns}), {2, 3, depth, columns})}));
  }
}

// Every opcode, on arguments in its domain.
void elementwise(GraphMaker& graph) {
  const Value x = graph.input({1, 5, 24});
  const Value y = graph.input({5, 1});
  const Value positive = compute(Opcode::abs, {x}) + 0.5;
  graph.output(log(positive) * sqrt(positive) - exp(x * 4) / (y + 3) + tanh(x * 5) +
               compute(Opcode::erf, {x * 3}) + compute(Opcode::pow, {positive, y}) +
               sigmoid(x * 100) + compute(Opcode::min, {-x, y}));
  graph.output(compute(Opcode::sin, {x}) + compute(Opcode::cos, {y}) * compute(Opcode::sign, {x}) +
               compute(Opcode::floor, {x * 4}) -
               compute(Opcode::ceil, {y * 4}) * compute(Opcode::round, {x * 8}) +
               compute(Opcode::fmod, {x * 8, x.make_scalar(2)}) + max(x, 0));
  graph.output(sigmoid(transpose(x, {0, 2, 1})) * graph.input({5}) + graph.weights({24, 1}));
  const Value whole = graph.input({3, 7}, DataType::i64);
  const Value other = convert(graph.input({7}) * 8, Numeric::integer);
  const Value divisor = compute(Opcode::abs, {other}) + 1;
  graph.output(compute(Opcode::where, {compute(Opcode::less, {whole, other}), whole / divisor,
                                       compute(Opcode::fmod, {whole, divisor})}) +
               compute(Opcode::equal, {whole, other}) * compute(Opcode::sign, {whole}) +
               compute(Opcode::less_equal, {max(whole, 2), min(other, 3)}));
  graph.output(convert(whole, Numeric::real));
  graph.output(transpose(slice(graph.input({4, 9, 6}), 1, 8, 4, -2), {2, 0, 1}));
  graph.output(max(graph.input({2, 20000}), 0));
}

void gather(GraphMaker& graph) {
  const Value x = graph.input({3, 9, 5});
  graph.output(add_node(op::Gather{1}, {x, graph.input({2, 4, 5}, DataType::i64)}));
  graph.output(take(x, 2, graph.input({7}, DataType::i64)));
  const Value picture = graph.conv(graph.input({1, 8, 3, 5}), 24);
  graph.output(graph.conv(take(picture, 1, graph.input({13}, DataType::i64)), 8));
}

void reductions(GraphMaker& graph) {
  using Kind = op::Reduce::Kind;
  for (const Kind kind :
       {Kind::sum, Kind::mean, Kind::product, Kind::max, Kind::min, Kind::arg_max, Kind::arg_min}) {
    for (const int64_t length : {2, 7, kind == Kind::product ? 9 : 129}) {
      graph.output(add_node(op::Reduce{kind, 1}, {graph.input({5, length})}));
    }
  }
  graph.output(add_node(op::Reduce{Kind::mean, 1}, {graph.input({2, 33, 70})}));
  graph.output(add_node(op::Reduce{Kind::mean, 1}, {graph.input({2, 150, 24})}));
  graph.output(add_node(op::Reduce{Kind::arg_max, 1},
                        {graph.input({3, 200}, DataType::i32)}));  // Full of ties.
}

void normalizations(GraphMaker& graph) {
  for (const int64_t length : {2, 33, 304}) {
    const Value x = graph.input({3, length});
    graph.output(add_node(op::Softmax{1}, {x}));
    graph.output(
        add_node(op::LayerNorm{1, 1e-5F}, {x, graph.weights({length}), graph.weights({length})}));
  }
  graph.output(add_node(op::LayerNorm{1, 1e-5F},
                        {graph.input({37, 24}), graph.weights({24}), graph.weights({24})}));
  graph.output(add_node(op::Softmax{1}, {graph.input({2, 16, 37})}));
  for (const Shape& shape : {Shape{130, 16}, {5, 33}, {2, 16, 37}})
    graph.output(
        add_node(op::Expectation{1}, {graph.input(shape) * 90, graph.weights({shape[1]})}));
}

void top_indices(GraphMaker& graph) {
  for (const auto [length, count] : {std::array{2, 1}, {33, 4}, {129, 129}, {1000, 300}}) {
    graph.output(add_node(op::TopIndices{1, count}, {graph.input({2, length})}));
  }
  for (const int64_t ties : {50, 300})
    graph.output(add_node(op::TopIndices{1, 40}, {expand(graph.input({2, 1}), {2, ties})}));
}

void suppress(GraphMaker& graph) {
  for (const auto [boxes, limit] : {std::array{2, 2}, {40, 40}, {300, 9}}) {
    const Value corners = expand(graph.input({2, 1, boxes, 4}), {2, 3, boxes, 4});
    graph.output(
        add_node(op::Suppress{limit, 0.1F, -0.5F}, {graph.input({2, 3, boxes, 1}), corners}));
  }
}

void score_filter(GraphMaker& graph) {
  for (const auto [rows, classes] : {std::array{2, 2}, {128, 80}, {300, 7}}) {
    const Value threshold = graph.input({1});
    const Value best = add_node(op::BestClass{},
                                {graph.input({rows, classes}), graph.input({rows, 1}), threshold});
    graph.output(
        add_node(op::KeepAbove{}, {best, transpose(graph.input({4, rows}), {1, 0}), threshold}));
  }
}

// A grid for layers' results, and one with no negative values.
constexpr Quantization kWide{0.03F, 140};
constexpr Quantization kPositive{0.01F, 0};

Value quantized_picture(GraphMaker& graph, int64_t channels, int64_t height, int64_t width,
                        const Quantization& grid = {0.008F, 97}) {
  graph.integer_weights = true;
  graph.topology.name_next_nodes("scaffold");
  const Value x = rounded_to(graph.conv(graph.input({1, 3, height, width}), channels), grid);
  graph.topology.name_next_nodes("tested");
  return x;
}

// Borders with each kind of zero point, ragged depths, and enough steps to go round every ring.
void quantized_windows(GraphMaker& graph) {
  const auto finish = [&](Value x) { feed_on(graph, rounded_to(silu(x), kWide)); };
  finish(graph.square_conv(quantized_picture(graph, 16, 9, 15), 64, 3));
  finish(graph.square_conv(quantized_picture(graph, 40, 8, 7), 24, 3, 2));
  finish(graph.conv(quantized_picture(graph, 11, 9, 11), 17, {3, 1, 2, 0, 3}, {2, 3, 3, 2, 0}));
  finish(graph.square_conv(quantized_picture(graph, 304, 4, 5, kPositive), 48, 3));
}

// Residuals and concats in bytes, the kernels that only pass bytes on, and results that are floats.
void quantized_block(GraphMaker& graph) {
  const Value x = quantized_picture(graph, 64, 5, 14);
  const Value sum = rounded_to(max(graph.conv(x, 64) + x, 0), kPositive);
  const Value pooled =
      add_node(op::Pool{op::Pool::Kind::max, GraphMaker::same(3), GraphMaker::same(3)}, {sum});
  const Value both = rounded_to(concat({sum, pooled}, 1), kPositive);
  feed_on(graph, rounded_to(graph.enlarge(both, 2, 1), kPositive));
  feed_on(graph, rounded_to(sigmoid(x) * sum, kWide));
  graph.output(graph.conv(both, 21));
  const Value mean = add_node(op::Reduce{op::Reduce::Kind::mean, 2}, {reshape(sum, {1, 64, 70})});
  graph.output(graph.dense(rounded_to(reshape(mean, {1, 64}), kPositive), 10));
}

// The floating-point layers that integer ones read.
void quantized_results(GraphMaker& graph) {
  graph.integer_weights = true;
  feed_on(graph, rounded_to(graph.square_conv(picture(graph, 3, 10, 12), 64, 3, 2), kWide));
  const Value filtered = graph.square_conv(picture(graph, 24, 6, 5), 24, 3, 1, 24);
  feed_on(graph, rounded_to(filtered, kWide));
  const Value mixed = graph.conv(graph.square_conv(picture(graph, 16, 6, 5), 16, 3, 1, 16), 64);
  feed_on(graph, rounded_to(mixed, kWide));
  graph.output(graph.dense(rounded_to(graph.layer_norm(graph.input({1, 9, 48})), kWide), 16));
}

const std::map<std::string, void (*)(GraphMaker&)> kCases{
    {"quantized_windows", quantized_windows},
    {"quantized_block", quantized_block},
    {"quantized_results", quantized_results},
    {"pointwise", pointwise},
    {"windows", windows},
    {"views", views},
    {"dense", dense},
    {"upsampling", upsampling},
    {"groups", groups},
    {"aligned_groups", aligned_groups},
    {"deep_windows", deep_windows},
    {"squares", squares},
    {"separable", separable},
    {"attention", attention},
    {"normalized_dense", normalized_dense},
    {"squeeze_excite", squeeze_excite},
    {"large_windows", large_windows},
    {"depthwise", depthwise},
    {"pools", pools},
    {"resample", resample},
    {"grid_sample", grid_sample},
    {"matmul", matmul},
    {"elementwise", elementwise},
    {"gather", gather},
    {"reductions", reductions},
    {"top_indices", top_indices},
    {"normalizations", normalizations},
    {"suppress", suppress},
    {"score_filter", score_filter},
};

}  // namespace

std::vector<std::string> kernel_case_names() {
  std::vector<std::string> names;
  for (const auto& entry : kCases) names.push_back(entry.first);
  return names;
}

bool needs_tensor_cores(const std::string& name) {
  return name == "aligned_groups" || name == "deep_windows" || name == "separable" ||
         name == "attention" || name == "normalized_dense" || name == "squeeze_excite" ||
         name == "large_windows";
}

std::vector<Step> kernel_case_steps(const std::string& name, const Target& device, bool half) {
  GraphMaker graph;
  kCases.at(name)(graph);
  const Precision precision = is_quantized_case(name) ? Precision::automatic
                              : half                  ? Precision::fp16
                                                      : Precision::fp32;
  std::vector<Step> steps =
      plan_steps(graph.topology, device, {.precision = precision, .reorder_inputs = true}).steps;
  std::erase_if(steps, [](const Step& step) { return step.name == "scaffold"; });
  return steps;
}

std::vector<Choice> choices_to_test(const Problem& problem, size_t limit, size_t turn) {
  std::map<std::string_view, std::vector<Choice>> by_family;
  for (const Choice& choice : match(problem)) by_family[choice.family->name].push_back(choice);
  // The portable tier tests this one.
  if (by_family.size() > 1 &&
      (problem.target.is_cpu || problem.target.has_matrix_unit(DataType::f16))) {
    by_family.erase(kConvDirect.name);
  }
  if (by_family.contains(kConvXmx.name)) by_family.erase(kConvTiled.name);
  if (const auto tiled = by_family.find(kConvTiled.name); tiled != by_family.end()) {
    const auto in_floats = [](const Choice& each) {
      return !each.parameters.contains("half_products");
    };
    if (!std::ranges::all_of(tiled->second, in_floats)) std::erase_if(tiled->second, in_floats);
  }
  if (problem.target.packs_halves && by_family.size() > 1) by_family.erase(kConvDirect.name);
  std::vector<Choice> chosen;
  for (const auto& [name, all] : by_family) {
    const size_t count = std::min(limit, all.size());
    for (size_t i = 0; i < count; ++i)
      chosen.push_back(all[(turn + i * all.size() / count) % all.size()]);
  }
  return chosen;
}

std::vector<KernelSource> case_sources(const Target& device, bool half) {
  const Frame frame{.planes = {{}}};
  const TensorView picture = row_major_view({3, 8, 8}, half ? DataType::f16 : DataType::f32);
  std::vector<KernelSource> sources{preprocess_source(device, frame, picture, false),
                                    preprocess_source(device, frame, picture, true)};
  for (const std::string& name : kernel_case_names()) {
    if (!device.inline_ptx && needs_tensor_cores(name)) continue;
    if (!device.multiplies_bytes() && is_quantized_case(name)) continue;
    for (const Step& step : kernel_case_steps(name, device, half)) {
      for (const Choice& choice : choices_to_test({step, device}, 2, sources.size())) {
        sources.push_back(choice.dispatch({step, device}).source);
      }
      // Offline compilers check each of these for spills.
      for (const Choice& choice : match({step, device})) {
        if (choice.family == &kConvTiled) sources.push_back(choice.dispatch({step, device}).source);
      }
    }
  }
  return sources;
}

}  // namespace clnn::test
