// The forms of label files, and the choice of classes.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/base/error.h"
#include "engine/models/label_forms.h"
#include "engine/models/labels.h"
#include "tests/gst/rig/files.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/tiny_model.h"

namespace clnn::gst::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> names(const std::string& file, const std::string& text, size_t count = 3) {
  const ScratchFolder folder;
  return names_in_lines(read_labels_file(folder.write(file, text)), count);
}

TEST(Labels, EveryUsualFormGivesTheSameNames) {
  const std::vector<std::pair<std::string, std::string>> files{
      {"a.txt", "0 cat\n1 big dog\n2 no\n"},
      {"a.txt", "1: cat\n2: 'big dog'\n3: no\n"},
      {"a.txt", "2\tno\n0\tcat\n1\tbig dog"},
      {"a.txt", "# Pets\n\ncat\nbig dog\nno\n"},
      {"a.txt", "__background__\ncat\nbig dog\nno\n"},
      {"a.txt", "- cat\n- big dog\n- no\n"},
      {"a.txt", "cat;big dog;no\n"},
      {"a.csv", "id,name\r\n0,cat\r\n1,\"big dog\"\r\n2,no\r\n"},
      {"a.yaml", "- cat\n- big dog\n- no\n"},
      {"a.YML", "path: x # y\nnames:\n  0: cat\n  1: big dog\n  2: no\n"},
      {"a.yaml", "nc: 3\nnames: ['cat', 'big dog',\n  'no']\n"},
      {"a.json", "\xEF\xBB\xBF[\"cat\", \"big dog\", \"no\"]"},
      {"a.json", R"({"id2label": {"2": "no", "0": "cat", "1": "big dog"}, "x": 1})"},
      {"a.json", R"({"cat": 0, "big dog": 1, "no": 2})"},
      {"a.json", R"({"0": ["n1", "cat"], "1": ["n2", "big dog"], "2": ["n3", "no"]})"}};
  for (const auto& [file, text] : files)
    EXPECT_THAT(names(file, text), ElementsAre("cat", "big dog", "no")) << text;
}

TEST(Labels, NamesThatOnlyLookLikeAFormStayAsTheyAre) {
  EXPECT_THAT(names("a.txt", "20 km/h\n30 km/h\n50 km/h"),
              ElementsAre("20 km/h", "30 km/h", "50 km/h"));
  EXPECT_THAT(names("a.txt", "1 star\n2 stars\n3 stars"),
              ElementsAre("1 star", "2 stars", "3 stars"));
  EXPECT_THAT(names("a.txt", "0\n1\n2"), ElementsAre("0", "1", "2"));
  EXPECT_THAT(names("a.txt", "#\n-\nbackground"), ElementsAre("#", "-", "background"));
  EXPECT_THAT(names("a.txt", "1 cat\n3 dog", 4), ElementsAre("", "cat", "", "dog"));
}

TEST(Labels, ADocumentWithNoNamesIsRefused) {
  for (const char* text : {"train: a\nval: b", "names: [a", "just words", "{0: a, 99999999: b}"})
    EXPECT_THROW(names("a.yaml", text), Error) << text;
}

TEST(Labels, AListMayBeJson) {
  EXPECT_THAT(split_list(R"( ["a, b", "c", 1.5])"), ElementsAre("a, b", "c", "1.5"));
  EXPECT_THAT(split_list("[unk],b"), ElementsAre("[unk]", "b"));
}

// A red, a green and a blue cell: a person, a bicycle and a car, each with a score near 0.9.
std::vector<std::string> found_with(const std::string& properties) {
  const Size size{128, 128};
  const std::string caps = video_caps("RGB", size);
  Picture picture(size, {});
  picture.fill({0, 0, 8, 8}, {255, 0, 0});
  picture.fill({32, 0, 8, 8}, {0, 255, 0});
  picture.fill({64, 0, 8, 8}, {0, 0, 255});
  Harness harness(fmt::format("cldetect model={} {}", tiny_model(), properties));
  harness.set_caps(caps);
  if (!harness.messages().errors.empty()) return harness.messages().errors;
  harness.push(to_buffer(picture, caps));
  std::vector<std::string> labels;
  for (const Object& object : read_objects(harness.pull().get(), size))
    labels.push_back(object.label);
  std::ranges::sort(labels);
  return labels;
}

TEST(Labels, ADetectorKeepsTheChosenClassesEachAtItsThreshold) {
  EXPECT_THAT(found_with("classes=\"car, person\""), ElementsAre("car", "person"));
  EXPECT_THAT(found_with("classes=1"), ElementsAre("bicycle"));
  EXPECT_THAT(found_with("classes=\"car:0.999,person\""), ElementsAre("person"));
  EXPECT_THAT(found_with("classes=\"car:0.5,person\" threshold=0.999"), ElementsAre("car"));
  EXPECT_THAT(found_with(R"(classes="{\"car\":0.999,\"bicycle\":null}")"), ElementsAre("bicycle"));
  EXPECT_THAT(found_with("classes=cars"), ElementsAre(HasSubstr(R"(Did you mean "car")")));
  EXPECT_THAT(found_with("classes=car:60"), ElementsAre(HasSubstr("from 0 to 1")));
}

TEST(Labels, ADetectorDropsSmallBoxes) {
  EXPECT_THAT(found_with("min-size=8"), testing::SizeIs(3));
  EXPECT_THAT(found_with("min-size=9"), testing::IsEmpty());
}

}  // namespace
}  // namespace clnn::gst::test
