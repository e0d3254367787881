#include "gst/store/database.h"

#include <sqlite3.h>

#include "engine/base/error.h"

namespace clnn::gst {
namespace {

constexpr int64_t kApplicationId = 0x636C6E6E;  // "clnn"
constexpr int64_t kVersion = 1;
constexpr int kPatienceMs = 10'000;

// docs/serving.md describes the tables. Each index of `events` covers every filter that may follow
// its first column, so that no query reads rows that it will not return.
constexpr const char* kSchema = R"(
CREATE TABLE events(id INTEGER PRIMARY KEY, camera TEXT NOT NULL, type TEXT NOT NULL,
  place TEXT NOT NULL, label TEXT NOT NULL, details TEXT NOT NULL, snapshot TEXT NOT NULL,
  clip TEXT NOT NULL, clip_offset REAL NOT NULL, blurred TEXT NOT NULL);
CREATE INDEX events_by_camera ON events(camera, id, label, type);
CREATE INDEX events_by_label ON events(label, id, type);
CREATE INDEX events_by_type ON events(type, id);
CREATE INDEX events_by_time ON events(id, type);
CREATE TABLE counts(camera TEXT, kind TEXT, place TEXT, minute INTEGER, label TEXT,
  entered INTEGER, forward INTEGER, backward INTEGER,
  PRIMARY KEY(camera, kind, place, minute, label)) WITHOUT ROWID;
CREATE TABLE totals(camera TEXT, kind TEXT, place TEXT, label TEXT,
  entered INTEGER, forward INTEGER, backward INTEGER,
  PRIMARY KEY(camera, kind, place, label)) WITHOUT ROWID;
CREATE TABLE played(camera TEXT, digest TEXT, seconds REAL, finished INTEGER,
  PRIMARY KEY(camera, digest)) WITHOUT ROWID;
CREATE TABLE index_model(digest TEXT NOT NULL, model TEXT NOT NULL, text_model TEXT NOT NULL);
CREATE TABLE sources(id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, blurred TEXT NOT NULL,
  digest TEXT NOT NULL, seconds REAL NOT NULL DEFAULT -1, has_objects INTEGER NOT NULL DEFAULT 0,
  complete INTEGER NOT NULL DEFAULT 0, UNIQUE(name, blurred));
CREATE TABLE moments(id INTEGER PRIMARY KEY AUTOINCREMENT, source INTEGER NOT NULL, time INTEGER,
  seconds REAL NOT NULL, label TEXT NOT NULL, track_id INTEGER, x INTEGER, y INTEGER, w INTEGER,
  h INTEGER, picture BLOB NOT NULL);
CREATE INDEX moments_by_source ON moments(source);
CREATE INDEX moments_by_time ON moments(time);
CREATE TABLE vectors(id INTEGER PRIMARY KEY, source INTEGER NOT NULL, time INTEGER,
  scale REAL NOT NULL, levels BLOB NOT NULL);
)";

void check(sqlite3* connection, int status) {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  const char* file = sqlite3_db_filename(connection, "main");
  const int cause = (status & 0xFF) == SQLITE_IOERR ? sqlite3_system_errno(connection) : 0;
  fail("{}: {}{}", file != nullptr ? file : Database::kFileName, sqlite3_errmsg(connection),
       cause != 0 ? fmt::format(" ({})", std::generic_category().message(cause)) : "");
}

int bind(sqlite3_stmt* statement, int number, const SqlValue& value) {
  if (const auto* whole = std::get_if<int64_t>(&value))
    return sqlite3_bind_int64(statement, number, *whole);
  if (const auto* real = std::get_if<double>(&value))
    return sqlite3_bind_double(statement, number, *real);
  if (const auto* text = std::get_if<std::string>(&value))
    return sqlite3_bind_text64(statement, number, text->data(), text->size(), SQLITE_TRANSIENT,
                               SQLITE_UTF8);
  if (const auto* blob = std::get_if<Blob>(&value))
    return sqlite3_bind_blob64(statement, number, blob->bytes.data(), blob->bytes.size(),
                               SQLITE_TRANSIENT);
  return SQLITE_OK;
}

}  // namespace

Rows::Rows(sqlite3* connection, const std::string& sql, const std::vector<SqlValue>& values)
    : statement_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* statement = nullptr;
  check(connection, sqlite3_prepare_v2(connection, sql.c_str(), -1, &statement, nullptr));
  statement_.reset(statement);
  for (int i = 0; i < std::ssize(values); ++i) check(connection, bind(statement, i + 1, values[i]));
}

bool Rows::next() {
  const int status = sqlite3_step(statement_.get());
  check(sqlite3_db_handle(statement_.get()), status);
  return status == SQLITE_ROW;
}

bool Rows::is_null(int column) const {
  return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}
int64_t Rows::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }
double Rows::real(int column) const { return sqlite3_column_double(statement_.get(), column); }

std::string_view Rows::bytes(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {start, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

Database::Database(const std::filesystem::path& folder, Access access)
    : folder_(folder), connection_(nullptr, sqlite3_close_v2) {
  // An absolute path is never taken for one of SQLite's URIs.
  const std::filesystem::path file = std::filesystem::absolute(folder) / kFileName;
  std::error_code refusal;
  require(access == Access::create || std::filesystem::exists(file, refusal),
          "there is no {}. clnn index makes one, and --data names its folder", file.string());
  std::filesystem::create_directories(folder, refusal);
  require(!refusal, "cannot make the folder {}: {}", folder.string(), refusal.message());
  sqlite3* connection = nullptr;
  const int status =
      sqlite3_open_v2(file.c_str(), &connection,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  require(status == SQLITE_OK, "cannot open {}: {}", file.string(), sqlite3_errmsg(connection));
  sqlite3_busy_timeout(connection, kPatienceMs);
  // The log's files then need no new room when the disk is full.
  int keeps_log = 1;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_PERSIST_WAL, &keeps_log);
  execute("PRAGMA synchronous = FULL");
  execute("PRAGMA journal_size_limit = 8388608");
  check_schema();
}

void Database::check_schema() {
  const auto number = [&](const char* sql) {
    Rows row = query(sql);
    return row.next() ? row.integer(0) : 0;
  };
  const auto is_empty = [&] { return number("SELECT count(*) FROM sqlite_master") == 0; };
  if (is_empty()) {
    execute("PRAGMA page_size = 16384");
    execute("PRAGMA journal_mode = WAL");
    transaction([&] {
      if (!is_empty()) return;  // Another connection was first.
      const std::string sql =
          fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {};", kSchema,
                      kApplicationId, kVersion);
      check(connection_.get(),
            sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
    });
  }
  const std::string file = folder_ / kFileName;
  require(number("PRAGMA application_id") == kApplicationId, "{} is another program's database",
          file);
  const int64_t version = number("PRAGMA user_version");
  require(version == kVersion, "{} has version {}, and this release reads version {}. Upgrade clnn",
          file, version, kVersion);
}

Rows Database::query(const std::string& sql, const std::vector<SqlValue>& values) const {
  return {connection_.get(), sql, values};
}

int Database::execute(const std::string& sql, const std::vector<SqlValue>& values) {
  for (Rows rows = query(sql, values); rows.next();) {
  }
  return sqlite3_changes(connection_.get());
}

int64_t Database::last_id() const { return sqlite3_last_insert_rowid(connection_.get()); }

void Database::transaction(const std::function<void()>& change) {
  execute("BEGIN IMMEDIATE");
  try {
    change();
    execute("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace clnn::gst
