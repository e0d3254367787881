#include "tests/fuzz/targets.h"

#include <glib.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "engine/base/files.h"
#include "engine/device/disk_cache.h"
#include "engine/dispatch/tuning_cache.h"
#include "engine/models/class_choice.h"
#include "engine/models/class_names.h"
#include "engine/models/hub_config.h"
#include "engine/models/label_forms.h"
#include "engine/models/labels.h"
#include "engine/models/model_info.h"
#include "engine/models/prepared_model.h"
#include "engine/models/prompts/byte_pairs.h"
#include "engine/models/side_file.h"
#include "engine/onnx/model.h"
#include "engine/runtime/loaded_program.h"
#include "gst/elements/elements.h"
#include "gst/files/demuxer_repairs.h"
#include "gst/files/file_kind.h"
#include "gst/publish/result_format.h"
#include "gst/site/page_edits.h"
#include "gst/support/secret_property.h"
#include "gst/video/exif_orientation.h"
#include "gst/video/jpeg_exif.h"
#include "gst/zones/zone_counter.h"
#include "tests/fuzz/model_from_bytes.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/tiny_detectors.h"
#include "tools/clnn/accuracy/picture_set.h"

namespace clnn::test {
namespace {

using namespace std::string_literals;
using Seeds = std::vector<std::string>;

const ScratchFolder& folder() {
  static const ScratchFolder scratch;
  return scratch;
}

void expect(bool condition, const char* fault) {
  if (!condition) throw std::logic_error(fault);
}

// All of a build that needs no driver, for a CPU and for a card with tensor cores.
void plan_kernels(const Topology& topology) {
  for (const bool card : {false, true}) {
    DeviceInfo device{.name = "test", .max_group_size = 256, .max_allocation_bytes = 1U << 30};
    device.kind = card ? DeviceKind::discrete_gpu : DeviceKind::cpu;
    device.ptx_architecture = card ? 80 : 0;
    const Target target = target_of(device);
    const Layout layout = plan_steps(topology, target, {.reorder_inputs = card});
    plan_memory(layout, 1, device.max_allocation_bytes, true);
    for (const Step& step : layout.steps) {
      const Problem problem{step, target};
      const std::string source = text_of(match(problem).at(0).dispatch(problem).source).source;
      expect(source.find(kNameMark) == std::string::npos, "a name is in a kernel's source");
    }
  }
}

void read_model_file(const std::string& bytes) {
  plan_kernels(prepare_model(read_onnx_model(folder().write("model.onnx", bytes))).topology);
}

Seeds model_files() {
  Seeds files;
  for (const DetectorLayout layout : {DetectorLayout::yolox, DetectorLayout::yolov5,
                                      DetectorLayout::yolov8, DetectorLayout::end_to_end}) {
    OnnxBuilder model = tiny_detector(layout, 3);
    model.model().metadata = {{"names", "{0: 'a', 1: 'b', 2: 'c'}"}, {"imgsz", "[128, 128]"}};
    model.save(folder() / "seed.onnx");
    files.push_back(read_file(folder() / "seed.onnx"));
  }
  return files;
}

void read_graph(const std::string& bytes) { plan_kernels(import_onnx(model_from_bytes(bytes))); }

// Random bytes that happen to make a valid graph.
Seeds graphs() {
  std::mt19937 random(1);
  Seeds valid;
  while (valid.size() < 200) {
    std::string bytes(8 + random() % 24, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    try {
      import_onnx(model_from_bytes(bytes));
      valid.push_back(bytes);
    } catch (const Error&) {
      continue;
    }
  }
  return valid;
}

void read_description(const std::string& bytes) {
  folder().write("model.modelinfo", bytes);
  const SideFile side_file = read_model_info(folder() / "model.onnx").side_file;
  for (const float deviation : side_file.std.value_or(std::array<float, 3>{1, 1, 1}))
    expect(std::isnormal(deviation), "pixels would be divided by nonsense");
}

Seeds descriptions() {
  return {
      "[modelinfo]\nversion=1.0\ngroup-id=yolo-v8-out\n[in]\ndir=input\ndims=1,3,64,64\n"
      "ranges=0,1;-1,1;0,255\n[out]\ndir=output\nid=yolox-out\n"};
}

void read_zones(const std::string& bytes) {
  gst::ZoneList list;
  list.add_file(folder().write("zones.json", bytes));
  gst::ZoneCounter counter(list, {}, [](const gst::SceneEvent& event) {
    expect(event.duration_seconds >= 0, "an event ends before it starts");
  });
  counter.set_picture({640, 480});
  for (const float place : {0.0F, 50.0F, 100.0F, 500.0F}) {
    gst::Object object{.box = {place, place, place + 9, place + 9}, .label = "car", .track_id = 1};
    counter.update({.seconds = place / 100}, {}, {&object, 1});
  }
  counter.end_tracks();
  for (const gst::Zone& zone : counter.zones())
    expect(zone.state.inside <= 1, "one object is counted twice");
}

Seeds zone_files() {
  return {R"({"ground":{"points":[[0,0],[1,0],[0.9,1],[0,1]],"distances":[3,4,3,4,5]},"zones":
              [{"id":1,"center":[50,50],"radius":80,"direction":[[9,9],[0,0]],"max-objects":0}]})",
          R"({"zones":[{"id":"a","points":[[0,0],[99,0],{"x":50,"y":99}],"thickness":2}]})",
          R"({"zones":{"id":7,"center":[50,50],"radius":20,"track-dwell-time":true}})",
          R"({"tripwires":[{"id":"b","points":[[20,0],[20,99]],"object-class":["car"],
              "object-retention":1.5,"color":{"r":1,"g":2,"b":3}}]} // door)"};
}

