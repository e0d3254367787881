#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "gst/index/embedder.h"
#include "gst/store/moment_store.h"

namespace clnn::gst {

// Embeds the pictures of one source and stores them, on a thread of its own.
class IndexWriter {
 public:
  struct Options {
    std::filesystem::path folder;
    PromptedModel files;
    std::string device;
    std::string source;
    std::string blurred;
    std::string digest;  // Of a file. Empty for a camera.
  };

  // Without pixels, it only tells how far a file has come.
  struct Item {
    PhotoFrame photo;
    IndexedMoment moment;
    double progress_seconds = -1;
  };

  // Gets each failure on the thread. After a fatal one, all items are dropped. For a camera, only
  // those of the model are fatal.
  using Report = std::function<void(const std::string& cause, bool is_fatal)>;

  // Throws Error if the store cannot be opened, or holds another model's embeddings.
  IndexWriter(Options options, Report report);
  // Waits until all is stored.
  ~IndexWriter();

  // The stream time up to which an earlier run has indexed the file.
  double done_seconds() const { return done_seconds_; }
  bool is_behind() const;
  // For a file it waits while the thread is behind. For a camera it drops what is far too much.
  void add(Item item);
  void wait_until_stored();

 private:
  void run();
  void store(const Embedder& embedder, std::vector<Item>& items);

  const Options options_;
  const Report report_;
  Database database_;
  IndexedSource source_;
  double done_seconds_ = -1;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Item> waiting_;
  bool is_busy_ = true;
  bool has_failed_ = false;
  bool is_stopping_ = false;
  std::jthread thread_;
};

}  // namespace clnn::gst
