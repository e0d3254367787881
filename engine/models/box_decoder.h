#pragma once

#include "engine/models/box_table.h"
#include "engine/models/family.h"

namespace clnn {

// Scores are activated and filtered on the device, and the boxes that pass are decoded on the host.
Head table_head(const Evidence& evidence, const BoxTable& table);

}  // namespace clnn