void read_labels(const std::string& bytes) {
  expect(parse_class_names(bytes).size() <= bytes.size(), "there are more names than bytes");
  const bool is_document = bytes.starts_with("names") || bytes.starts_with('{');
  const auto lines =
      read_labels_file(folder().write(is_document ? "labels.yaml" : "labels.txt", bytes));
  for (const std::string& label : names_in_lines(lines, 3))
    expect(g_utf8_validate_len(label.data(), label.size(), nullptr), "a label is not text");
}

void read_own_side_file(const std::string& bytes) {
  ModelHints hints;
  parse_side_file(bytes, hints.side_file);
  const PreparedModel prepared =
      prepare_model(tiny_detector(DetectorLayout::yolox, 2).model(), hints);
  expect(prepared.description.recipe.std[0] != 0, "pixels are divided by 0");
}

Seeds own_side_files() {
  return {
      R"({"version":1,"preset":"yolox","mean":[1,2,3],"std":2,"resize":"stretch","labels":["a","b"]})",
      R"({"preset":"described","std":1,"decoder":{"strides":[8,16,32],"anchors":[[8],[[16,9]],[32]],
              "fields":["box","objectness","scores"],"box":"priors","bins":1,"y-first":true}})"};
}

void read_hub_files(const std::string& bytes) {
  const std::string_view text = bytes;
  const size_t line = std::min(text.find('\n'), text.size());
  SideFile side_file;
  parse_hub_config(text.substr(0, line), text.substr(std::min(line + 1, text.size())), side_file);
  expect(side_file.input.value_or(Size{1, 1}).width > 0, "the input has no width");
}

Seeds hub_files() {
  return {
      R"({"architectures":["ViTForImageClassification"],"id2label":{"0":"a","1":"b"}}
             {"image_mean":[0.5,0.5,0.5],"image_std":0.5,"size":{"shortest_edge":256},"do_center_crop":true,"crop_size":224})",
      R"({"num_classes":2,"pretrained_cfg":{"mean":[0,0,0],"std":[1,1,1],"input_size":[3,8,8]}})"};
}

void read_truth(const std::string& bytes) {
  const tool::PictureSet set = tool::parse_coco(bytes, "");
  const double figure = tool::mean_of(tool::average_precisions(set.boxes, set.boxes)).mean;
  expect(figure >= 0 && figure < 1.001, "the average precision is no fraction");
}

Seeds truth_files() {
  return {R"({"images":[{"id":3,"file_name":"a","width":9}],"categories":[{"id":1,"name":"b"}],
              "annotations":[{"image_id":3,"category_id":1,"bbox":[0,1,2,3],"iscrowd":0}]})"};
}

