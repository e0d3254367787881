// Each real model through its element, with no property but its path, against ONNX Runtime's
// results.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <list>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "gst/meta/frame_results.h"
#include "tests/gst/rig/files.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/support/shared_data.h"

namespace clnn::gst::test {
namespace {

using nlohmann::json;

std::string path(const std::string& name) { return clnn::test::shared_data() / name; }

Box box_from(const json& edges) { return {edges.at(0), edges.at(1), edges.at(2), edges.at(3)}; }

float distance_to(Point point, const json& expected) {
  return std::hypot(point.x - expected.at(0).get<float>(), point.y - expected.at(1).get<float>());
}

// A decoded picture: `FILE` or `FILE#FRAME`.
struct Still {
  explicit Still(const std::string& name) {
    const size_t mark = name.find('#');
    // As the references were made: jpegdec would drop three quarters of a 4:4:4 picture's colour.
    const char* decoder = name.starts_with("media/coco") ? "jpegparse ! avdec_mjpeg"
                                                         : "decodebin force-sw-decoders=true";
    const auto pipeline = adopt(gst_parse_launch(
        fmt::format(
            R"(filesrc location="{}" ! {} ! video/x-raw ! appsink name=sink sync=false max-buffers=1)",
            path(name.substr(0, mark)), decoder)
            .c_str(),
        nullptr));
    gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
    const auto sink = adopt(gst_bin_get_by_name(GST_BIN(pipeline.get()), "sink"));
    Ref<GstSample> sample;
    for (int left = mark == std::string::npos ? 0 : std::stoi(name.substr(mark + 1)); left >= 0;
         --left) {
      GstSample* next = nullptr;
      g_signal_emit_by_name(sink.get(), "try-pull-sample", 30 * GST_SECOND, &next);
      if (next == nullptr) {
        gst_element_set_state(pipeline.get(), GST_STATE_NULL);
        throw std::runtime_error(fmt::format("`{}` gave no picture of {}", decoder, name));
      }
      sample = adopt(next);
    }
    buffer = adopt(gst_buffer_copy_deep(gst_sample_get_buffer(sample.get())));
    // The references take every pixel to be square.
    const auto square = adopt(gst_caps_copy(gst_sample_get_caps(sample.get())));
    gst_caps_set_simple(square.get(), "pixel-aspect-ratio", GST_TYPE_FRACTION, 1, 1, nullptr);
    caps = OwnedString(gst_caps_to_string(square.get())).get();
    const GstVideoInfo info = video_info(caps);
    size = {info.width, info.height};
    gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  }

  std::vector<Object> objects() const { return read_objects(buffer.get(), size); }
  Findings findings() const {
    const std::vector<Object> all = objects();
    return all.empty() ? read_frame_results(buffer.get(), size).findings : all[0].findings;
  }

  Ref<GstBuffer> buffer;
  std::string caps;
  Size size;
};

class Models : public testing::Test {
 protected:
  void SetUp() override { SHARED_FILE_OR_SKIP(model, "expected/ocr_chain.json"); }

  static json reference(const std::string& model) {
    return json::parse(read_text(path("expected/" + model + ".json")));
  }

  // Earlier elements stay, and keep their models built.
  void pass(Still& still, const std::string& element, const std::string& model,
            const std::string& more = "") {
    Harness& harness = harnesses_.emplace_back(
        fmt::format(R"({} model="{}" {})", element, path("models/" + model + ".onnx"), more));
    harness.set_caps(still.caps);
    harness.push(std::move(still.buffer));
    still.buffer = harness.pull();
    for (const std::string& warning : harness.messages().warnings) ADD_FAILURE() << warning;
  }

  // A picture with a `roi` gets that as its one object.
  Still run(const json& result, const std::string& element, const std::string& model,
            std::string more = "") {
    Still still(result.at("picture"));
    if (!result.value("roi", json()).is_null()) {
      attach_objects(still.buffer.get(), still.size,
                     std::vector<Object>{{box_from(result.at("roi")), "region"}});
      more += " inference-region=roi-list";
    }
    pass(still, element, model, more);
    return still;
  }

  static const Object* nearest(const std::vector<Object>& objects, const json& expected) {
    const Box box = box_from(expected.at("box"));
    const auto overlap = [&](const Object& object) {
      return object.label == expected.value("label", object.label)
                 ? intersection_over_union(object.box, box)
                 : 0;
    };
    const auto best = std::ranges::max_element(objects, {}, overlap);
    return best != objects.end() && overlap(*best) > 0.5F ? &*best : nullptr;
  }

