#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "gst/zones/ground_plane.h"
#include "tests/gst/rig/event_stream.h"
#include "tests/support/traffic_scene.h"

namespace clnn::gst::test {
namespace {

using clnn::test::TrafficScene;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using Type = SceneEvent::Type;

std::string with_line(const std::string& keys = "", int x = 500) {
  return fmt::format(
      R"(cltrack ! clzones tripwires={{"id":"line","points":[[{0},500],[{0},0]]{1}}})", x, keys);
}

std::string with_zone(const std::string& keys = "") {
  return R"(cltrack ! clzones zones={"id":"bay","points":[[400,150],[600,150],[600,250],[400,250]])" +
         keys + "}";
}

TEST(Counting, APassageCountsOnceUnderTheClassOfItsWholeLife) {
  EventStream stream(with_line());
  // It is a truck until it is past the line, and a car for longer.
  for (float x = 440; x < 900; x += 20) stream.pass({vehicle(x, 200, x < 550 ? "truck" : "car")});
  const ZoneState line = stream.results.zones.at(0);
  EXPECT_EQ(line.forward, 1U);
  ASSERT_THAT(line.classes, SizeIs(1));
  EXPECT_EQ(line.classes.at("car").forward, 1U);
}

TEST(Counting, ACrossingWaitsUntilItsClassIsSure) {
  EventStream stream(with_line(R"(,"object-class":"car")"));
  for (float x = 460; x < 900; x += 20) stream.pass({vehicle(x, 200, x < 530 ? "truck" : "car")});
  const auto crossings = stream.events(Type::crossing);
  ASSERT_THAT(crossings, SizeIs(1));
  EXPECT_EQ(crossings[0].label, "car");
  EXPECT_EQ(crossings[0].tripwire, "line");
  EXPECT_NEAR(crossings[0].start_seconds, 0.2, 1e-3);
  EXPECT_EQ(stream.results.zones.at(0).forward, 1U);
}

TEST(Counting, ClassesThatAreStatesNeedNotSettle) {
  for (const bool settle : {true, false}) {
    EventStream stream(with_zone(R"(,"object-class":"fallen")") +
                       (settle ? "" : " settle-classes=false"));
    stream.repeat(100, {vehicle(500, 200, "standing")});
    stream.repeat(20, {vehicle(500, 200, "fallen")});
    EXPECT_EQ(stream.results.zones.at(0).inside, 1U);
    EXPECT_EQ(stream.results.zones.at(0).entered, settle ? 0U : 1U);
  }
}

TEST(Counting, ACrossingBeforeTheIdCounts) {
  EventStream stream(with_line("", 50), 5);
  stream.pass({});
  for (float x = 25; x < 300; x += 40) stream.pass({vehicle(x, 200, "car", 0.4F)});
  EXPECT_EQ(stream.results.zones.at(0).forward, 1U);
}

TEST(Counting, ABoxThatJumpsForOneFrameDoesNotCount) {
  for (const Box jump : {Box{460, 180, 580, 220}, Box{485, 180, 545, 220}}) {
    EventStream stream(with_line() + R"( zones={"id":"z","points":[[500,0],[900,0],[900,499]]})");
    for (int frame = 0; frame < 60; ++frame) {
      Object standing = vehicle(490, 100);
      if (frame % 20 == 1 + frame / 20 * 5 && frame > 1) standing.box = shifted(jump, {0, -100});
      stream.pass({standing});
      for (const ZoneState& zone : stream.results.zones) ASSERT_THAT(zone.classes, IsEmpty());
    }
  }
}

TEST(Counting, AFastObjectEntersAZoneThatItIsNeverSeenIn) {
  EventStream stream(
      R"(cltrack ! clzones zones={"id":"strip","points":[[480,0],[520,0],[520,500],[480,500]]})",
      5);
  stream.pass({});
  for (float x = 100; x < 950; x += 150) stream.pass({vehicle(x)});
  stream.end();
  EXPECT_EQ(stream.results.zones.at(0).entered, 1U);
  EXPECT_THAT(stream.events(Type::visit), SizeIs(1));
}

TEST(Counting, AParkedCarIsOneVisitThoughItIsHiddenAndTheCameraReconnects) {
  EventStream stream(with_zone());
  stream.repeat(30, {vehicle(500)});
  stream.repeat(200);
  stream.repeat(30, {vehicle(500)});
  stream.frame += 150;
  stream.repeat(11, {vehicle(500)});
  EXPECT_THAT(stream.events(Type::visit), IsEmpty());
  stream.end();
  const auto visits = stream.events(Type::visit);
  ASSERT_THAT(visits, SizeIs(1));
  EXPECT_NEAR(visits[0].duration_seconds, 42, 1e-3);
  EXPECT_THAT(stream.events(Type::track), SizeIs(1));
}

TEST(Counting, ReportsTheWrongWayOverALineAndThroughAZone) {
  for (const std::string& elements :
       {with_line(R"(,"direction":"forward")"), with_zone(R"(,"direction":[[0,0],[9,0]])")}) {
    EventStream stream(elements);
    for (float way = 0; way < 400; way += 10) {
      stream.pass({vehicle(300 + way, 170), vehicle(700 - way, 230, "van"),
                   vehicle(580 - way / 10, 30 + way, "bike")});
    }
    const auto wrong = stream.events(Type::wrong_way);
    ASSERT_THAT(wrong, SizeIs(1)) << elements;
    EXPECT_EQ(wrong[0].label, "van");
  }
}

TEST(Counting, ReportsLoiteringOnceWhileItLasts) {
  EventStream stream(with_zone(R"(,"max-dwell-time":3)"));
  stream.repeat(30, {vehicle(500)});
  EXPECT_THAT(stream.events(Type::loitering), IsEmpty());
  stream.repeat(70, {vehicle(500)});
  const auto loitering = stream.events(Type::loitering);
  ASSERT_THAT(loitering, SizeIs(1));
  EXPECT_NEAR(loitering[0].duration_seconds, 3.05, 0.06);
}

TEST(Counting, ReportsACrowdOnceThoughTheDetectorMissesSome) {
  EventStream stream(with_zone(R"(,"max-objects":2)"));
  const std::vector two{vehicle(430, 170), vehicle(500, 230)};
  const std::vector three{two[0], two[1], vehicle(570, 170)};
  stream.repeat(30, two);
  EXPECT_EQ(stream.results.zones.at(0).crowded, false);
  for (int frame = 0; frame < 50; ++frame) stream.pass(frame % 4 == 3 ? two : three);
  EXPECT_EQ(stream.results.zones.at(0).crowded, true);
  stream.repeat(40, two);
  ASSERT_THAT(stream.events(Type::crowding), SizeIs(1));
  const auto ends = stream.events(Type::crowding_end);
  ASSERT_THAT(ends, SizeIs(1));
  EXPECT_EQ(ends[0].objects, 3U);
  EXPECT_NEAR(ends[0].duration_seconds, 5, 0.6);
}

TEST(Ground, TakesItsDistancesInThreeForms) {
  for (const char* distances : {R"("width":4,"length":3)", R"("meters":[[0,0],[4,0],[4,3],[0,3]])",
                                R"("distances":[4,3,4,3,5])"}) {
    EventStream stream(fmt::format(
        R"(cltrack ! clzones ground={{"points":[[0.4,0.2],[0.6,0.2],[0.9,0.8],[0.1,0.8]],{}}})",
        distances));
    // The diagonals of the trapezoid cross at y = 160, which is the middle of the ground.
    const auto objects =
        stream.pass({vehicle(500, 140), vehicle(900, 380), {.box = {400, -50, 450, 0.6F}}});
    EXPECT_NEAR(objects.at(0).ground.value().metres.x, 2, 1e-3) << distances;
    EXPECT_NEAR(objects.at(0).ground.value().metres.y, 1.5, 1e-3);
    EXPECT_NEAR(objects.at(1).ground.value().metres.x, 4, 1e-3);
    EXPECT_NEAR(objects.at(1).ground.value().metres.y, 3, 1e-3);
  }
  const GroundPlane plane({{{40, 50}, {60, 50}, {90, 80}, {10, 80}}},
                          {{{0, 0}, {4, 0}, {4, 3}, {0, 3}}});
  EXPECT_FALSE(plane.metres_at({50, 30})) << "above the horizon";
}

TEST(Ground, NamesTheMistake) {
  for (const auto& [ground, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"({"points":[[0,0],[9,0],[0,9],[9,9]],"width":1,"length":1})", "not in the order"},
           {R"({"points":[[0,0],[9,0],[18,0],[0,9]],"width":1,"length":1})", "on one line"},
           {R"({"points":[[0,0],[9,0],[9,9]],"width":1,"length":1})", "needs 4 points"},
           {R"({"points":[[0,0],[9,0],[9,9],[0,9]]})", R"(needs "width" and "length")"},
           {R"({"points":[[0,0],[9,0],[9,9],[0,9]],"distances":[1,1,1,1,5]})", "no triangle"}}) {
    EXPECT_THAT(Harness("clzones ground=" + ground).messages().errors,
                ElementsAre(HasSubstr(cause)));
  }
}

// The tracker's constants were chosen on other seeds.
TEST(Counting, SyntheticTrafficIsCountedWithinTwoPercentAndTimedWithinThree) {
  int vehicles = 0;
  int miscounted = 0;  // The sum of the errors of each scene, class and direction.
  std::map<Type, std::vector<float>> speed_errors;
  for (const auto& options : clnn::test::traffic_scenes(/*seed=*/7, /*vehicles=*/24)) {
    const TrafficScene scene(options);
    const auto point = [&](float along, float across) {
      const Point at = scene.project(along, across);
      return fmt::format("[{},{}]", at.x, at.y);
    };
    const float width = TrafficScene::kRoadWidth;
    const std::string area = fmt::format("[{},{},{},{}]", point(10, 0), point(10, width),
                                         point(40, width), point(40, 0));
    EventStream stream(
        fmt::format(
            R"(cltrack ! clzones evaluation-point=bottom-center tripwires={{"id":"w","points":[{},{}]}} )"
            R"(zones={{"id":"z","points":{}}} ground={{"points":{},"width":{},"length":30}})",
            point(20, 0), point(20, width), area, area, width),
        options.frame_rate, TrafficScene::kPicture);
    std::map<uint64_t, float> true_speeds;
    for (const auto& frame : scene.frames) {
      std::vector<Object> objects;
      for (const auto& each : frame)
        objects.push_back({.box = each.box, .label = each.label, .confidence = each.confidence});
      objects = stream.pass(objects);
      for (size_t i = 0; i < objects.size(); ++i) {
        if (frame[i].vehicle < 0 || !objects[i].track_id) continue;
        true_speeds[*objects[i].track_id] = scene.vehicles[frame[i].vehicle].speed;
      }
    }
    stream.end();

    std::map<std::pair<std::string, bool>, int> errors;
    for (const auto& each : scene.vehicles) ++errors[{each.label, each.lane % 2 == 0}];
    for (const auto& [label, counts] : stream.results.zones.at(1).classes) {
      errors[{label, false}] -= static_cast<int>(counts.forward);
      errors[{label, true}] -= static_cast<int>(counts.backward);
    }
    vehicles += options.vehicles;
    for (const auto& [kind, error] : errors) miscounted += std::abs(error);
    for (const Type type : {Type::crossing, Type::visit, Type::track}) {
      for (const SceneEvent& event : stream.events(type)) {
        const float truth = true_speeds[event.track_id.value()];
        if (options.perspective && truth > 0 && event.speed_mps)
          speed_errors[type].push_back(std::abs(*event.speed_mps / truth - 1));
      }
    }
  }
  fmt::print("{} of {} vehicles are miscounted\n", miscounted, vehicles);
  EXPECT_LE(miscounted, 0.02 * vehicles);
  for (auto& [type, errors] : speed_errors) {
    std::ranges::sort(errors);
    const float mean = std::accumulate(errors.begin(), errors.end(), 0.0F) / errors.size();
    fmt::print(
        "The speeds of {} {} events are off by {:.2f}% on average, and 95% by under {:.2f}%\n",
        errors.size(), name_of(type), 100 * mean, 100 * errors[errors.size() * 95 / 100]);
    EXPECT_GT(errors.size(), 0.95 * vehicles / 2);
    EXPECT_LT(mean, 0.03);
  }
  EXPECT_THAT(speed_errors, SizeIs(3));
}

}  // namespace
}  // namespace clnn::gst::test
