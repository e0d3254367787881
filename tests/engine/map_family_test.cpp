// Which models are taken for depth or a matte, and what their side inputs get.

#include "engine/models/side_file.h"
#include "tests/engine/planted.h"

namespace clnn::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string refusal(Planted& model, const ModelHints& hints) try {
  model.run(hints.preset, hints);
  return "it ran";
} catch (const Error& error) {
  return error.what();
}

// With `value` in the second cell, and -1 elsewhere before the last node.
Planted map_model(const char* last_node, float value) {
  Planted model;
  const std::string sums = model.layer({1, 1, 64, 64}, -1, 1, {value});
  model.output(model.node(last_node, {sums}));
  return model;
}

float second_value(Planted& model, const char* preset) {
  return model.run(preset, {Task::map, preset}).map.value().cells->at(1);
}

TEST(MapFamilies, ALoneMapIsRefusedWithThePresetsThatItsLastNodeAllows) {
  Planted depth = map_model("Relu", 7);
  EXPECT_THAT(refusal(depth, {Task::map}),
              AllOf(HasSubstr("depth-anything, midas"), Not(HasSubstr("u2net"))));
  Planted matte = map_model("Sigmoid", kYes);
  EXPECT_THAT(refusal(matte, {Task::map}),
              AllOf(HasSubstr("u2net, isnet"), Not(HasSubstr("midas"))));
  EXPECT_THAT(refusal(depth, {Task::segment}), HasSubstr("give it to clmap"));
  EXPECT_THAT(refusal(matte, {Task::segment}), HasSubstr("give it to clmap"));
}

TEST(MapFamilies, DepthIsLeftAsItIs) {
  Planted model = map_model("Relu", 7);
  EXPECT_EQ(second_value(model, "depth-anything"), 7);
  EXPECT_EQ(model.description.map_kind, MapKind::depth);
  EXPECT_EQ(model.description.recipe.mean, kImageNetRecipe.mean);
}

TEST(MapFamilies, AMatteGetsOneSigmoidAndLogitsAreNeverTakenForAlpha) {
  Planted alpha = map_model("Sigmoid", kYes);
  Planted logits = map_model("Identity", kYes);
  EXPECT_NEAR(second_value(alpha, "u2net"), kYesScore, 1e-4);
  EXPECT_NEAR(second_value(alpha, "birefnet"), kYesScore, 1e-4);
  EXPECT_NEAR(second_value(logits, "birefnet"), kYesScore, 1e-4);
  EXPECT_THAT(refusal(logits, {Task::map, "modnet"}), HasSubstr("alpha is from 0 to 1"));
}

TEST(MapFamilies, TwoClassesGiveThePersonsProbability) {
  Planted model({1, 64, 64, 3});
  model.output(model.layer({1, 64, 64, 2}, 0, 2, {1, 1 + kYes}));
  EXPECT_NEAR(second_value(model, "selfie-matte"), kYesScore, 1e-4);
  EXPECT_THAT(fitting_presets(model.model()), Not(testing::Contains("selfie-matte")));
}

TEST(InputRoles, ThePropertyAndTheSideFileSayTheSame) {
  const InputRoles wanted{{"mask", {{1}}}, {"size", {{640, -4.5}}}, {"h", {.output = "hn"}}};
  const std::string json = R"({"mask": 1, "size": [[640, -4.5]], "h": "hn"})";
  EXPECT_EQ(parse_input_roles("mask=1, size=640,-4.5,h=hn"), wanted);
  EXPECT_EQ(parse_input_roles(json), wanted);
  SideFile side_file;
  parse_side_file(R"({"inputs": )" + json + "}", side_file);
  EXPECT_EQ(side_file.inputs, wanted);
  for (const char* text : {"1", "mask", "mask=", "mask=1,x", "h=hn,2", R"({"mask": []})"})
    EXPECT_THROW(parse_input_roles(text), Error) << text;
}

TEST(InputRoles, AConstantIsAskedForAndThenUsed) {
  Planted model({1, 3, 2, 2});
  const std::string mask = model.input("mask", {-1, 1, -1, -1});
  model.output(model.node("Add", {model.map(1, 1, 10), mask}));
  const auto given = [](const char* text) {
    return ModelHints{.task = Task::raw,
                      .side_file = {.inputs = {{"mask", {{5}}}}},
                      .inputs = parse_input_roles(text)};
  };
  const auto output = [&](const char* text) {
    return model.run("", given(text)).tensors.at(0).value.reals();
  };
  EXPECT_THAT(refusal(model, {Task::raw}), HasSubstr("set inputs=mask=1"));
  EXPECT_THAT(output(""), ElementsAre(15, 15, 15, 15));
  EXPECT_THAT(output("mask=1,2,3,4"), ElementsAre(11, 12, 13, 14));
  EXPECT_THAT(refusal(model, given("mask=1,2")), HasSubstr("give one, or 4"));
  EXPECT_THAT(refusal(model, given("masc=1")), HasSubstr("its inputs are: images, mask"));
  EXPECT_THAT(refusal(model, given("mask=y")), HasSubstr("its outputs are"));
}

TEST(InputRoles, AStateMustKeepItsShape) {
  Planted model;
  model.input("state_in", {1, 4});
  model.named_output("state_out", model.layer({1, 5}, 0));
  EXPECT_THAT(refusal(model, {Task::raw}), HasSubstr("cannot be fed back"));
}

}  // namespace
}  // namespace clnn::test
