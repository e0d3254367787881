#pragma once

#include <unordered_set>
#include <vector>

#include "gst/meta/record.h"
#include "gst/meta/regions.h"

// Joins our record with what other elements have added, moved or removed since it was stored.

namespace clnn::gst {

// Hands out region ids that differ.
class RegionIds {
 public:
  // False if it is negative or taken.
  bool claim(int id) { return id >= 0 && taken_.insert(id).second; }
  int claim_any() {
    while (!claim(next_)) ++next_;
    return next_;
  }

 private:
  std::unordered_set<int> taken_;
  int next_ = 0;
};

struct Gathered {
  Record record;
  std::vector<RegionMeta*> regions;  // Those of the first so many entries.
};

// Changes nothing on the buffer.
Gathered gather(GstBuffer* buffer, Size picture);

// Stores the record, which must cover all that is now on the buffer, and gives each region the id
// that it has there.
void commit(GstBuffer* buffer, Gathered gathered);

}  // namespace clnn::gst
