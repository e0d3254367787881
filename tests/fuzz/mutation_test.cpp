// A short run of each fuzz target, the same every time, that needs no fuzzer.

#include <gtest/gtest.h>

#include <random>

#include "engine/base/error.h"
#include "tests/fuzz/targets.h"

namespace clnn::test {
namespace {

constexpr int kMutants = 1000;

std::string mutated(std::string bytes, std::mt19937& random) {
  for (unsigned left = random() % 4; left > 0 && !bytes.empty(); --left) {
    const size_t at = random() % bytes.size();
    const size_t other = random() % bytes.size();
    switch (random() % 6) {
      case 0: bytes.erase(at, 1 + other % 4); break;
      case 1: bytes.insert(at, bytes.substr(other, 1 + at % 8)); break;
      case 2: bytes[at] = static_cast<char>(random()); break;
      case 3: bytes[at] = bytes[other]; break;
      default: bytes[at] = static_cast<char>(bytes[at] ^ 1 << other % 3);
    }
  }
  return bytes;
}

class Mutants : public testing::TestWithParam<size_t> {};

TEST_P(Mutants, AreReadOrRefusedWithAnError) {
  const FuzzTarget& target = fuzz_targets()[GetParam()];
  const std::vector<std::string> seeds = target.seeds();
  std::mt19937 random(1);
  int refused = 0;
  for (int number = 0; number < kMutants; ++number) {
    try {
      target.read(mutated(seeds[number % seeds.size()], random));
    } catch (const Error&) {
      ++refused;
    } catch (const std::exception& fault) {
      FAIL() << "mutant " << number << ": " << fault.what();
    }
  }
  EXPECT_GT(refused, kMutants / 20);
  EXPECT_LT(refused, kMutants - kMutants / 20);
}

INSTANTIATE_TEST_SUITE_P(All, Mutants, testing::Range(size_t{0}, fuzz_targets().size()),
                         [](const auto& test) {
                           return std::string(fuzz_targets()[test.param].name);
                         });

}  // namespace
}  // namespace clnn::test