void read_media_headers(const std::string& bytes) {
  std::string movie = bytes;
  const bool is_cleared = gst::take_length_from_movie(movie).has_value();
  expect(is_cleared || movie == bytes, "a movie was changed for nothing");
  const bool has_length = gst::length_in_avi_header(bytes).has_value();
  const bool is_photo = !gst::photo_format_of(bytes).empty();
  require(gst::movie_states_full_range(bytes) || is_cleared || has_length || is_photo, "no header");
}

Seeds media_headers() {
  const auto box = [](const char* type, const std::string& content) {
    return std::string(3, '\0') + static_cast<char>(content.size() + 8) + type + content;
  };
  const std::string header = std::string(12, '\0') + std::string("\0\0\3\xE8\0\0\7\xD0", 8);
  return {"\x89PNG\r\n\x1A\n", "RIFF....AVI LIST....hdrlavih" + std::string(40, '\1'),
          box("moov", box("mvhd", header) + box("trak", box("edts", box("elst", header)) +
                                                            box("colr", "nclx......\x80")))};
}

void read_address(const std::string& bytes) {
  const std::string shown = gst::without_credentials("rtsp://user:secret" + bytes + "@camera/path");
  expect(shown.find("secret") == std::string::npos || bytes.find("secret") != std::string::npos,
         "a password shows");
  require(shown.ends_with("camera"), "the host is hidden too");
}

Seeds addresses() { return {"a%40b", "a@b", "/a?b#c", "@[::1]:554/x"}; }

void append_to_results(const std::string& bytes) {
  const std::string path = folder().write("results.jsonl", bytes);
  std::filesystem::remove(path + ".cut");
  gst::ResultsFile::at(path, /*append=*/true, gst::json_format({})->layout()).value().begin();
  const std::string kept = read_file(path);
  expect(bytes.starts_with(kept) || kept == bytes + "\n", "earlier lines were changed");
}

Seeds results_files() { return {"{\"frame\":0}\n{\"frame\":1}\n", "{\"frame\":0}\n{\"fra"}; }

void read_classes(const std::string& bytes) {
  for (const float threshold : ClassChoice(bytes, "m", {"person", "car", "a:1"}).thresholds(0.5F)) {
    expect(threshold >= 0, "a threshold is negative or no number");
  }
}

Seeds class_lists() {
  return {"person, car:0.6,a:1", R"(["car=1",0])", R"({"car":0.25,"a:1":null})"};
}

Seeds label_files() {
  return {"\xEF\xBB\xBFone\r\n行人 \r\n\r\n", R"({0: 'a\xa0\u200c', 1: "b's"})",
          "# ids\nid,name\n1,a\n2,\"b\"\n3,c\n", "- background\n- a\n- b\n- c",
          "names:\n  0: a\n  2: [n, b]\n"};
}

void read_exif(const std::string& bytes) {
  const std::string_view block = gst::exif_block(bytes);
  require(!block.empty(), "no EXIF");
  gst::orientation_in_exif(block);
  expect(bytes.find("Exif\0\0"s + std::string(block)) != std::string::npos, "it is not EXIF");
}

Seeds jpeg_headers() { return {"\xFF\xD8\xFF\xE0\0\4..\xFF\xE1\0\14Exif\0\0II*\0\xFF\xDA\0\2"s}; }

void read_kernel_cache(const std::string& bytes) {
  folder().write("entry", bytes);
  const std::optional<std::string> binary = DiskCache(folder().path()).read("entry");
  require(binary.has_value(), "a miss");
  // The fuzzer sees comparisons, and so can give other bytes their right checksum.
  expect(!binary->empty() && bytes == content_hash(*binary) + "\n" + *binary,
         "a damaged binary would reach the driver");
}

Seeds kernel_caches() {
  DiskCache(folder().path()).write("seed", "a binary");
  return {read_file(folder() / "seed")};
}

