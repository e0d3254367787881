#pragma once

#include "tools/clnn/serve/camera.h"
#include "tools/clnn/serve/http.h"
#include "tools/clnn/serve/worker.h"

namespace clnn::tool {

// Answers requests for a camera's picture. Nothing is drawn until one is asked for, and all who
// wait for a camera share it. One thread draws, at a low priority, so viewers only ever wait for
// each other. Use it from the main thread.
class Viewers {
 public:
  Viewers();

  void show(const std::string& name, Camera& camera, int longest_side, Exchange& exchange);

 private:
  struct Audience {
    std::vector<std::weak_ptr<Exchange>> waiting;
    int longest_side = 0;
    bool is_drawing = false;
  };

  void draw(const std::string& name, Shot shot);
  void answer(const std::string& name, const std::string& jpeg, const std::string& failure);

  std::map<std::string, Audience> audiences_;  // By camera.
  PicturePainter painter_;                     // The worker's.
  Worker worker_;
};

}  // namespace clnn::tool
