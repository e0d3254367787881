#pragma once

#include <string>

#include "tests/gst/rig/files.h"
#include "tests/gst/rig/harness.h"

namespace clnn::gst::test {

// Compares what detectors see and find on some route with what one does in system memory.
class RouteCheck {
 public:
  // The description of a cldetect with that name, which keeps its pictures here.
  std::string detector(const std::string& name, const std::string& properties = "") const;

  // Runs `source`, which gives system memory, into a detector, for the expected results.
  void set_reference(const std::string& source);

  // For a pipeline that has run, and whose sink follows the detector `name`.
  void expect_reference(const Pipeline& pipeline, const std::string& name) const;
  void expect_reference_pictures(const std::string& name) const;

 private:
  ScratchFolder folder_;
  std::vector<Pipeline::Output> expected_;
};

// Expects that all frames took the route, and that bytes were copied only if it is the copy.
void expect_route(const Pipeline& pipeline, const std::string& name, const std::string& route);

}  // namespace clnn::gst::test
