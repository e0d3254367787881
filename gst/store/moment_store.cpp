#include "gst/store/moment_store.h"

#include <algorithm>
#include <cmath>

#include "engine/base/error.h"
#include "engine/onnx/model_folder.h"
#include "gst/files/file_digest.h"

namespace clnn::gst {
namespace {

namespace fs = std::filesystem;

// With its external weights, which exporters name after it.
std::string digest_of_model(const fs::path& model) {
  const fs::path file = fs::absolute(onnx_file_of(model));
  std::error_code absent;
  require(fs::is_regular_file(file, absent), "there is no model {}", file.string());
  std::string digest = digest_of(file);
  for (const char* ending : {"_data", ".data"}) {
    const fs::path weights = fs::path(file) += ending;
    if (fs::exists(weights, absent)) digest += digest_of(weights);
  }
  return digest;
}

SqlValue or_null(std::optional<int64_t> number) { return number ? SqlValue(*number) : nullptr; }

std::optional<int64_t> unless_null(const Rows& row, int column) {
  return row.is_null(column) ? std::nullopt : std::optional(row.integer(column));
}

int delete_moments(Database& database, const std::string& which, int64_t value) {
  database.execute(
      fmt::format("DELETE FROM vectors WHERE id IN (SELECT id FROM moments WHERE {})", which),
      {value});
  return database.execute(
      fmt::format("DELETE FROM moments WHERE id IN (SELECT id FROM moments WHERE {})", which),
      {value});
}

void reset_source(Database& database, int64_t id) {
  delete_moments(database, "source = ?", id);
  database.execute("UPDATE sources SET seconds = -1, has_objects = 0, complete = 0 WHERE id = ?",
                   {id});
}

}  // namespace

std::optional<PromptedModel> index_model(const Database& database) {
  Rows row = database.query(
      "SELECT model, text_model FROM index_model WHERE EXISTS (SELECT 1 FROM vectors)");
  return row.next() ? std::optional(PromptedModel{row.text(0), row.text(1)}) : std::nullopt;
}

void require_index_model(Database& database, const PromptedModel& files, bool claims) {
  const std::string digest = digest_of_model(files.model);
  const auto check = [&] {
    Rows row = database.query(
        "SELECT digest, model FROM index_model WHERE EXISTS (SELECT 1 FROM vectors)");
    if (!row.next() || row.text(0) == digest) return;
    fail(
        "the index in {} was made with {}, and {} is another model. Their embeddings cannot be "
        "compared, so use that model or another data folder",
        database.folder().string(), row.text(1), files.model.string());
  };
  if (!claims) return check();
  database.transaction([&] {
    check();
    database.execute("DELETE FROM index_model");
    database.execute("INSERT INTO index_model VALUES(?, ?, ?)",
                     {digest, fs::absolute(files.model).string(),
                      files.text_model.empty() ? "" : fs::absolute(files.text_model).string()});
  });
}

IndexedSource open_source(Database& database, const std::string& name, const std::string& blurred,
                          const std::string& digest) {
  IndexedSource source;
  database.transaction([&] {
    database.execute("INSERT OR IGNORE INTO sources(name, blurred, digest) VALUES(?, ?, ?)",
                     {name, blurred, digest});
    Rows row = database.query(
        "SELECT id, seconds, has_objects, complete, digest FROM sources WHERE name = ? AND blurred "
        "= ?",
        {name, blurred});
    row.next();
    source = {row.integer(0), row.real(1), row.integer(2) != 0, row.integer(3) != 0};
    if (row.text(4) == digest) return;
    source = {source.id};
    reset_source(database, source.id);
    database.execute("UPDATE sources SET digest = ? WHERE id = ?", {digest, source.id});
  });
  return source;
}

void restart_source(Database& database, IndexedSource& source) {
  database.transaction([&] { reset_source(database, source.id); });
  source = {source.id};
}

void update_source(Database& database, const IndexedSource& source) {
  database.execute(
      "UPDATE sources SET seconds = max(seconds, ?), has_objects = max(has_objects, ?), complete = "
      "max(complete, ?) WHERE id = ?",
      {source.seconds, int64_t{source.has_objects}, int64_t{source.complete}, source.id});
}

void add_moment(Database& database, int64_t source, const IndexedMoment& moment,
                std::span<const float> embedding) {
  const auto [x, y, width, height] = moment.box;
  database.execute(
      "INSERT INTO moments VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {source, or_null(moment.time), moment.seconds, moment.label, or_null(moment.track_id),
       int64_t{x}, int64_t{y}, int64_t{width}, int64_t{height}, Blob{moment.picture}});
  float scale = 1e-9F;
  for (const float value : embedding) scale = std::max(scale, std::abs(value) / INT8_MAX);
  std::string levels;
  for (const float value : embedding) levels += static_cast<char>(std::lround(value / scale));
  database.execute("INSERT INTO vectors VALUES(?, ?, ?, ?, ?)",
                   {database.last_id(), source, or_null(moment.time), double{scale}, Blob{levels}});
}

std::optional<IndexedMoment> read_moment(const Database& database, int64_t id) {
  Rows row = database.query(
      "SELECT name, blurred, time, moments.seconds, label, track_id, x, y, w, h, picture FROM "
      "moments "
      "JOIN sources ON sources.id = source WHERE moments.id = ?",
      {id});
  if (!row.next()) return {};
  const auto pixels = [&](int column) { return static_cast<int>(row.integer(column)); };
  return IndexedMoment{
      id,          row.text(0), row.text(1),         unless_null(row, 2),
      row.real(3), row.text(4), unless_null(row, 5), {pixels(6), pixels(7), pixels(8), pixels(9)},
      0,           row.text(10)};
}

void delete_moments_before(Database& database, int64_t time) {
  for (int deleted = 1; deleted > 0;)
    database.transaction(
        [&] { deleted = delete_moments(database, "time < ? ORDER BY time, id LIMIT 500", time); });
}

}  // namespace clnn::gst
