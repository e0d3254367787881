// Prints what a detector finds in packed RGB pixels:
//   ffmpeg -i photo.jpg -s 640x480 -pix_fmt rgb24 -f rawvideo - | detect_picture MODEL 640 480

#include <clnn/clnn.hpp>
#include <cstdio>

int main(int argc, char** argv) try {
  if (argc != 4) throw clnn::Error("Usage: detect_picture MODEL WIDTH HEIGHT <PIXELS");
  const int width = std::stoi(argv[2]);
  const int height = std::stoi(argv[3]);
  std::vector<unsigned char> pixels(size_t{3} * width * height);
  if (std::fread(pixels.data(), pixels.size(), 1, stdin) != 1) throw clnn::Error("Too few pixels");

  const clnn::Model model(argv[1]);
  for (const clnn::DetectedObject& found : model({pixels.data(), width, height}).objects)
    std::printf("%s %.2f at %.0f,%.0f\n", found.label.c_str(), found.confidence, found.box.left,
                found.box.top);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
