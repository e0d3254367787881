#include "engine/tracking/tracker.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "engine/tracking/assignment.h"

namespace clnn::test {
namespace {

using testing::ElementsAre;

float best_sum(const std::vector<Pairing>& candidates, int row, int rows, unsigned used_columns) {
  if (row == rows) return 0;
  float best = best_sum(candidates, row + 1, rows, used_columns);
  for (const Pairing& each : candidates) {
    const unsigned column = 1U << each.column;
    if (each.row != row || (used_columns & column) != 0) continue;
    best = std::max(best, each.gain + best_sum(candidates, row + 1, rows, used_columns | column));
  }
  return best;
}

TEST(Assignment, IsAsGoodAsTryingEveryOne) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const int rows = 1 + round % 6;
    std::vector<Pairing> candidates;
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < 1 + round % 7; ++column) {
        // Few distinct gains, so that there are ties.
        if (random() % 3 > 0) candidates.push_back({row, column, 1.0F + random() % 8});
      }
    }
    float sum = 0;
    std::set<int> used_rows;
    std::set<int> used_columns;
    for (const Pairing& each : best_assignment(candidates)) {
      ASSERT_TRUE(used_rows.insert(each.row).second && used_columns.insert(each.column).second);
      sum += each.gain;
    }
    ASSERT_EQ(sum, best_sum(candidates, 0, rows, 0)) << "round " << round;
  }
}

TEST(Assignment, FindsEveryOverlapOnce) {
  std::mt19937 random(2);
  const auto boxes = [&](float spread) {
    std::uniform_real_distribution<float> place(-spread, spread);
    std::lognormal_distribution<float> size(3, 1.5);
    std::vector<Box> all(400);
    for (Box& box : all) {
      box = {place(random), place(random)};
      box.right = box.left + size(random);
      box.bottom = box.top + size(random);
    }
    return all;
  };
  const std::vector<Box> first = boxes(900);
  const std::vector<Box> second = boxes(500);
  std::vector<std::pair<int, int>> expected;
  for (int a = 0; a < std::ssize(first); ++a) {
    for (int b = 0; b < std::ssize(second); ++b) {
      if (intersection(first[a], second[b]).area() > 0) expected.emplace_back(a, b);
    }
  }
  auto found = overlapping_pairs(first, second);
  std::ranges::sort(found);
  EXPECT_GT(expected.size(), 100U);
  EXPECT_EQ(found, expected);
}

constexpr float kMargin = 100;  // To the picture's edge.

Sighting person(float x, float confidence = 0.9F) {
  return {{kMargin + x, 100, kMargin + x + 40, 200}, confidence, "person"};
}

Tracker new_tracker() {
  Tracker tracker;
  tracker.set_picture({4000, 3000});
  return tracker;
}

class Tracking : public testing::Test {
 protected:
  std::vector<uint64_t> see(const std::vector<Sighting>& sightings) {
    std::vector<uint64_t> ids;
    for (const auto& estimate : tracker.update(time += step, sightings)) ids.push_back(estimate.id);
    return ids;
  }

  void see_nothing(int frames) {
    while (frames-- > 0) see({});
  }

  Tracker tracker = new_tracker();
  double time = 0;
  double step = 0.1;
};

TEST_F(Tracking, KeepsIdsWhileTwoPassEachOther) {
  for (float x = 0; x < 300; x += 7) {
    ASSERT_THAT(see({person(x), person(300 - x)}), ElementsAre(1, 2)) << x;
  }
}

TEST_F(Tracking, GivesNoIdToWhatIsSeenOnce) {
  see({});
  EXPECT_THAT(see({person(0), person(500)}), ElementsAre(0, 0));
  EXPECT_THAT(see({person(500)}), ElementsAre(1));
  EXPECT_THAT(see({person(0), person(500)}), ElementsAre(0, 1));
}

TEST_F(Tracking, TracksWhatIsNeverConfidentButTakesLonger) {
  for (int frame = 0; frame < 6; ++frame) ASSERT_THAT(see({person(0, 0.3F)}), ElementsAre(0));
  EXPECT_THAT(see({person(0, 0.3F)}), ElementsAre(1));
}

TEST_F(Tracking, PrefersAConfidentSightingAndFallsBackOnAWeakOne) {
  see({person(100)});
  EXPECT_THAT(see({person(100, 0.3F), person(110)}), ElementsAre(0, 1));
  EXPECT_THAT(see({person(116, 0.3F)}), ElementsAre(1));
}

TEST_F(Tracking, FindsAHiddenWalkerFurtherOnUntilItsTimeIsUp) {
  for (float x = 0; x < 100; x += 10) see({person(x)});
  see_nothing(15);
  EXPECT_THAT(see({person(90), person(250)}), ElementsAre(0, 1));
  see_nothing(21);
  see({person(470)});
  EXPECT_THAT(see({person(480)}), ElementsAre(2));
}

TEST_F(Tracking, FollowsWhatMovesMoreThanItsWidthBetweenLooks) {
  step = 0.5;
  for (float x = 0; x < 600; x += 60) ASSERT_THAT(see({person(x)}), ElementsAre(1)) << x;
}

TEST_F(Tracking, ContinuesInATimeLapseButNotAfterAnOutage) {
  step = 10;
  for (int frame = 0; frame < 3; ++frame) ASSERT_THAT(see({person(0)}), ElementsAre(1));
  time += 600;
  EXPECT_THAT(see({person(0)}), ElementsAre(0));
}

