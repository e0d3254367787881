#include "tools/clnn/accuracy/picture_set.h"

#include <fmt/ranges.h>
#include <glib.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "gst/files/file_kind.h"
#include "gst/support/ref.h"

namespace clnn::tool {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr size_t kMaxFileMib = 1024;
constexpr int kMaxDepth = 16;

bool is_hidden(const fs::path& path) { return path.filename().string().starts_with('.'); }

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (!is_hidden(entry.path())) entries.push_back(entry.path());
  }
  require(!error, "cannot read the folder {}: {}", folder.string(), error.message());
  std::ranges::sort(entries);
  return entries;
}

std::vector<fs::path> photos_in(const fs::path& folder) {
  std::vector<fs::path> photos = entries_of(folder);
  std::erase_if(photos, [](const fs::path& each) {
    return !fs::is_regular_file(each) || gst::photo_format_in(each).empty();
  });
  return photos;
}

// By their ids, and where each is then.
std::map<int64_t, int> sort_by_id(Json& list) {
  std::ranges::stable_sort(list.get_ref<Json::array_t&>(), {},
                           [](const Json& each) { return each.at("id").get<int64_t>(); });
  std::map<int64_t, int> places;
  for (const Json& each : list) {
    const int64_t id = each.at("id");
    require(places.emplace(id, places.size()).second, "the id {} is used twice", id);
  }
  return places;
}

std::string plain(const std::string& name) {
  std::string text = OwnedString(g_utf8_casefold(valid_text(name.c_str()).c_str(), -1)).get();
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return text;
}

// ImageNet's labels are like "n01440764 tench, Tinca tinca", and a folder may have either part.
std::vector<std::string> spellings(const std::string& label) {
  std::vector all{plain(label), plain(label.substr(0, label.find(',')))};
  const size_t space = label.find(' ');
  if (space == 9 && label[0] == 'n' && g_ascii_isdigit(label[1])) {
    all.push_back(label.substr(0, space));
    all.push_back(plain(label.substr(space, label.find(',') - space)));
  }
  return all;
}

}  // namespace

PictureSet parse_coco(std::string_view text, const fs::path& folder) try {
  // Outlines are most of such a file.
  Json document = Json::parse(text, [](int depth, Json::parse_event_t event, Json& value) {
    require(depth <= kMaxDepth, "it is nested more than {} deep", kMaxDepth);
    return event != Json::parse_event_t::key || value != "segmentation";
  });
  PictureSet set{.has_boxes = true};
  const std::map pictures = sort_by_id(document.at("images"));
  const std::map classes = sort_by_id(document.at("categories"));
  for (const Json& each : document["images"]) {
    set.pictures.push_back({folder / each.at("file_name").get<std::string>(),
                            each["id"],
                            {each.value("width", 0), each.value("height", 0)}});
  }
  for (const Json& each : document["categories"])
    set.classes.push_back({each.at("name"), each["id"]});
  for (const Json& each : document.at("annotations")) {
    const auto [x, y, width, height] = each.at("bbox").get<std::array<float, 4>>();
    const int64_t picture = each.at("image_id");
    const int64_t category = each.at("category_id");
    require(
        pictures.contains(picture) && classes.contains(category),
        "an annotation has the image_id {} and the category_id {}, and one of them is not listed",
        picture, category);
    const Json crowd = each.value("iscrowd", Json(0));
    set.boxes.push_back({.picture = pictures.at(picture),
                         .class_index = classes.at(category),
                         .box = {x, y, x + width, y + height},
                         .crowd = crowd.is_boolean() ? crowd.get<bool>() : crowd.get<int>() != 0});
  }
  require(!std::ranges::all_of(set.boxes, &CocoBox::crowd), "it has no boxes");
  return set;
} catch (const Json::exception& error) {
  const std::string_view cause = error.what();  // It starts with the exception's name.
  fail("it is not in COCO's format: {}", cause.substr(cause.find(' ') + 1));
}

PictureSet read_coco(const fs::path& file, const fs::path& folder) {
  PictureSet set = with_context("cannot use " + file.string(),
                                [&] { return parse_coco(read_file(file, kMaxFileMib), folder); });
  for (const PictureSet::Picture& picture : set.pictures) {
    require(fs::is_regular_file(picture.file), "{} lists {}, which is missing; check --images",
            file.string(), picture.file.string());
  }
  return set;
}

PictureSet read_class_folders(const fs::path& folder) {
  PictureSet set;
  for (const fs::path& each : entries_of(folder)) {
    if (!fs::is_directory(each)) continue;
    for (const fs::path& photo : photos_in(each))
      set.pictures.push_back({.file = photo, .class_index = static_cast<int>(set.classes.size())});
    set.classes.push_back({each.filename()});
  }
  require(!set.pictures.empty(),
          "{} has no folder of photos for each class. For boxes, give their file with --truth",
          folder.string());
  return set;
}

PictureSet read_unlabelled(std::span<const fs::path> named) {
  PictureSet set;
  for (const fs::path& each : named) {
    for (const fs::path& photo : fs::is_directory(each) ? photos_in(each) : std::vector{each})
      set.pictures.push_back({photo});
  }
  require(!set.pictures.empty(),
          "there are no photos; name some, or give labelled ones with --images");
  return set;
}

std::vector<std::optional<int>> match_classes(const std::vector<std::string>& labels,
                                              const PictureSet& set) {
  std::map<std::string, int> by_name;
  for (int i = 0; i < std::ssize(set.classes); ++i) by_name.emplace(plain(set.classes[i].name), i);
  std::vector<std::optional<int>> classes(labels.size());
  std::vector<bool> is_matched(set.classes.size());
  bool in_order = labels.size() == set.classes.size();
  for (int i = 0; i < std::ssize(labels); ++i) {
    for (const std::string& spelling : spellings(labels[i])) {
      if (const auto found = by_name.find(spelling); found != by_name.end())
        classes[i] = found->second;
    }
    if (const std::optional<int> match = classes[i]) is_matched[*match] = true;
    in_order &= classes[i].value_or(i) == i;
  }
  std::vector<std::string> missing;
  for (int i = 0; i < std::ssize(set.classes); ++i) {
    if (in_order) classes[i] = i;
    if (!in_order && !is_matched[i]) missing.push_back(set.classes[i].name);
  }
  // A detector may know only some of the classes, but every picture of a folder has to count.
  const size_t shown = std::min<size_t>(missing.size(), 5);
  require(missing.empty() || (set.has_boxes && missing.size() < set.classes.size()),
          "the model has no class called \"{}\"; name its {} classes with --labels-file",
          fmt::join(std::span(missing).first(shown), "\" or \""), labels.size());
  return classes;
}

}  // namespace clnn::tool
