#pragma once

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"

// Graph rewrites. Each gives a topology with the same ports and, up to rounding, the same results.
// They rebuild it through Topology::add, which checks every node again.

namespace clnn {

// Leaves the floating-point network of a quantised file, for the other passes to recognise. Values
// are rounded again only where they are stored as bytes, and at the outputs. With
// `copies_inputs`, a large first layer reads a copy of its input, which can be stored so.
Topology remove_roundings(const Topology& topology, bool copies_inputs);

// Folds scales, shifts and padding into convolutions, and recognises cheaper forms of layer norm,
// space-to-depth stems, parallel convolutions and pyramid pooling.
Topology simplify(const Topology& topology);

// Undoes a concat that is only sliced apart again, and a split that is only joined again.
Topology cancel_slices(const Topology& topology);

// After simplify: a dense layer that widens tokens, which only a pointwise layer then reads as a
// picture, perhaps interpolated and concatenated, becomes part of that layer's weights.
Topology compose_layers(const Topology& topology);

// Tensor cores read 8 channels at a time, so a first layer on 3 would waste most of its work. This
// pads the picture to 4 channels and reads each pair of pixels as one.
Topology pair_stem_pixels(const Topology& topology);

// For tensor cores: the softmax of a product, times values, becomes op::Attention.
Topology recognise_attention(const Topology& topology);

// After recognise_attention: where tokens are shifted and partitioned into windows for it and put
// back afterwards, they stay in place, and the attention looks up each window's rows.
Topology attend_in_place(const Topology& topology);

// A softmax over a few bins that only a layer with one channel reads becomes op::Expectation.
Topology recognise_expectation(const Topology& topology);

// Deformable attention's weighted sum of grid samples is taken as they are read.
Topology sum_samples(const Topology& topology);

// Joins elementwise nodes to each other, and to the convolution or dense layer before them. No
// kernel then needs more than `max_buffers`, if a layer's constants share one.
Topology fuse(const Topology& topology, int max_buffers = 64);

// After fuse: an elementwise node that only reshapes and transposes keep from a layer, as a layer
// scale or an activation between tokens and pictures, becomes its epilogue.
Topology fuse_across_views(const Topology& topology);

// After fuse: where few rows of a table are gathered, the dense layers that only make that table
// run on those rows alone. DETR's descendants predict boxes for every place, and keep a few
// hundred.
Topology gather_early(const Topology& topology);

// For tensor cores, after fuse: the mean, two layers and product of a squeeze-and-excitation block
// become op::Squeeze and op::Excite.
Topology join_squeeze_excite(const Topology& topology);

// For tensor cores, after all other passes: a layer norm becomes part of the dense layer that alone
// reads it, where that is faster for batches of this size.
Topology fold_layer_norm(const Topology& topology, int batch);

// A layer with more than `max_weights` becomes several, each with a part of its output channels.
Topology split_large_layers(const Topology& topology, int64_t max_weights);

// After fuse: the channels that a chain of concats, shuffles and splits passes along stay where
// their layers wrote them, and each reader gathers its own.
Topology gather_shuffles(const Topology& topology);

struct SeparableLimits {
  int64_t deep_pixels = kMaxElements;  // Of a layer with over 128 channels.
  int64_t span = 5;                    // Of its window.
};

// After fuse: a depthwise convolution and the pointwise one that alone reads it become
// op::SeparableConv.
Topology join_separable(const Topology& topology, const SeparableLimits& limits = {});

// After fuse: layers that do the same to the same input, with other weights, become one.
Topology merge_siblings(const Topology& topology);

// After fuse: a pointwise layer on a concat with a nearest-neighbour enlargement. That part's share
// of the sums is worked out on the small picture, and added in the epilogue of the rest. A
// pointwise layer with no activation moves ahead of any interpolation.
Topology commute_upsampling(const Topology& topology);

}  // namespace clnn
