#include "gst/site/site.h"

#include <gmock/gmock.h>

#include "tests/support/scratch_folder.h"

namespace clnn::gst::test {
namespace {

using testing::ElementsAre;

class Spreading : public testing::Test {
 protected:
  // Each camera's device. The machine has a CPU, and then `cards` GPUs.
  std::vector<std::string> devices_of(const std::string& cameras, size_t cards) {
    folder_.write("m.onnx", "");
    Site site = parse_site("model: m.onnx\ncameras: {" + cameras + "}", folder_ / "site.yaml", {});
    std::vector<DeviceInfo> devices(1 + cards, {.name = "card", .kind = DeviceKind::discrete_gpu});
    devices[0].kind = DeviceKind::cpu;
    spread_over_gpus(site, devices, assigned_);
    std::vector<std::string> chosen;
    chosen.reserve(site.cameras.size());
    for (const CameraSetup& camera : site.cameras)
      chosen.push_back(camera.find("cldetect")->value("device"));
    return chosen;
  }

 private:
  clnn::test::ScratchFolder folder_;
  std::map<std::string, size_t> assigned_;
};

TEST_F(Spreading, FillsTheEmptierCardAndMovesNoCamera) {
  EXPECT_THAT(devices_of("a: 'rtsp://a', b: 'rtsp://b', c: 'rtsp://c'", 2),
              ElementsAre("1", "2", "1"));
  EXPECT_THAT(devices_of("d: 'rtsp://d', c: 'rtsp://c', a: 'rtsp://a'", 2),
              ElementsAre("2", "1", "1"));
}

TEST_F(Spreading, LeavesASingleCardAndAStatedDeviceAlone) {
  EXPECT_THAT(devices_of("a: 'rtsp://a', b: 'rtsp://b'", 1), ElementsAre("", ""));
  EXPECT_THAT(devices_of("a: {uri: 'rtsp://a', detect: {device: cpu}}, b: 'rtsp://b'", 2),
              ElementsAre("cpu", "1"));
}

}  // namespace
}  // namespace clnn::gst::test
