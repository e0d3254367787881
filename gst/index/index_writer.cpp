#include "gst/index/index_writer.h"

#include "engine/base/error.h"
#include "gst/record/host_pixels.h"

namespace clnn::gst {
namespace {

constexpr size_t kUsualBacklog = 8;
constexpr size_t kLongestBacklog = 128;
constexpr int kThumbnailSide = 256;
constexpr unsigned kThumbnailQuality = 75;

std::string thumbnail_of(const PhotoFrame& photo) {
  const Rect all{0, 0, photo.info.width, photo.info.height};
  return encode_photo(
      host_photo(photo.pixels.get(), photo.info, photo.orientation, all, kThumbnailSide), "JPEG",
      false, kThumbnailQuality);
}

}  // namespace

IndexWriter::IndexWriter(Options options, Report report)
    : options_(std::move(options)), report_(std::move(report)), database_(options_.folder) {
  require_index_model(database_, options_.files, true);
  source_ = open_source(database_, options_.source, options_.blurred, options_.digest);
  done_seconds_ = source_.seconds;
  thread_ = std::jthread([this] {
    try {
      run();
    } catch (const std::exception& error) {
      report_(error.what(), true);
      const std::lock_guard lock(mutex_);
      has_failed_ = true;
      waiting_.clear();
      changed_.notify_all();
    }
  });
}

IndexWriter::~IndexWriter() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  changed_.notify_all();
}

bool IndexWriter::is_behind() const {
  const std::lock_guard lock(mutex_);
  return waiting_.size() >= kUsualBacklog;
}

void IndexWriter::add(Item item) {
  std::unique_lock lock(mutex_);
  if (!options_.digest.empty())
    changed_.wait(lock, [&] { return waiting_.size() < kUsualBacklog; });
  if (has_failed_ || waiting_.size() >= kLongestBacklog) return;
  waiting_.push_back(std::move(item));
  changed_.notify_all();
}

void IndexWriter::wait_until_stored() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return has_failed_ || (waiting_.empty() && !is_busy_); });
}

void IndexWriter::run() {
  const Embedder embedder(Engine::open(options_.device), options_.files.model);
  while (true) {
    std::unique_lock lock(mutex_);
    is_busy_ = false;
    changed_.notify_all();
    changed_.wait(lock, [&] { return is_stopping_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    is_busy_ = true;
    std::vector<Item> items;
    for (; !waiting_.empty() && items.size() < embedder.capacity(); waiting_.pop_front())
      items.push_back(std::move(waiting_.front()));
    changed_.notify_all();
    lock.unlock();
    store(embedder, items);
  }
}

void IndexWriter::store(const Embedder& embedder, std::vector<Item>& items) {
  for (const Item& item : items) source_.seconds = std::max(source_.seconds, item.progress_seconds);
  std::erase_if(items, [](const Item& item) { return !item.photo.pixels; });
  std::vector<PhotoFrame> photos;
  for (Item& item : items) {
    item.moment.picture = thumbnail_of(photos.emplace_back(item.photo));
  }
  const std::vector<std::vector<float>> embeddings = embedder.embed(photos);
  try {
    database_.transaction([&] {
      for (size_t i = 0; i < items.size(); ++i)
        add_moment(database_, source_.id, items[i].moment, embeddings[i]);
      update_source(database_, source_);
    });
  } catch (const Error& error) {
    if (!options_.digest.empty()) throw;
    report_(error.what(), false);
  }
}

}  // namespace clnn::gst
