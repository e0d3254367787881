#include <fmt/ranges.h>

#include "gst/index/searcher.h"
#include "gst/meta/frame_json.h"
#include "tools/clnn/accuracy/contact_sheet.h"
#include "tools/clnn/media/playback.h"
#include "tools/clnn/report.h"

namespace clnn::tool {
namespace {

std::string time_of(const gst::IndexedMoment& moment) {
  if (moment.time) return gst::utc_text(*moment.time);
  const auto tenths = static_cast<int64_t>(moment.seconds * 10);
  return fmt::format("{}:{:02}:{:02}.{}", tenths / 36000, tenths / 600 % 60, tenths / 10 % 60,
                     tenths % 10);
}

std::string object_of(const gst::IndexedMoment& moment) {
  return moment.track_id ? fmt::format("{} #{}", moment.label, *moment.track_id) : moment.label;
}

void write_sheet(const std::filesystem::path& file,
                 const std::vector<gst::IndexedMoment>& moments) {
  std::vector<gst::PhotoFrame> photos;
  std::vector<std::string> titles;
  for (const gst::IndexedMoment& moment : moments) {
    photos.push_back(gst::decode_photo(moment.picture, "JPEG").at(0));
    titles.push_back(fmt::format("{}. {} {}", photos.size(), time_of(moment),
                                 std::filesystem::path(moment.source).filename().string()));
  }
  with_context("cannot write " + file.string(), [&] { write_gallery(file, photos, titles); });
}

}  // namespace

void search(const Options& options) {
  require(options.inputs.empty() != options.input.empty(), "give either words or --like PICTURE");
  // GStreamer's plugins take time to find, and words need none.
  if (!options.input.empty() || !options.output.empty()) start_gstreamer();
  gst::Searcher searcher(
      {data_folder(options), {options.model, options.text_model}, options.device});
  gst::Filter filter{options.source};
  if (std::error_code absent; std::filesystem::is_regular_file(filter.camera, absent))
    filter.camera = std::filesystem::canonical(filter.camera);
  const std::vector<gst::IndexedMoment> moments =
      options.input.empty()
          ? searcher.by_words(fmt::to_string(fmt::join(options.inputs, " ")), filter, options.count)
          : searcher.by_picture(options.input, filter, options.count);
  require(!moments.empty(), "the index has no moments{}",
          options.source.empty() ? "" : " of " + options.source);
  if (!options.output.empty()) write_sheet(options.output, moments);
  Json list = Json::array();
  for (const gst::IndexedMoment& moment : moments) {
    list.push_back(gst::moment_json(moment));
    if (!options.json)
      fmt::print("{:3}  {:.3f}  {}  {}  {}\n", list.size(), moment.score, time_of(moment),
                 moment.source, object_of(moment));
  }
  if (options.json) print_json({{"moments", list}});
}

}  // namespace clnn::tool
