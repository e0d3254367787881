#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "engine/models/class_names.h"
#include "gst/publish/result_format.h"

namespace clnn::gst {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kCocoClasses = 80;
constexpr int kCocoCategories = 91;  // With the numbers that the data set does not use.

std::optional<int> coco_category(const std::string& label) {
  static const std::vector<std::string> kNames = usual_names(kCocoCategories);
  const auto found = std::ranges::find(kNames, label);
  return found == kNames.end() ? std::nullopt : std::optional<int>(found - kNames.begin());
}

// A user's own classes may share some names with COCO's, and keep their own numbers.
bool is_coco(const Vocabulary& vocabulary) {
  const auto known = [](const std::vector<std::string>& labels) {
    return std::ranges::count_if(labels, [](const auto& label) { return !!coco_category(label); });
  };
  const size_t classes = vocabulary.given.size() + vocabulary.left_out.size();
  if (classes == 1) return vocabulary.given == std::vector<std::string>{"person"};
  return classes <= kCocoCategories &&
         known(vocabulary.given) + known(vocabulary.left_out) > 3 * kCocoClasses / 4;
}

double hundredths(float number) { return std::round(number * 100.0) / 100; }

// COCO's uncompressed run lengths: down each column, starting with pixels outside the mask.
std::vector<int> run_lengths(const Mask& mask, Size picture) {
  const auto cell = [](int pixel, float low, float extent, int cells) {
    const float place = (static_cast<float>(pixel) + 0.5F - low) / extent;
    return place >= 0 && place < 1 ? static_cast<int>(place * static_cast<float>(cells)) : -1;
  };
  std::vector<int> runs{0};
  const auto add = [&](bool inside, int pixels) {
    if (inside == (runs.size() % 2 == 1)) runs.push_back(0);
    runs.back() += pixels;
  };
  for (int x = 0; x < picture.width; ++x) {
    const int column = cell(x, mask.area.left, mask.area.width(), mask.size.width);
    if (column < 0) add(false, picture.height);
    for (int y = 0; column >= 0 && y < picture.height; ++y) {
      const int row = cell(y, mask.area.top, mask.area.height(), mask.size.height);
      add(row >= 0 && mask.cells->at(static_cast<size_t>(row) * mask.size.width + column) != 0, 1);
    }
  }
  return runs;
}

// As the text that pycocotools wants in results: five bits a character, and from the fourth run on
// the difference to the one before last.
std::string compressed(const std::vector<int>& runs) {
  std::string text;
  for (size_t i = 0; i < runs.size(); ++i) {
    int rest = runs[i] - (i > 2 ? runs[i - 2] : 0);
    for (bool more = true; more;) {
      const int bits = rest & 0x1F;
      rest >>= 5;
      more = rest != ((bits & 0x10) != 0 ? -1 : 0);
      text += static_cast<char>('0' + bits + (more ? 0x20 : 0));
    }
  }
  return text;
}

class CocoFormat : public ResultFormat {
 public:
  FileLayout layout() const override {
    return {[](std::string_view start, std::string_view /*header*/) {
              return begins_with_header(start, "[\n{\"image_id\":") ||
                     begins_with_header(start, "[\n]");
            },
            "[", true};
  }

  void look_at(const Stream& stream, const PublishedFrame& /*frame*/) override {
    require(!is_closed_, "The COCO file is complete, and takes no frames after the stream's end");
    numbers_as_coco_ = std::ranges::all_of(stream.stamps, [](const Stamp& stamp) {
      return !stamp.vocabulary || is_coco(*stamp.vocabulary);
    });
  }

  std::vector<std::string> lines(const PublishedFrame& frame) override {
    std::vector<std::string> entries;
    for (const Object& object : frame.objects) {
      entries.push_back((std::exchange(has_entries_, true) ? "," : "") +
                        entry(object, frame).dump());
    }
    return entries;
  }

  std::vector<std::string> closing() override {
    if (std::exchange(is_closed_, true)) return {};
    return {"]"};
  }

 private:
  Json entry(const Object& object, const PublishedFrame& frame) const {
    const Box& box = object.box;
    Json fields{{"image_id", frame.number.value_or(0)},
                {"category_id", category_id(object)},
                {"bbox",
                 {hundredths(box.left), hundredths(box.top), hundredths(box.width()),
                  hundredths(box.height())}},
                {"score", std::round(object.confidence.value_or(1) * 1e5) / 1e5}};
    if (object.track_id) fields["track_id"] = *object.track_id;
    for (const auto& [at, confidence] : object.keypoints) {
      Json& list = fields["keypoints"];
      for (const float number : {at.x, at.y, confidence}) list.push_back(hundredths(number));
    }
    if (object.mask) {
      fields["segmentation"] = {
          {"size", {frame.resolution.height, frame.resolution.width}},
          {"counts", compressed(run_lengths(*object.mask, frame.resolution))}};
    }
    return fields;
  }

  int category_id(const Object& object) const {
    const int index = object.label_id.value_or(0);
    if (!numbers_as_coco_) return index;
    // Older models spell a few of the 80 otherwise, such as "sofa", but keep their order.
    static const std::vector<std::string> kEighty = usual_names(kCocoClasses);
    return coco_category(object.label)
        .value_or(index >= 0 && index < kCocoClasses && object.label_id
                      ? coco_category(kEighty[index]).value_or(index)
                      : index);
  }

  bool numbers_as_coco_ = false;
  bool has_entries_ = false;
  bool is_closed_ = false;
};

}  // namespace

std::unique_ptr<ResultFormat> coco_format() { return std::make_unique<CocoFormat>(); }

}  // namespace clnn::gst