// Whatever the file held, a new measurement can be saved and found.
void read_tuning_cache(const std::string& bytes) {
  const TensorView view = row_major_view({8}, DataType::f32);
  const Step step{"copy", op::Elementwise{Expression::identity()}, {view}, view};
  const Target target{.name = "test", .max_group_size = 256};
  const Problem problem{step, target};
  const std::vector<Choice> choices = match(problem);
  TuningCache cache(folder().write("tuning.json", bytes));
  cache.insert(problem, choices[0], 1);
  cache.save();
  expect(TuningCache(cache.file()).find(problem, choices) == 0, "a measurement was lost");
  require(!std::filesystem::remove(folder() / "tuning.json.unreadable"), "it was set aside");
}

Seeds tuning_caches() {
  return {R"({"format":1,"devices":{"test":{"conv":{"kernel":"conv_blocked",
              "parameters":{"pixels":6},"microseconds":12.5}}}})"};
}

gst::Site site_of(const std::string& text) {
  gst_init(nullptr, nullptr);
  if (!gst_registry_check_feature_version(gst_registry_get(), "clzones", 0, 0, 0))
    gst::register_elements(nullptr);
  folder().write("m.onnx", "");
  return gst::parse_site(text, folder() / "site.yaml", folder().path());
}

void read_site_file(const std::string& bytes) {
  const gst::Site site = site_of(bytes);
  std::vector<std::string> variables;
  const std::string line = gst::launch_line(site, variables);
  expect(g_shell_parse_argv(line.c_str(), nullptr, nullptr, nullptr), "a quote is left open");
  expect(!site.cameras.empty(), "a site has no camera");
}

Seeds site_files() {
  return {"model: m.onnx\ncameras: {door: 'rtsp://camera/1'}\n", R"(
keep-days: 7
detect: &usual {model: m.onnx, classes: [car, person: 0.6]}
cameras:
  - name: yard
    uri: rtsp://a:b@camera/1
    detect: {<<: *usual, threshold: 0.2}
    tripwires: [{id: gate, points: [[0, 0], [9, 9]]}]
)"};
}

void read_page_edits(const std::string& bytes) {
  static const gst::Site stated = site_of(site_files()[0]);
  gst::Site site = stated;
  std::filesystem::create_directories(folder() / "layouts");
  folder().write("layouts/door.json", bytes);
  gst::apply_page_edits(site);
  expect(site.cameras.at(0).stages[0].settings == stated.cameras[0].stages[0].settings,
         "a drawing changed the source");
}

Seeds page_edit_files() {
  return {R"({"version":1,"base":{"zones":[],"tripwires":[]},"edited":{"zones":[],
              "tripwires":[{"id":"a","points":[[0,0],[9,9]]}]}})"};
}

void read_prompt(const std::string& bytes) {
  require(g_utf8_validate_len(bytes.data(), bytes.size(), nullptr), "it is not text");
  static const BytePairs pairs(
      {{"a", 0}, {"a</w>", 1}, {"b", 2}, {"b</w>", 3}, {"ab", 4}, {"ab</w>", 5}, {"'</w>", 6}},
      nlohmann::json::array({"a b", "a b</w>"}));
  std::vector<int64_t> tokens;
  pairs.encode(bytes, tokens);
  expect(tokens.size() <= bytes.size(), "there are more tokens than bytes");
}

Seeds prompts() { return {"ab abab\tba", " a ' b "}; }

}  // namespace

std::span<const FuzzTarget> fuzz_targets() {
  static constexpr FuzzTarget kTargets[] = {
      {"onnx_file", read_model_file, model_files},
      {"onnx_graph", read_graph, graphs},
      {"model_description", read_description, descriptions},
      {"zones", read_zones, zone_files},
      {"labels", read_labels, label_files},
      {"side_file", read_own_side_file, own_side_files},
      {"hub", read_hub_files, hub_files},
      {"truth", read_truth, truth_files},
      {"media_headers", read_media_headers, media_headers},
      {"address", read_address, addresses},
      {"results", append_to_results, results_files},
      {"classes", read_classes, class_lists},
      {"exif", read_exif, jpeg_headers},
      {"kernel_cache", read_kernel_cache, kernel_caches},
      {"tuning_cache", read_tuning_cache, tuning_caches},
      {"site", read_site_file, site_files},
      {"page_edits", read_page_edits, page_edit_files},
      {"prompt", read_prompt, prompts},
  };
  return kTargets;
}

}  // namespace clnn::test
