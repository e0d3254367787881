#include "engine/tracking/assignment.h"

#include <cmath>
#include <functional>
#include <limits>
#include <queue>

namespace clnn {
namespace {

// About one cell for each box, over the area that the boxes cover.
class Grid {
 public:
  explicit Grid(std::span<const Box> boxes)
      : side_(static_cast<int>(std::sqrt(boxes.size()))),
        area_(boxes.front()),
        cells_(static_cast<size_t>(side_) * side_) {
    for (const Box& box : boxes) area_ = enclosing(area_, box);
    for (int index = 0; index < std::ssize(boxes); ++index) {
      for_each_cell(boxes[index], [&](int cell) { cells_[cell].push_back(index); });
    }
  }

  template <typename Visit>
  void for_each_cell(const Box& box, Visit visit) const {
    const int first_column = column(box.left);
    const int last_column = column(box.right);
    for (int y = row(box.top), last_row = row(box.bottom); y <= last_row; ++y) {
      for (int x = first_column; x <= last_column; ++x) visit(y * side_ + x);
    }
  }

  const std::vector<int>& boxes_in(int cell) const { return cells_[cell]; }

 private:
  int column(float x) const { return step(x - area_.left, area_.right - area_.left); }
  int row(float y) const { return step(y - area_.top, area_.bottom - area_.top); }
  int step(float offset, float extent) const {
    const auto steps = static_cast<float>(side_);
    return static_cast<int>(std::clamp(offset / std::max(extent, 1.0F) * steps, 0.0F, steps - 1));
  }

  int side_;
  Box area_;
  std::vector<std::vector<int>> cells_;
};

// The Hungarian method on a sparse graph: each row enters by the cheapest augmenting path. A row
// also has a spare column of its own with no gain, so a search ends among the row's neighbours.
class Assignment {
 public:
  explicit Assignment(std::vector<Pairing> candidates) : edges_(std::move(candidates)) {
    int rows = 0;
    for (const Pairing& edge : edges_) {
      rows = std::max(rows, edge.row + 1);
      first_spare_ = std::max(first_spare_, edge.column + 1);
    }
    for (int row = 0; row < rows; ++row) edges_.push_back({row, first_spare_ + row, 0});
    std::ranges::stable_sort(edges_, {}, &Pairing::row);
    columns_.resize(first_spare_ + rows);
    edge_of_row_.resize(rows);
    for (int row = 0; row < rows; ++row) add(row);
  }

  std::vector<Pairing> chosen() const {
    std::vector<Pairing> pairs;
    for (const Pairing* edge : edge_of_row_) {
      if (edge->column < first_spare_) pairs.push_back(*edge);
    }
    return pairs;
  }

 private:
  static constexpr double kUnreached = std::numeric_limits<double>::infinity();

  struct Column {
    const Pairing* held_by = nullptr;
    double price = 0;
    // Of the current search.
    double distance = kUnreached;
    const Pairing* reached_by = nullptr;
    bool settled = false;
  };

  double cost(const Pairing& edge) const { return columns_[edge.column].price - edge.gain; }

  void reach_from(int row, double distance) {
    for (const Pairing& edge : std::ranges::equal_range(edges_, row, {}, &Pairing::row)) {
      Column& column = columns_[edge.column];
      if (column.settled || distance + cost(edge) >= column.distance) continue;
      if (column.distance == kUnreached) reached_.push_back(edge.column);
      column.distance = distance + cost(edge);
      column.reached_by = &edge;
      frontier_.emplace(column.distance, edge.column);
    }
  }

  int nearest_free_column(int row) {
    reach_from(row, 0);
    while (true) {
      const int index = frontier_.top().second;
      frontier_.pop();
      Column& column = columns_[index];
      if (std::exchange(column.settled, true)) continue;
      if (!column.held_by) return index;
      reach_from(column.held_by->row, column.distance - cost(*column.held_by));
    }
  }

  void add(int row) {
    int index = nearest_free_column(row);
    const double length = columns_[index].distance;
    while (true) {
      const Pairing* edge = columns_[index].reached_by;
      columns_[index].held_by = edge;
      const Pairing* given_up = std::exchange(edge_of_row_[edge->row], edge);
      if (!given_up) break;
      index = given_up->column;
    }
    for (const int reached : reached_) {
      Column& column = columns_[reached];
      column = {column.held_by, column.price + (column.settled ? length - column.distance : 0)};
    }
    reached_.clear();
    while (!frontier_.empty()) frontier_.pop();
  }

  using Reach = std::pair<double, int>;

  std::vector<Pairing> edges_;
  int first_spare_ = 0;
  std::vector<Column> columns_;
  std::vector<const Pairing*> edge_of_row_;
  std::vector<int> reached_;
  std::priority_queue<Reach, std::vector<Reach>, std::greater<>> frontier_;
};

}  // namespace

std::vector<std::pair<int, int>> overlapping_pairs(std::span<const Box> first,
                                                   std::span<const Box> second) {
  std::vector<std::pair<int, int>> pairs;
  if (first.empty() || second.empty()) return pairs;
  const Grid grid(second);
  std::vector<int> last_tried_with(second.size(), -1);
  for (int a = 0; a < std::ssize(first); ++a) {
    grid.for_each_cell(first[a], [&](int cell) {
      for (const int b : grid.boxes_in(cell)) {
        if (std::exchange(last_tried_with[b], a) == a) continue;
        if (intersection(first[a], second[b]).area() > 0) pairs.emplace_back(a, b);
      }
    });
  }
  return pairs;
}

std::vector<Pairing> best_assignment(std::vector<Pairing> candidates) {
  return Assignment(std::move(candidates)).chosen();
}

}  // namespace clnn
