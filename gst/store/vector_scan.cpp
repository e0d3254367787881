#include "gst/store/vector_scan.h"

#include <cmath>
#include <queue>

#include "engine/base/error.h"
#include "engine/base/parallel.h"

namespace clnn::gst {
namespace {

constexpr double kSameMomentSeconds = 5;
constexpr size_t kCandidatesForEach = 20;
constexpr size_t kMostThreads = 4;
// The sums of 8,000 products with bytes then fit in 32 bits.
constexpr float kQueryLevels = 2047;

using Scored = std::pair<float, int64_t>;  // With the id.

int32_t dot(const std::vector<int16_t>& query, const int8_t* levels) {
  constexpr size_t kBlock = 64;  // A fixed length lets the compiler vectorise it.
  int32_t sum = 0;
  size_t at = 0;
  for (; at + kBlock <= query.size(); at += kBlock) {
    const int16_t* a = &query[at];
    const int8_t* b = levels + at;
    for (size_t i = 0; i < kBlock; ++i) sum += a[i] * b[i];
  }
  for (; at < query.size(); ++at) sum += query[at] * levels[at];
  return sum;
}

std::vector<Scored> scan(const Database& database, const std::vector<int16_t>& query,
                         const Filter& filter, std::pair<int64_t, int64_t> ids, size_t count) {
  std::string sql = "SELECT id, scale, levels FROM vectors WHERE id >= ? AND id < ?";
  std::vector<SqlValue> values{ids.first, ids.second};
  if (!filter.camera.empty()) {
    sql += " AND source IN (SELECT id FROM sources WHERE name = ?)";
    values.emplace_back(filter.camera);
  }
  if (filter.from != Filter().from || filter.before != Filter().before) {
    sql += " AND time >= ? AND time < ?";
    values.insert(values.end(), {filter.from, filter.before});
  }
  std::priority_queue<Scored, std::vector<Scored>, std::greater<>> best;
  for (Rows rows = database.query(sql, values); rows.next();) {
    const std::string_view levels = rows.bytes(2);
    require(levels.size() == query.size(),
            "the index has embeddings of length {}, and the query one of {}", levels.size(),
            query.size());
    const auto score = static_cast<float>(
        rows.real(1) * dot(query, reinterpret_cast<const int8_t*>(levels.data())));
    if (best.size() == count && score <= best.top().first) continue;
    best.emplace(score, rows.integer(0));
    if (best.size() > count) best.pop();
  }
  std::vector<Scored> all;
  for (; !best.empty(); best.pop()) all.push_back(best.top());
  return all;
}

bool are_together(const IndexedMoment& a, const IndexedMoment& b) {
  const double apart =
      a.time && b.time ? static_cast<double>(*a.time - *b.time) / 1e6 : a.seconds - b.seconds;
  const bool are_two_objects = a.track_id && b.track_id && a.track_id != b.track_id;
  return a.source == b.source && std::abs(apart) < kSameMomentSeconds && !are_two_objects;
}

std::pair<int64_t, int64_t> id_range(const Database& database) {
  Rows row = database.query("SELECT (SELECT min(id) FROM vectors), (SELECT max(id) FROM vectors)");
  row.next();
  return {row.integer(0), row.integer(1) + 1};
}

}  // namespace

std::vector<IndexedMoment> nearest_moments(const Database& database, std::span<const float> query,
                                           const Filter& filter, size_t count) {
  float step = 1e-9F;
  for (const float value : query) step = std::max(step, std::abs(value) / kQueryLevels);
  std::vector<int16_t> levels;
  for (const float value : query) levels.push_back(static_cast<int16_t>(std::lround(value / step)));

  const std::pair ids = id_range(database);
  std::vector<std::vector<Scored>> parts(std::min(host_threads(), kMostThreads));
  const auto edge = [&](size_t part) {
    return ids.first + (ids.second - ids.first) * static_cast<int64_t>(part) / std::ssize(parts);
  };
  for_each_in_parallel(parts.size(), parts.size(), [&](size_t part) {
    parts[part] = scan(Database(database.folder(), Database::Access::existing), levels, filter,
                       {edge(part), edge(part + 1)}, count * kCandidatesForEach);
  });
  std::vector<Scored> all;
  for (const std::vector<Scored>& part : parts) all.insert(all.end(), part.begin(), part.end());
  std::ranges::sort(all, std::greater());

  std::vector<IndexedMoment> moments;
  for (const auto& [score, id] : all) {
    if (moments.size() == count) break;
    std::optional<IndexedMoment> moment = read_moment(database, id);
    if (!moment || std::ranges::any_of(moments, [&](const IndexedMoment& better) {
          return are_together(better, *moment);
        }))
      continue;
    moment->score = score * step;
    moments.push_back(std::move(*moment));
  }
  return moments;
}

}  // namespace clnn::gst
