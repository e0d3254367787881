#pragma once

#include "engine/base/file_descriptor.h"
#include "tools/clnn/serve/camera.h"
#include "tools/clnn/serve/model_check.h"

namespace clnn::tool {

// A running site. Use it from the main thread.
class Service {
 public:
  // Gives the site as its user states it now.
  using Reader = std::function<gst::Site()>;

  // Checks the site and opens its data folder, but starts nothing. Throws Error.
  explicit Service(Reader reader);

  void start();
  // Restarts only the cameras whose change needs it. On an Error, all stays as it was.
  void reload();
  // Applies a camera's new layout at once, and saves it. On an Error, all stays as it was.
  void edit(const std::string& camera, const nlohmann::json& layout);
  // Blocks until every file is finished. Throws Error if results were left unstored.
  void stop();

  // With the page's edits.
  const gst::Site& site() const { return site_; }
  // Null if there is none of that name.
  Camera* camera(const std::string& name) const;
  gst::Database& database() { return *database_; }
  StoreWriter::Status store_status() const { return writer_->status(); }
  // Of the site as a whole, for its users.
  std::vector<std::string> problems() const;
  bool is_disk_full() const;
  // Whether pictures that hide those labels, a JSON array, hide all that the site now wants hidden.
  bool may_show(const std::string& source, const std::string& blurred) const;

 private:
  void follow_site();

  Reader reader_;
  ModelCheck models_;
  std::map<std::string, size_t> gpus_;  // By camera.
  gst::Site stated_;
  gst::Site site_;
  std::string reload_problem_;
  FileDescriptor lock_;
  std::optional<gst::Database> database_;
  std::optional<StoreWriter> writer_;
  std::map<std::string, std::unique_ptr<Camera>> cameras_;
  std::map<std::string, std::unique_ptr<Camera>> leaving_;
};

// With the page's edits, and with its cameras spread over the GPUs. Throws Error for a mistake.
gst::Site complete_site(gst::Site stated, ModelCheck& models, std::map<std::string, size_t>& gpus);

}  // namespace clnn::tool