 private:
  std::list<Harness> harnesses_;
};

struct DetectorCase {
  const char* model;
  float score_tolerance = 0.05F;
  float least_overlap = 0.9F;
};

class Detectors : public Models, public testing::WithParamInterface<DetectorCase> {};

// Objects near the threshold may come and go with the rounding of a pixel.
TEST_P(Detectors, FindTheExpectedObjectsAndNoOthers) {
  const auto& [model, tolerance, least_overlap] = GetParam();
  const json expected = reference(model);
  const float sure = expected.value("threshold", 0.6F) + tolerance;
  for (const json& result : expected.at("results")) {
    SCOPED_TRACE(result.at("picture").get<std::string>());
    const std::vector<Object> objects =
        run(result, "cldetect", model,
            fmt::format("threshold={} iou-threshold={}", sure - tolerance,
                        expected.value("nms_iou", json()).is_null()
                            ? 1
                            : expected.at("nms_iou").get<float>()))
            .objects();
    std::set<const Object*> matched;
    for (const json& detection : result.at("detections")) {
      const Object* found = nearest(objects, detection);
      matched.insert(found);
      if (detection.at("score") < sure) continue;
      ASSERT_NE(found, nullptr) << detection;
      const Box box = box_from(detection.at("box"));
      // One pixel of a map is much for a small box.
      EXPECT_GE(intersection_over_union(found->box, box), box.area() < 1000 ? 0.7F : least_overlap)
          << detection;
      EXPECT_NEAR(found->confidence.value_or(0), detection.at("score"),
                  box.area() < 1000 ? 2 * tolerance : tolerance)
          << detection;
      for (size_t i = 0; i < found->keypoints.size(); ++i)
        EXPECT_LT(distance_to(found->keypoints[i].at, detection.at("points").at(i)), 1.5)
            << detection;
      EXPECT_EQ(found->keypoints.size() + (found->rotated ? 4 : 0),
                detection.value("points", json()).size());
    }
    for (const Object& object : objects)
      EXPECT_TRUE(matched.contains(&object) || object.confidence < sure + tolerance)
          << object.label << " " << object.box.left;
  }
}

INSTANTIATE_TEST_SUITE_P(
    All, Detectors,
    testing::Values(DetectorCase{"yolox_nano"}, DetectorCase{"nanodet_m_320"},
                    DetectorCase{"nanodet_m_320_qdq", 0.21F, 0.75F}, DetectorCase{"fastestdet"},
                    DetectorCase{"fastestdet_v8_layout"}, DetectorCase{"deimv2_atto", 0.1F},
                    DetectorCase{"yunet_n_dynamic"}, DetectorCase{"ppocr_v3_det"}),
    [](const auto& each) { return each.param.model; });

TEST_F(Models, PoseNetFindsTheJoints) {
  for (const json& result : reference("bodypix_mnv1_050")["results"].get<std::vector<json>>()) {
    SCOPED_TRACE(result.at("picture").get<std::string>());
    const std::vector<Object> people = run(result, "cldetect", "bodypix_mnv1_050").objects();
    ASSERT_FALSE(people.empty());
    float total_off = 0;
    for (size_t i = 0; i < 17; ++i) {
      const json& joint = result.at("joints").at(i);
      EXPECT_EQ(people[0].skeleton->names.at(i), joint.at("label").get<std::string>());
      EXPECT_NEAR(people[0].keypoints.at(i).confidence, joint.at("score"), 0.1) << joint;
      if (joint.at("score") < 0.5) continue;
      // Between two equally good cells, a joint moves by some pixels.
      const float off = distance_to(people[0].keypoints[i].at, joint.at("point"));
      EXPECT_LT(off, 8) << joint;
      total_off += off;
    }
    EXPECT_LT(total_off, 17);
  }
}

TEST_F(Models, PoseNetTellsThreePeopleApart) {
  Still still("media/coco/000000252219.jpg");
  pass(still, "cldetect", "bodypix_mnv1_050");
  const std::vector<Object> people = still.objects();
  EXPECT_EQ(people.size(), 3U);
  for (const json& box :
       reference("yolox_nano")["results"][0]["detections"].get<std::vector<json>>()) {
    if (box.at("label") != "person") continue;
    EXPECT_NE(nearest(people, box), nullptr) << box;
  }
}

TEST_F(Models, SqueezeNetGivesTheBestClasses) {
  for (const json& result : reference("squeezenet_fp16")["results"].get<std::vector<json>>()) {
    const std::vector<Attribute> best =
        run(result, "clclassify", "squeezenet_fp16",
            fmt::format(R"(top-k=5 labels-file="{}")", path("models/labels/imagenet1000.txt")))
            .findings()
            .attributes;
    ASSERT_EQ(best.size(), 5U);
    EXPECT_EQ(best[0].label, result.at("top5").at(0).at("label").get<std::string>());
    EXPECT_EQ(best[0].label_id, result.at("top5").at(0).at("class").get<int>());
    for (size_t i = 0; i < 5; ++i)
      EXPECT_NEAR(best[i].confidence.value_or(0), result.at("top5").at(i).at("score"), 0.07);
  }
}

TEST_F(Models, TheReidModelGivesTheEmbeddings) {
  for (const json& result : reference("reid_retail_0288")["results"].get<std::vector<json>>()) {
    const std::vector<float> ours =
        run(result, "clclassify", "reid_retail_0288").findings().attributes.at(0).embedding;
    const std::vector<float> theirs = result.at("embedding");
    ASSERT_EQ(ours.size(), theirs.size());
    EXPECT_GT(std::inner_product(ours.begin(), ours.end(), theirs.begin(), 0.0), 0.99);
  }
}

TEST_F(Models, TheRecogniserReadsWithItsDictionaryAndWithout) {
  for (const json& result : reference("ppocr_v2_rec_en")["results"].get<std::vector<json>>()) {
    for (const std::string& labels :
         {std::string(), fmt::format(R"(labels-file="{}")", path("models/labels/ppocr_en.txt"))}) {
      const Attribute text =
          run(result, "clclassify", "ppocr_v2_rec_en", labels).findings().attributes.at(0);
      EXPECT_EQ(text.label, result.at("text").get<std::string>());
      EXPECT_NEAR(text.confidence.value_or(0), result.at("score"), 0.03);
    }
  }
}

TEST_F(Models, TheTwoTextModelsReadTheSigns) {
  int sure_lines = 0;
  for (const json& result : reference("ocr_chain")["results"].get<std::vector<json>>()) {
    Still still = run(result, "cldetect", "ppocr_v3_det");
    pass(still, "clclassify", "ppocr_v2_rec_en", "object-class=text");
    const std::vector<Object> lines = still.objects();
    for (const json& line : result.at("lines")) {
      if (line.at("score") < 0.94 || box_from(line.at("box")).area() < 3000) continue;
      const Object* found = nearest(lines, line);
      ASSERT_NE(found, nullptr) << line;
      EXPECT_EQ(found->findings.attributes.at(0).label, line.at("text").get<std::string>());
      ++sure_lines;
    }
  }
  EXPECT_GE(sure_lines, 12);
}

// The share of the frame's pixels for which `holds(x, y, class)`.
template <typename Test>
double share_of(const Mask& mask, Size frame, Test holds) {
  int count = 0;
  for (int y = 0; y < frame.height; ++y) {
    for (int x = 0; x < frame.width; ++x) {
      const int row = (2 * y + 1) * mask.size.height / (2 * frame.height);
      count += holds(x, y,
                     mask.cells->at(row * mask.size.width +
                                    (2 * x + 1) * mask.size.width / (2 * frame.width)));
    }
  }
  return static_cast<double>(count) / (frame.width * frame.height);
}

TEST_F(Models, DeepLabGivesTheMasks) {
  for (const json& result : reference("deeplabv3_mnv2_257")["results"].get<std::vector<json>>()) {
    const Still still = run(result, "clsegment", "deeplabv3_mnv2_257");
    const Segmentation found = still.findings().segmentations.at(0);
    const Picture expected =
        Picture::read_png(path("expected/" + result.at("mask").get<std::string>()));
    EXPECT_GT(share_of(found.classes, still.size,
                       [&](int x, int y, int ours) { return ours == expected.at(x, y)[0]; }),
              0.985);
    for (const json& region : result.at("regions"))
      EXPECT_EQ(found.labels->at(region.at("class")), region.at("label").get<std::string>());
  }
}

TEST_F(Models, BodyPixMasksThePersonWhoseJointsItFinds) {
  const json result = reference("bodypix_mnv1_050")["results"][0];
  const Still still = run(result, "clsegment", "bodypix_mnv1_050");
  const Mask mask = still.findings().segmentations.at(0).classes;
  const auto inside = [&](const Rect& area) {
    return share_of(mask, still.size,
                    [&](int x, int y, int person) {
                      return person == 1 && x >= area.x && x < area.x + area.width && y >= area.y &&
                             y < area.y + area.height;
                    }) *
           still.size.width * still.size.height / (area.width * area.height);
  };
  EXPECT_GT(inside({260, 200, 110, 200}), 0.98);  // Between the shoulders and the hips.
  EXPECT_LT(inside({0, 0, 140, 480}), 0.02);
}

}  // namespace
}  // namespace clnn::gst::test
