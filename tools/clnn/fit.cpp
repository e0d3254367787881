#include <fmt/ranges.h>

#include <set>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/models/prepared_model.h"
#include "engine/models/recognition.h"
#include "engine/models/side_file.h"
#include "engine/onnx/model_folder.h"
#include "gst/video/mapped_frame.h"
#include "tools/clnn/accuracy/agreement.h"
#include "tools/clnn/accuracy/contact_sheet.h"
#include "tools/clnn/accuracy/evaluation.h"
#include "tools/clnn/media/playback.h"
#include "tools/clnn/report.h"

namespace clnn::tool {
namespace {

namespace fs = std::filesystem;

constexpr size_t kPhotosOnSheet = 4;
constexpr size_t kRowsOnSheet = 10;

struct Trial {
  ModelHints hints;
  std::string words;  // As properties.
  std::optional<double> score;
  SheetRow row;
};

// The family is the user's, or the one that the graph tells once the pixels are settled.
std::string preset_to_fit(const OnnxModel& model, ModelHints hints) {
  if (!hints.preset.empty()) return hints.preset;
  if (!hints.side_file.preset.empty()) return hints.side_file.preset;
  for (const float divisor : {255.0F, 1.0F}) {
    try {
      hints.overrides.std = {divisor, divisor, divisor};
      return prepare_model(model, hints).description.preset;
    } catch (const Error&) {
      continue;  // The scale may be at fault.
    }
  }
  const std::vector<std::string> presets = fitting_presets(model, hints);
  if (presets.empty()) return prepare_model(model, hints).description.preset;  // It says why.
  require(presets.size() == 1, "its outputs do not tell its family; give --preset, one of: {}",
          fmt::join(presets, ", "));
  return presets[0];
}

std::vector<RecipeOverrides> usual_recipes(const Family& family) {
  const Recipe& own = family.recipe;
  std::vector resizes{own.resize};
  if (family.task == Task::detect)
    resizes.insert(resizes.end(), {ResizeMode::letterbox, ResizeMode::stretch});
  if (own.resize == ResizeMode::crop) resizes.push_back(ResizeMode::stretch);
  std::vector<RecipeOverrides> all;
  for (const ResizeMode resize : resizes) {
    for (const Recipe& scale :
         {own, kUnitRecipe, kCentredRecipe, kImageNetRecipe, Recipe{}, kCaffeRecipe}) {
      for (const bool swaps : {false, true}) {
        const bool is_bgr = (scale.color_order == ColorOrder::bgr) != swaps;
        RecipeOverrides& recipe = all.emplace_back(
            RecipeOverrides{.color_order = is_bgr ? ColorOrder::bgr : ColorOrder::rgb,
                            .mean = scale.mean,
                            .std = scale.std,
                            .resize = resize});
        if (!swaps) continue;
        std::ranges::reverse(recipe.mean.value());
        std::ranges::reverse(recipe.std.value());
      }
    }
  }
  return all;
}

bool is_blank(const gst::PhotoFrame& photo) {
  const gst::MappedFrame frame(photo.pixels.get(), photo.info, GST_MAP_READ);
  const std::span<const std::byte> bytes = frame.plane(0);
  const auto later = bytes.subspan(GST_VIDEO_INFO_COMP_PSTRIDE(&photo.info, 0));
  return std::equal(later.begin(), later.end(), bytes.begin());
}

std::optional<double> score_of(PhotoModel& model, const PictureSet& set, const Options& options) {
  if (!set.classes.empty()) return evaluate_on(set, model, options.threshold).figure;
  double sum = 0;
  for (const PictureSet::Picture& picture : set.pictures) {
    const gst::PhotoFrame photo = gst::load_photo(picture.file);
    if (is_blank(photo)) continue;  // It would reward the recipe that sees most where nothing is.
    const auto one =
        agreement(model.run(photo, options.threshold), model.run(photo, options.threshold, true));
    if (!one) return {};
    sum += *one;
  }
  return sum / static_cast<double>(set.pictures.size());
}

// Best first. Of equals, the family's own recipe leads.
std::vector<Trial> try_recipes(const Options& options, const PictureSet& set,
                               std::span<const gst::PhotoFrame> shown) {
  const OnnxModel file = read_onnx_model(options.model);
  ModelSettings settings = settings_of(options);
  ModelHints& hints = settings.options.hints;
  if (!set.classes.empty()) hints.task = set.has_boxes ? Task::detect : Task::classify;
  hints.preset = with_context("cannot use the model " + options.model.string(),
                              [&] { return preset_to_fit(file, hints); });
  const auto engine = Engine::open(options.device);
  std::vector<Trial> trials;
  std::set<std::string> tried;
  std::string last_refusal;
  for (const RecipeOverrides& recipe : usual_recipes(family_named(hints.preset))) {
    hints.overrides = recipe;
    Trial trial{hints};
    try {
      trial.words = to_string(prepare_model(file, hints).description.recipe);
    } catch (const Error& refusal) {
      last_refusal = refusal.what();  // Mostly the first layer has ruled this scale out.
      continue;
    }
    if (!tried.insert(trial.words).second) continue;
    trial.words.erase(0, trial.words.find("resize="));
    PhotoModel model(engine, settings);
    trial.score = score_of(model, set, options);
    trial.row.labels = model.labels();
    for (const gst::PhotoFrame& photo : shown)
      trial.row.results.push_back(model.run(photo, options.threshold));
    trials.push_back(std::move(trial));
  }
  require(!trials.empty(), "cannot use the model {}: {}", options.model.string(), last_refusal);
  std::ranges::stable_sort(trials, std::greater(), &Trial::score);
  return trials;
}

// Whatever else the side file says stays.
void save(const fs::path& file, const ModelHints& hints) {
  Json fields{{"version", 1}};
  if (fs::exists(file)) fields.update(Json::parse(read_file(file), nullptr, true, true));
  const RecipeOverrides& recipe = hints.overrides;
  // Through text, so that 0.3F does not show as 0.30000001192092896.
  const auto plain = [](const auto& numbers) {
    return Json::parse(fmt::format("{}", numbers.value()));
  };
  fields.update({{"preset", hints.preset},
                 {"color-order", name_of(recipe.color_order.value())},
                 {"mean", plain(recipe.mean)},
                 {"std", plain(recipe.std)},
                 {"resize", name_of(recipe.resize.value())}});
  if (recipe.resize == ResizeMode::crop && !fields.contains("crop-fraction"))
    fields["crop-fraction"] = family_named(hints.preset).recipe.crop_fraction;
  const fs::path draft = fs::path(file) += ".part";
  write_file(draft, to_text(fields));
  fs::rename(draft, file);
}

}  // namespace

void fit(const Options& options) {
  require(options.images.empty() || options.videos.empty(),
          "name photos, or give --images, but not both");
  start_gstreamer();
  const PictureSet set =
      options.images.empty() ? read_unlabelled(options.videos) : labelled_pictures(options);
  std::vector<gst::PhotoFrame> shown;
  const size_t count = std::min(kPhotosOnSheet, set.pictures.size());
  for (size_t i = 0; i < count; ++i)
    shown.push_back(gst::load_photo(set.pictures[i * set.pictures.size() / count].file));
  const fs::path model = onnx_file_of(options.model);
  const fs::path sheet =
      options.output.empty() ? fs::path(model.stem()) += ".fit.png" : options.output;
  std::error_code absent;
  for (const PictureSet::Picture& picture : set.pictures)
    require(!fs::equivalent(sheet, picture.file, absent),
            "{} is one of the photos; choose another --sheet", sheet.string());

  std::vector<Trial> trials = try_recipes(options, set, shown);
  require(options.choice <= trials.size(), "--choose is {}, but there are {} recipes",
          options.choice, trials.size());
  const char* measure = set.classes.empty() ? "agreement" : set.has_boxes ? "map" : "top1";
  Json report{
      {"preset", trials[0].hints.preset}, {"ranked-by", measure}, {"sheet", sheet.string()}};
  std::vector<SheetRow> rows;
  for (Trial& trial : trials) {
    report["recipes"].push_back(
        {{"properties", trial.words}, {"score", trial.score ? Json(*trial.score) : Json()}});
    trial.row.title =
        fmt::format("{:>2}  {}  {}", report["recipes"].size(),
                    trial.score ? fmt::format("{:.3f}", *trial.score) : "-", trial.words);
    if (!options.json) fmt::print("{}\n", trial.row.title);
    if (rows.size() < kRowsOnSheet) rows.push_back(std::move(trial.row));
  }
  write_contact_sheet(sheet, shown, rows);

  // With no lead at all, the first would be a guess.
  const bool has_winner =
      trials[0].score > 0 && (trials.size() == 1 || trials[0].score > trials.back().score);
  if (!options.dry_run && (options.choice > 0 || has_winner)) {
    const size_t chosen = std::max<size_t>(options.choice, 1);
    save(side_file_path(model), trials[chosen - 1].hints);
    report.update({{"chosen", chosen}, {"saved", side_file_path(model).string()}});
  }
  if (options.json) return print_json(report);
  fmt::print("\nRanked by {}, with the preset {}. {} shows the best side by side.\n", measure,
             trials[0].hints.preset, sheet.string());
  if (report.contains("saved")) {
    fmt::print("Saved number {} as {}. --choose N saves another.\n", report["chosen"].dump(),
               side_file_path(model).string());
  } else {
    fmt::print("Nothing is saved{}. --choose N saves one.\n",
               options.dry_run ? "" : ", as these photos do not rank them");
  }
}

}  // namespace clnn::tool
