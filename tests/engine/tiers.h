#pragma once

#include <functional>
#include <memory>
#include <ostream>

#include "clnn/engine.hpp"
#include "engine/device/target.h"

namespace clnn::test {

// `least_gles` has no more than GLES 3.1 promises.
enum class Tier { cpu, portable, tensor_cores, xmx8, xmx16, packed_halves, gles, least_gles };

inline bool is_gles(Tier tier) { return tier >= Tier::gles; }

std::ostream& operator<<(std::ostream& stream, Tier tier);

// The facts that make the matcher pick the tier's kernels.
DeviceInfo facts_of(Tier tier, DeviceInfo device = {.name = "test",
                                                    .max_group_size = 256,
                                                    .local_memory_bytes = 32 << 10,
                                                    .max_allocation_bytes = 1U << 30});

Target target_for(Tier tier);
// An H100.
Target hopper_target();

// The default device, posing as one of that tier. Where it has no tensor cores, their instructions
// are emulated. The engines live as long as the tests run.
std::shared_ptr<Engine> engine_for(Tier tier);
// The same as a new device that is not proven, whose compiler sees `change` of each source.
std::shared_ptr<Engine> unproven_engine(Tier tier, std::function<std::string(std::string)> change);
std::shared_ptr<Engine> default_engine();
// The GLES tiers pose on this one. Null if there is none.
std::shared_ptr<Engine> gles_engine();

}  // namespace clnn::test

// Ubuntu 24.04 has PoCL 5, and Debian 13 PoCL 6. The cause of the wrong sums is not known.
#define SKIP_WHERE_TENSOR_CORES_CANNOT_BE_EMULATED()                                              \
  if (const int pocl = clnn::test::default_engine()->info().pocl_version; pocl >= 4 && pocl <= 6) \
  GTEST_SKIP() << "PoCL 5 and 6 get the emulated conv_mma_split wrong, and 6 aborts on others; "  \
                  "PoCL 3.1, PoCL 7 and real tensor cores pass them"

#define SKIP_WITHOUT_GLES()       \
  if (!clnn::test::gles_engine()) \
  GTEST_SKIP() << "needs a build with GLES and a device, such as llvmpipe"
