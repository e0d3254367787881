#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "tests/gst/rig/result_frames.h"

namespace clnn::gst::test {

// clpublish on the topic `results`, behind a live source unless `live` is false.
class BrokerStream : public ResultStream {
 public:
  explicit BrokerStream(const std::string& properties, bool live = true)
      : ResultStream("clpublish topic=results max-reconnect-interval=1 " + properties) {
    gst_harness_set_live(get(), live);
  }

  void send(int frames) {
    while (frames-- > 0) pass({});
  }
  // Returns when the element has passed the end of the stream on.
  void end() { push(gst_event_new_eos()); }
  uint64_t count(const char* name) const { return statistic(element(), name); }

  testing::AssertionResult warns(const std::string& text) {
    return posts(&Messages::warnings, text);
  }
  testing::AssertionResult fails(const std::string& text) { return posts(&Messages::errors, text); }

 private:
  testing::AssertionResult posts(std::vector<std::string> Messages::* kind,
                                 const std::string& text) {
    const auto has_text = testing::Contains(testing::HasSubstr(text));
    if (eventually([&] { return testing::Value(messages().*kind, has_text); })) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << testing::PrintToString(messages().warnings)
                                       << testing::PrintToString(messages().errors);
  }
};

inline int frame_number(std::string_view message) {
  return nlohmann::json::parse(message)["frame"];
}

inline std::vector<int> numbers(int first, int count) {
  std::vector<int> all(count);
  std::iota(all.begin(), all.end(), first);
  return all;
}

}  // namespace clnn::gst::test
