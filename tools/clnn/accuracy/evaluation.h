#pragma once

#include "tools/clnn/accuracy/photo_model.h"
#include "tools/clnn/accuracy/picture_set.h"

namespace clnn::tool {

struct Evaluation {
  double figure = 0;  // The mean average precision of boxes, or the share of right classes.
  std::map<int, AveragePrecision>
      by_class;                     // Of the classes that the model has. For folders, `mean` alone.
  std::vector<CocoBox> detections;  // In the pixels that the truth is for.
};

// The labelled pictures that the options name.
PictureSet labelled_pictures(const Options& options);

// Throws Error if the model is not one for such labels.
Evaluation evaluate_on(const PictureSet& set, PhotoModel& model, std::optional<float> threshold);

}  // namespace clnn::tool
