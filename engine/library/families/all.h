#pragma once

#include "engine/library/family.h"

namespace clnn {

extern const KernelFamily kAttentionMma, kBestClass, kConvBlocked, kConvDirect, kConvMma,
    kConvMmaSplit, kConvMmaStreaming, kConvTiled, kConvWgmma, kConvWgmmaPatch, kConvWinograd,
    kDepthwise, kElementwise, kExpectation, kGather, kGridSample, kKeepAbove, kLayerNorm,
    kLayerNormWarp, kMatMul, kMatMulMma, kMaxPoolHalves, kPool, kReduce, kResample,
    kSeparableBlocked, kSeparableMma, kSoftmax, kSuppress, kTopIndices;

}  // namespace clnn
