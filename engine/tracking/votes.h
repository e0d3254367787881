#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clnn {

// The readings of one track's class, attribute or text, each weighted by its confidence. Only the
// strongest few dozen candidates are kept.
class Votes {
 public:
  void add(std::string_view label, float confidence);

  bool has(std::string_view label) const;
  // The one with the most weight. It is empty before the first vote.
  const std::string& winner() const;
  // How far the winner is ahead of the second, in readings of the mean confidence.
  float lead() const;
  // For UTF-8 texts: the winner of each position, among the readings of the commonest length. It
  // can be right when no single reading was. Readings that share little give winner().
  std::string consensus() const;

 private:
  struct Candidate {
    std::string label;
    double weight = 0;
  };

  std::vector<Candidate> candidates_;  // The heaviest first.
  double total_weight_ = 0;
  double readings_ = 0;
};

}  // namespace clnn
