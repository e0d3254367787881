#pragma once

#include "engine/dispatch/family.h"

namespace clnn {

extern const KernelFamily kAttentionMma, kAttentionWgmma, kBestClass, kConvBlocked, kConvBytes,
    kConvDirect, kConvMma, kConvMmaSplit, kConvMmaStreaming, kConvTiled, kConvWgmma,
    kConvPersistent, kConvPersistentPatch, kConvWgmmaPatch, kConvWinograd, kConvXmx, kDepthwise,
    kDepthwiseStaged, kElementwise, kEnlarge, kExcite, kExpectation, kGather, kGridSample,
    kKeepAbove, kLayerNorm, kLayerNormWarp, kMatMul, kMatMulMma, kMaxPoolHalves, kPool, kReduce,
    kResample, kSeparableBlocked, kSeparableMma, kSoftmax, kSqueeze, kSuppress, kTopIndices;

}  // namespace clnn
