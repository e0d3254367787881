#pragma once

#include <array>
#include <string>
#include <vector>

// How a detector's outputs hold its candidates, as plain data. docs/models.md explains each field.

namespace clnn {

struct BoxLayout {
  enum class Field { box, centre, size, objectness, scores, keypoints, unused };

  // A candidate's point is its cell plus `cell_offset`, in strides.
  enum class Box {
    corners,    // In pixels already,
    centred,    // and so is this: centre and size.
    distances,  // From the point to each side, in strides.
    offsets,    // The centre in strides from the point; the logarithm of the size in anchors.
    priors,     // Both in anchors, and times `variances`.
    pixels,     // The centre in pixels from the point; the size in pixels.
    yolo_v3,    // As offsets, with a sigmoid on the centre.
    yolo_v5,    // A sigmoid on all, and the size squared.
  };

  enum class Keypoints {
    as_centre,  // As the box's centre, but with no sigmoid.
    anchors,    // In anchors from the point.
    doubled,    // In pairs of strides, from half a stride before the point.
    in_box,     // As fractions of the box.
  };

  enum class Scores { sigmoid, softmax, none };  // The softmax's first class is the background.

  // A width and a height in pixels.
  using Anchor = std::array<float, 2>;

  std::vector<int> strides;                  // None for boxes that need no grid.
  std::vector<std::vector<Anchor>> anchors;  // For each stride; else one of the stride's size.
  // Along a row, or from output to output. The scores take the columns that are left.
  std::vector<Field> fields{Field::box, Field::scores};
  Box box = Box::corners;
  int bins = 1;  // Each distance is the mean of a softmax over so many.
  float cell_offset = 0;
  bool cells_span_input = false;  // Where a stride does not divide the input, cells shrink to fit.
  std::array<float, 2> variances{0.1F, 0.2F};
  std::vector<float> centre_scales;  // For each stride, how far yolo_v3's centres may leave a cell.
  bool in_fractions = false;         // Boxes that need no grid go from 0 to 1.
  bool y_first = false;
  bool anchors_first = false;  // Rows of several cells go anchor by anchor, not cell by cell.
  Scores scores = Scores::sigmoid;
  bool geometric_mean = false;  // Of score and objectness, instead of their product.
  int classes = 0;              // 0 for any number.
  int keypoints = 0;
  int keypoint_values = 2;  // The third is a logit of its being seen.
  Keypoints keypoint_coding = Keypoints::as_centre;
};

// The layout with the fields of a JSON object put over it. Throws Error with the key at fault.
BoxLayout with_fields(BoxLayout layout, const std::string& json);

}  // namespace clnn
