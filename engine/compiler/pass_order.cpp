#include "engine/compiler/pass_order.h"

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/graph/graphviz.h"
#include "engine/passes/byte_storage.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

// Fusing gives a kernel up to so many, and commuting an upsampling one more.
constexpr int kMostFusedBuffers = 8;
// In a batch. Past it, a deep separable layer is slower on tensor cores than its two halves.
constexpr int kMostDeepSeparablePixels = 2048;

void dump_graph(const Topology& topology, const std::filesystem::path& folder,
                const std::string& name) {
  if (folder.empty()) return;
  std::error_code told_by_the_write;
  std::filesystem::create_directories(folder, told_by_the_write);
  with_context("cannot dump the graph into " + folder.string(),
               [&] { write_file(folder / name, to_graphviz(topology)); });
}

bool has_more_weights(const Topology& topology, int64_t limit) {
  for (NodeId id = 0; id < topology.size(); ++id) {
    if (topology.constant(id) && element_count(topology[id].shape) > limit) return true;
  }
  return false;
}

}  // namespace

Precision precision_for(const Target& target, const BuildOptions& options) {
  if (options.precision != Precision::automatic) return options.precision;
  return target.prefers_fp16 ? Precision::fp16 : Precision::fp32;
}

bool runs_in_integers(const Target& target, const BuildOptions& options) {
  return target.multiplies_bytes() && options.precision == Precision::automatic &&
         options.optimize && options.fuse && !options.debug && options.kernels.empty();
}

Topology run_passes(Topology topology, const Target& target, const BuildOptions& options) {
  const bool half = precision_for(target, options) == Precision::fp16;
  const bool rewrites = options.optimize && options.fuse && !options.debug;
  const FusedOperators& fused = half ? target.fused_in_fp16 : target.fused_in_fp32;
  // An application's kernels are matched to the layers as it knows them.
  const bool joins_layers = rewrites && options.kernels.empty();
  // Half of a buffer, as kernels pad the weights to whole tiles.
  const auto max_weights = static_cast<int64_t>(target.max_allocation_bytes / sizeof(float) / 2);
  const bool splits = has_more_weights(topology, max_weights);
  const auto split = [&](const Topology& each) { return split_large_layers(each, max_weights); };
  const auto fuse_within_limits = [&](const Topology& each) {
    return fuse(each, target.max_kernel_buffers);
  };
  const auto fold_norms = [&](const Topology& each) {
    return fold_layer_norm(each, options.batch);
  };
  const auto join_pairs = [&](const Topology& each) {
    SeparableLimits limits;
    if (!target.is_cpu) limits.deep_pixels = kMostDeepSeparablePixels / options.batch;
    // Turing's copies pass through registers, which leaves too few for a larger window.
    if (!target.multiprocessor.copies_asynchronously) limits.span = 3;
    return join_separable(each, limits);
  };
  const bool spare_buffers = target.max_kernel_buffers > kMostFusedBuffers;
  // Only a CPU's integer products suit a first layer.
  const auto unround = [&](const Topology& each) {
    return remove_roundings(each, target.is_cpu && runs_in_integers(target, options));
  };
  const bool is_quantized = !calibrated_grids(topology).empty();
  const struct {
    const char* name;
    std::function<Topology(const Topology&)> run;
    bool wanted;
  } passes[] = {{"drop_dead_nodes", drop_dead_nodes, true},
                {"remove_roundings", unround, rewrites && is_quantized},
                {"simplify", simplify, rewrites},
                {"cancel_slices", cancel_slices, rewrites},
                {"compose_layers", compose_layers, joins_layers},
                {"pair_stem_pixels", pair_stem_pixels, fused.paired_stem && rewrites},
                {"recognise_attention", recognise_attention, fused.attention && joins_layers},
                {"attend_in_place", attend_in_place, fused.attention && joins_layers},
                {"recognise_expectation", recognise_expectation, joins_layers},
                {"sum_samples", sum_samples, joins_layers},
                {"split_large_layers", split, splits},
                {"fuse", fuse_within_limits, rewrites},
                {"fuse_across_views", fuse_across_views, joins_layers && spare_buffers},
                {"gather_early", gather_early, joins_layers},
                {"join_squeeze_excite", join_squeeze_excite, fused.squeeze_excite && joins_layers},
                {"gather_shuffles", gather_shuffles, joins_layers},
                {"join_separable", join_pairs, fused.separable && joins_layers},
                {"merge_siblings", merge_siblings, joins_layers && !splits},
                {"commute_upsampling", commute_upsampling, joins_layers && spare_buffers},
                {"fold_layer_norm", fold_norms, fused.normalized_dense && joins_layers}};
  int number = 0;
  dump_graph(topology, options.graph_dump_folder, "0-original.dot");
  for (const auto& [name, run, wanted] : passes) {
    if (!wanted) continue;
    topology = run(topology);
    dump_graph(topology, options.graph_dump_folder, fmt::format("{}-{}.dot", ++number, name));
  }
  return topology;
}

}  // namespace clnn
