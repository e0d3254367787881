// Models on pictures.

#include <mutex>

#include "clnn/model.hpp"
#include "engine/c_api/c_objects.h"

using namespace clnn;
using namespace clnn::c;

struct clnn_model final : Object {
  explicit clnn_model(Model value) : value(std::move(value)) {}
  Model value;
};

struct clnn_result final : Object {
  explicit clnn_result(PendingPrediction pending) : pending(std::move(pending)) {}
  explicit clnn_result(Prediction ready) : prediction(std::move(ready)) {}

  const Prediction& get() {
    const std::lock_guard lock(mutex);
    if (!prediction) prediction = pending.value().get();
    return *prediction;
  }

  std::optional<PendingPrediction> pending;
  std::mutex mutex;
  std::optional<Prediction> prediction;
};

namespace {

static_assert(sizeof(clnn_keypoint) == sizeof(Keypoint) &&
              offsetof(clnn_keypoint, confidence) == offsetof(Keypoint, confidence));

OpenOptions options_of(const clnn_model_options& given) {
  const auto unless_zero = [](float value) {
    return value == 0 ? std::nullopt : std::optional(value);
  };
  return {.device = given.device != nullptr ? given.device : "auto",
          .precision = from_c(given.precision),
          .preset = or_empty(given.preset),
          .labels = strings(given.labels),
          .labels_file = or_empty(given.labels_file),
          .classes = or_empty(given.classes),
          .threshold = unless_zero(given.threshold),
          .iou_threshold = unless_zero(given.iou_threshold),
          .top_k = given.top_k == 0 ? 1 : given.top_k,
          .batch_size = given.batch_size};
}

Picture picture_of(const clnn_picture& given) {
  constexpr EnumTable<clnn_pixel_format, PictureFormat, 6> kFormats{
      {{{CLNN_RGB, PictureFormat::rgb},
        {CLNN_BGR, PictureFormat::bgr},
        {CLNN_RGBA, PictureFormat::rgba},
        {CLNN_BGRA, PictureFormat::bgra},
        {CLNN_GREY, PictureFormat::grey},
        {CLNN_NV12, PictureFormat::nv12}}}};
  const auto [x, y, width, height] = given.region;
  return {CLNN_GIVEN(given.pixels),
          given.width,
          given.height,
          kFormats.from_c(given.format),
          given.row_stride,
          given.pixel_stride,
          given.channel_stride,
          given.chroma,
          x == 0 && y == 0 && width == 0 && height == 0 ? std::nullopt
                                                        : std::optional(Rect{x, y, width, height})};
}

clnn_box to_c(const Box& box) { return {box.left, box.top, box.right, box.bottom}; }

clnn_grid grid_of(const Mask& mask) {
  return {to_c(mask.area), mask.size.width, mask.size.height, mask.cells->data(), nullptr};
}

template <typename Item>
const Item& item(const std::vector<Item>& items, size_t index) {
  if (index >= items.size()) {
    throw StatusError(CLNN_INVALID_ARGUMENT,
                      fmt::format("there are {}, and none has the index {}", items.size(), index));
  }
  return items[index];
}

}  // namespace

clnn_status clnn_model_open_sized(const char* path, const clnn_model_options* options,
                                  size_t options_size, clnn_model** model) {
  return guarded(__func__, [&] {
    give_object(model, [&] {
      return new clnn_model(
          Model(CLNN_GIVEN(path), options_of(options != nullptr ? read_struct(options, options_size)
                                                                : clnn_model_options{})));
    });
  });
}

clnn_status clnn_model_get_labels(clnn_model* model, char* names, size_t size, size_t* needed) {
  return guarded(__func__,
                 [&] { give_names(CLNN_GIVEN(model)->value.labels(), names, size, needed); });
}

clnn_status clnn_model_run_sized(clnn_model* model, const clnn_picture* pictures,
                                 size_t picture_size, size_t count, clnn_result** results) {
  return guarded(__func__, [&] {
    std::fill_n(CLNN_GIVEN(results), count, nullptr);
    std::vector<Picture> all;
    for (const clnn_picture& each : read_structs(pictures, picture_size, count))
      all.push_back(picture_of(each));
    for (Prediction& each : CLNN_GIVEN(model)->value.run_batch(all))
      *results++ = new clnn_result(std::move(each));
  });
}

clnn_status clnn_model_submit_sized(clnn_model* model, const clnn_picture* picture,
                                    size_t picture_size, clnn_result** result) {
  return guarded(__func__, [&] {
    give_object(result, [&] {
      return new clnn_result(CLNN_GIVEN(model)->value.submit(
          picture_of(read_struct(CLNN_GIVEN(picture), picture_size))));
    });
  });
}

clnn_status clnn_result_get_event(clnn_result* result, clnn_event** event) {
  return guarded(__func__, [&] {
    give_object(event, [&] {
      return new clnn_event(CLNN_GIVEN(result)->pending ? result->pending->event() : Event());
    });
  });
}

clnn_status clnn_result_get_counts(clnn_result* result, size_t* objects, size_t* attributes) {
  return guarded(__func__, [&] {
    const Prediction& prediction = CLNN_GIVEN(result)->get();
    if (objects != nullptr) *objects = prediction.objects.size();
    if (attributes != nullptr) *attributes = prediction.attributes.size();
  });
}

clnn_status clnn_result_get_object_sized(clnn_result* result, size_t index, clnn_object* object,
                                         size_t object_size) {
  return guarded(__func__, [&] {
    const DetectedObject& found = item(CLNN_GIVEN(result)->get().objects, index);
    clnn_object given{.box = to_c(found.box),
                      .label = found.label.c_str(),
                      .label_id = found.label_id.value_or(-1),
                      .confidence = found.confidence,
                      .keypoints = reinterpret_cast<const clnn_keypoint*>(found.keypoints.data()),
                      .keypoint_count = found.keypoints.size(),
                      .mask = found.mask ? grid_of(*found.mask) : clnn_grid{},
                      .is_rotated = found.rotated.has_value()};
    if (const auto& box = found.rotated)
      given.rotated_box = {box->centre.x, box->centre.y, box->width, box->height, box->angle};
    write_struct(given, CLNN_GIVEN(object), object_size);
  });
}

clnn_status clnn_result_get_attribute_sized(clnn_result* result, size_t index,
                                            clnn_result_attribute* attribute,
                                            size_t attribute_size) {
  return guarded(__func__, [&] {
    const Attribute& found = item(CLNN_GIVEN(result)->get().attributes, index);
    write_struct(
        clnn_result_attribute{found.name.c_str(), found.label.c_str(), found.label_id.value_or(-1),
                              found.confidence.value_or(1), found.value.value_or(0),
                              found.embedding.data(), found.embedding.size()},
        CLNN_GIVEN(attribute), attribute_size);
  });
}

clnn_status clnn_result_get_grid(clnn_result* result, clnn_grid* grid) {
  return guarded(__func__, [&] {
    const Prediction& prediction = CLNN_GIVEN(result)->get();
    *CLNN_GIVEN(grid) = {};
    for (const Segmentation& each : prediction.segmentations) *grid = grid_of(each.classes);
    for (const auto& [model, kind, map] : prediction.maps) {
      *grid = {to_c(map.area), map.size.width, map.size.height, nullptr, map.cells->data()};
    }
  });
}
