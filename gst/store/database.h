#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

// The SQLite file of a data folder. Every call throws Error with the file and the cause.

namespace clnn::gst {

struct Blob {
  std::string_view bytes;
};
using SqlValue = std::variant<std::nullptr_t, int64_t, double, std::string, Blob>;

class Rows {
 public:
  Rows(sqlite3* connection, const std::string& sql, const std::vector<SqlValue>& values);

  // Steps to the first row, and then to each further one.
  bool next();
  bool is_null(int column) const;
  int64_t integer(int column) const;
  double real(int column) const;
  // Valid until next().
  std::string_view bytes(int column) const;
  std::string text(int column) const { return std::string(bytes(column)); }

 private:
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

// One connection, for one thread at a time. Any number may be open, in any processes.
class Database {
 public:
  enum class Access { create, existing };
  static constexpr const char* kFileName = "site.db";

  explicit Database(const std::filesystem::path& folder, Access access = Access::create);

  const std::filesystem::path& folder() const { return folder_; }
  Rows query(const std::string& sql, const std::vector<SqlValue>& values = {}) const;
  // Returns the number of rows that it changed.
  int execute(const std::string& sql, const std::vector<SqlValue>& values = {});
  int64_t last_id() const;
  // All of its changes are on the disk when this returns, or none.
  void transaction(const std::function<void()>& change);

 private:
  void check_schema();

  std::filesystem::path folder_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace clnn::gst