TEST_F(Tracking, CountsAVanOnceWhateverItIsCalled) {
  const auto van = [](const char* label, float confidence, float x) {
    return Sighting{{x, 0, x + 200, 100}, confidence, label};
  };
  EXPECT_THAT(see({van("car", 0.8F, 0), van("truck", 0.7F, 3)}), ElementsAre(1, 0));
  EXPECT_THAT(see({van("car", 0.6F, 5), van("truck", 0.7F, 8)}), ElementsAre(0, 1));
  EXPECT_THAT(see({van("car", 0.7F, 9), van("truck", 0.7F, 9)}), ElementsAre(1, 0));
}

TEST_F(Tracking, KeepsARiderAndABicycleApart) {
  const Sighting bicycle{{kMargin - 10, 140, kMargin + 50, 220}, 0.9F, "bicycle"};
  EXPECT_THAT(see({person(0), bicycle}), ElementsAre(1, 2));
  EXPECT_THAT(see({bicycle}), ElementsAre(2));
}

TEST_F(Tracking, TellsByAppearanceThatTwoTurnedBack) {
  // Strangers, with a cosine of 0.8.
  const std::vector<float> looks[] = {{1, 0}, {0.8F, 0.6F}};
  for (const bool with_embeddings : {false, true}) {
    tracker = new_tracker();
    const auto both = [&](float gap) {
      std::vector<Sighting> two{person(200 - gap), person(200 + gap)};
      for (int i = 0; with_embeddings && i < 2; ++i) two[i].embedding = looks[i];
      return two;
    };
    for (float gap = 40; gap > 0; gap -= 2) see(both(gap));
    see_nothing(2);
    EXPECT_EQ(see(both(4)),
              (with_embeddings ? std::vector<uint64_t>{1, 2} : std::vector<uint64_t>{2, 1}));
  }
}

TEST_F(Tracking, SteadiesTheSizeButStaysNearTheSighting) {
  for (int frame = 0; frame < 10; ++frame) see({person(100)});
  const Sighting wide{{180, 100, 300, 200}, 0.9F, "person"};
  const Box box = tracker.update(time + step, {&wide, 1}).at(0).box;
  EXPECT_FLOAT_EQ(box.width(), 100);
  EXPECT_GT(box.centre().x, 230);
  EXPECT_LT(box.centre().x, 240);
}

TEST_F(Tracking, GivesOneIdToEachOfManySmallThingsWhoseBoxesNeverOverlap) {
  step = 0.2;
  see({});
  std::vector<std::set<uint64_t>> ids(12);
  for (float frame = 0; frame < 10; ++frame) {
    std::vector<Sighting> balls;
    for (float i = 0; i < 12; ++i) {
      const Point at{100 + 37 * i + frame * (60 + 20 * i), 200 + 230 * i + frame * (30 - 5 * i)};
      balls.push_back({{at.x, at.y, at.x + 12, at.y + 12}, 0.8F, "ball"});
    }
    const auto estimates = tracker.update(time += step, balls);
    for (size_t i = 0; i < balls.size() && frame >= 2; ++i) {
      ids[i].insert(estimates[i].id);
      EXPECT_EQ(estimates[i].earlier.size(), frame == 2 ? 2U : 0U);
    }
  }
  EXPECT_THAT(ids, testing::Each(ElementsAre(testing::Gt(0U))));
}

TEST_F(Tracking, FollowsACameraThatJumpsFurtherThanTheObjectsAreApart) {
  std::mt19937 random(3);
  for (int frame = 0; frame < 100; ++frame) {
    const float camera = frame < 5 ? 0 : static_cast<float>(random() % 150);
    ASSERT_THAT(see({person(camera), person(camera + 70), person(camera + 200 + 3.0F * frame)}),
                ElementsAre(1, 2, 3))
        << frame;
  }
}

TEST_F(Tracking, DoesNotTakeOneMoverForTheCamera) {
  for (float x = 0; x < 900; x += x < 100 ? 10 : 14) {
    ASSERT_THAT(see({person(1000 + x), person(0), person(60)}), ElementsAre(1, 2, 3));
  }
}

TEST_F(Tracking, KeepsAParkedObjectWhileItIsCoveredAndForAMinuteMore) {
  const Sighting lorry{{50, 50, 400, 260}, 0.9F, "truck"};
  for (int frame = 0; frame < 20; ++frame) see({person(0)});
  for (int frame = 0; frame < 1200; ++frame) see({lorry});
  see_nothing(500);
  EXPECT_THAT(see({person(0)}), ElementsAre(1));
  see_nothing(610);
  EXPECT_THAT(tracker.live_ids(), testing::IsEmpty());
}

TEST_F(Tracking, FindsAWalkerWhoStoppedWhileHidden) {
  for (float x = 0; x < 100; x += 10) see({person(x)});
  see_nothing(12);
  EXPECT_THAT(see({person(110)}), ElementsAre(0));
  EXPECT_THAT(see({person(110)}), ElementsAre(1));
}

TEST_F(Tracking, FollowsACrowd) {
  std::vector<Sighting> crowd;
  for (float x = 0; x < 3000; x += 30) {
    for (float y = 0; y < 2400; y += 80) crowd.push_back({{x, y, x + 40, y + 100}});
  }
  const std::vector<uint64_t> ids = see(crowd);
  ASSERT_EQ(ids.back(), crowd.size());
  for (Sighting& each : crowd) each.box.left += 6;
  EXPECT_EQ(see(crowd), ids);
}

}  // namespace
}  // namespace clnn::test
