// The C++ side of call_overhead.py: call_overhead MODEL WIDTH HEIGHT. For each count on its input
// it makes that many calls, and prints their median time in milliseconds.

#include <algorithm>
#include <chrono>
#include <iostream>

#include "clnn/model.hpp"

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  const clnn::Model model(argv[1]);
  const int width = std::stoi(argv[2]);
  const int height = std::stoi(argv[3]);
  const std::vector<uint8_t> pixels(size_t{3} * width * height, 200);
  for (size_t calls = 0; std::cin >> calls;) {
    std::vector<std::chrono::duration<double, std::milli>> times(calls);
    for (auto& time : times) {
      const auto start = std::chrono::steady_clock::now();
      model({pixels.data(), width, height});
      time = std::chrono::steady_clock::now() - start;
    }
    std::ranges::sort(times);
    std::cout << times.at(calls / 2).count() << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
