#pragma once

#include "engine/library/family.h"

namespace clnn {

extern const KernelFamily kBestClass, kConvBlocked, kConvDirect, kConvMma, kConvMmaStreaming,
    kDepthwise, kElementwise, kGather, kKeepAbove, kLayerNorm, kMatMul, kPool, kReduce, kResample,
    kSoftmax, kSuppress, kTopIndices;

}  // namespace clnn
