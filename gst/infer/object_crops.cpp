#include "gst/infer/object_crops.h"

#include <complex>
#include <numbers>

#include "gst/meta/remap.h"

namespace clnn::gst {
namespace {

// A rotated box is set upright once the plain crop around it is this much larger.
constexpr float kWorthTurning = 1.75F;

// Where ArcFace has the eyes, the nose and the corners of the mouth, in a square of this side.
constexpr float kArcFaceSide = 112;
constexpr std::array<Point, 5> kArcFacePoints{
    {{38.29F, 51.70F}, {73.53F, 51.50F}, {56.03F, 71.74F}, {41.55F, 92.37F}, {70.73F, 92.20F}}};

// The least-squares similarity from the landmarks to those points. As complex numbers, it is a
// line.
std::optional<RotatedBox> aligned(const std::vector<Keypoint>& landmarks, bool mirrored) {
  using Complex = std::complex<float>;
  const auto usual = [&](size_t i) {
    const Complex point(kArcFacePoints[i].x - kArcFaceSide / 2,
                        kArcFacePoints[i].y - kArcFaceSide / 2);
    return mirrored ? std::conj(point) : point;
  };
  const auto seen = [&](size_t i) { return Complex(landmarks[i].at.x, landmarks[i].at.y); };
  constexpr auto kCount = static_cast<float>(kArcFacePoints.size());
  Complex seen_mean;
  Complex usual_mean;
  for (size_t i = 0; i < kArcFacePoints.size(); ++i) {
    seen_mean += seen(i) / kCount;
    usual_mean += usual(i) / kCount;
  }
  Complex products;
  float squares = 0;
  for (size_t i = 0; i < kArcFacePoints.size(); ++i) {
    products += (usual(i) - usual_mean) * std::conj(seen(i) - seen_mean);
    squares += std::norm(seen(i) - seen_mean);
  }
  const Complex back = squares / products;
  const Complex centre = seen_mean - back * usual_mean;
  const float side = kArcFaceSide * std::abs(back);
  if (!(side >= 1 && side < 1e6F)) return {};
  return RotatedBox{{centre.real(), centre.imag()}, side, side, std::arg(back)};
}

// The same area, with its width along the rows of the picture as it is shown.
RotatedBox as_shown(const Box& box, Orientation orientation) {
  RotatedBox rotated = turn(box);
  const int turns = orientation.quarter_turns;
  if (turns % 2 != 0) std::swap(rotated.width, rotated.height);
  const float angle = static_cast<float>(-turns) * std::numbers::pi_v<float> / 2;
  rotated.angle = orientation.mirrored ? std::numbers::pi_v<float> - angle : angle;
  return rotated;
}

}  // namespace

std::optional<RotatedBox> crop_for(const Object& object, const CropRule& rule) {
  if (rule.aligns && object.keypoints.size() == kArcFacePoints.size()) {
    if (const auto face = aligned(object.keypoints, rule.orientation.mirrored)) return face;
  }
  const bool is_turned = object.rotated && object.rotated->width * object.rotated->height >= 1;
  if (rule.scale > 0) {
    RotatedBox box = is_turned ? *object.rotated : as_shown(object.box, rule.orientation);
    const float aspect =
        static_cast<float>(rule.input.width) / static_cast<float>(rule.input.height);
    box.width = std::max(std::max(box.width, box.height * aspect) * rule.scale, 1.0F);
    box.height = box.width / aspect;
    return box;
  }
  if (!is_turned) return {};
  // A box near to a quarter turn fills its crop, but is read along its own width.
  const RotatedBox& rotated = object.rotated.value();
  const bool is_level = std::cos(rotated.angle) > 0.9F &&
                        object.box.area() < kWorthTurning * rotated.width * rotated.height;
  return is_level ? std::nullopt : object.rotated;
}

}  // namespace clnn::gst
