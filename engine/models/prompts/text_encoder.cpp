#include <algorithm>
#include <map>
#include <mutex>

#include "clnn/program.hpp"
#include "engine/base/error.h"
#include "engine/models/model_info.h"
#include "engine/models/prompts/text_files.h"
#include "engine/models/prompts/towers.h"
#include "engine/vision/embeddings.h"

namespace clnn {
namespace {

namespace fs = std::filesystem;

constexpr int kBatchOnAGpu = 8;
constexpr size_t kMostRemembered = 4096;

// CLIP's pooled output still lacks its projection, and has the same length.
OnnxPort embedding_output(const OnnxModel& model, bool is_clip) {
  for (const OnnxPort& port : model.outputs) {
    const bool is_pooled = port.name == "pooler_output";
    if (is_pooled ? !is_clip : port.name == "text_embeds" || model.outputs.size() == 1) return port;
  }
  fail("it has no output text_embeds; export the text tower with its projection");
}

}  // namespace

struct TextEncoder::State {
  State(const std::shared_ptr<Engine>& engine, const PromptedModel& files) : tokenizer(files) {
    const fs::path file = text_tower_file(files);
    OnnxModel model = read_onnx_model(file);
    with_context("cannot use the text tower of " + file.string(), [&] {
      require(token_input(model) != nullptr,
              "it takes no tokens; set text-model to the file that does");
      if (has_both_towers(model)) {
        model = text_tower(std::move(model), read_model_info(file).side_file.input);
        normalises = !files.text_model.empty() || !model.metadata.contains(kIsOperand);
      } else {
        model.outputs = {embedding_output(model, tokenizer.is_clip())};
      }
      build(engine, std::move(model));
    });
  }

  void build(const std::shared_ptr<Engine>& engine, OnnxModel model) {
    const OnnxPort& tokens = *token_input(model);
    token_name = tokens.name;
    shape = {std::max<int64_t>(tokens.shape[0], 1),
             tokens.shape[1] > 0 ? tokens.shape[1] : tokenizer.length()};
    InputBindings bindings;
    for (const OnnxPort& port : model.inputs) {
      require(
          port.name == token_name || port.name == "attention_mask" || port.name == "position_ids",
          "its input \"{}\" has no known meaning", port.name);
      bindings[port.name] = shape;
    }
    Topology topology = import_onnx(model, bindings);
    model = {};  // Its weights would otherwise stay beside the packed ones.
    network.emplace(engine, std::move(topology),
                    BuildOptions{.batch = engine->info().is_cpu() ? 1 : kBatchOnAGpu,
                                 .precision = Precision::fp32});
  }

  // A file with a fixed number of prompts gets each text that many times.
  HostTensor input_for(const std::string& name, std::span<const std::string> texts) const {
    std::vector<int64_t> values;
    for (const std::string& text : texts) {
      const std::vector<int64_t> tokens = tokenizer.tokens(text);
      require(std::ssize(tokens) <= shape[1],
              "the prompt \"{}\" is too long: it has {} tokens, and the model takes {}", text,
              tokens.size(), shape[1]);
      for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
        const int64_t place = i % shape[1];
        const bool is_used = place < std::ssize(tokens);
        const int64_t token = is_used ? tokens[place] : tokenizer.padding();
        // SigLIP was trained to attend to its padding.
        values.push_back(name == token_name       ? token
                         : name == "position_ids" ? place
                                                  : is_used || !tokenizer.is_clip());
      }
    }
    return HostTensor::of_integers({std::ssize(texts) * shape[0], shape[1]}, std::move(values));
  }

  void run(std::span<const std::string> texts) {
    const Program& program = network->program();
    for (const std::string& name : program.input_names())
      network->set_input(name, input_for(name, texts));
    network->execute();
    const HostTensor output = network->read_output(program.outputs()[0].name);
    const size_t stride = output.reals().size() / texts.size();
    for (size_t i = 0; i < texts.size(); ++i) {
      const auto row = std::span(output.reals()).subspan(i * stride, stride / shape[0]);
      require(std::isnormal(dot(row, row)), "the text tower gave no finite embedding of \"{}\"",
              texts[i]);
      known[texts[i]] = normalises ? l2_normalised(row) : std::vector(row.begin(), row.end());
    }
  }

  Tokenizer tokenizer;
  std::string token_name;
  Shape shape;
  bool normalises = true;  // Unless the rows go back into the graph that they were cut from.
  std::mutex mutex;
  std::optional<Network> network;
  std::map<std::string, std::vector<float>> known;
};

std::shared_ptr<TextEncoder> TextEncoder::open(const std::shared_ptr<Engine>& engine,
                                               const PromptedModel& files) {
  using Key = std::tuple<const Engine*, fs::path, bool, fs::file_time_type>;
  static std::mutex mutex;
  static std::map<Key, std::weak_ptr<TextEncoder>> all;
  std::error_code reported_by_reading;
  const fs::path file = fs::weakly_canonical(text_tower_file(files), reported_by_reading);
  const Key key{engine.get(), file, files.text_model.empty(),
                fs::last_write_time(file, reported_by_reading)};
  const std::lock_guard lock(mutex);
  std::erase_if(all, [](const auto& each) { return each.second.expired(); });
  auto encoder = all[key].lock();
  if (!encoder) all[key] = encoder = std::make_shared<TextEncoder>(engine, files);
  return encoder;
}

TextEncoder::TextEncoder(const std::shared_ptr<Engine>& engine, const PromptedModel& files)
    : state_(std::make_unique<State>(engine, files)) {}

TextEncoder::~TextEncoder() { state_->network->engine().compile_context().save(); }

std::shared_ptr<const Prompts> TextEncoder::embed(const std::vector<std::string>& texts) {
  const std::lock_guard lock(state_->mutex);
  auto& known = state_->known;
  if (known.size() > kMostRemembered) known.clear();
  std::vector<std::string> fresh = texts;
  std::erase_if(fresh, [&](const std::string& text) { return known.contains(text); });
  const size_t batch = state_->network->program().batch();
  for (size_t first = 0; first < fresh.size(); first += batch)
    state_->run(std::span(fresh).subspan(first, std::min(batch, fresh.size() - first)));
  Prompts prompts{texts};
  for (const std::string& text : texts) prompts.embeddings.push_back(known.at(text));
  return std::make_shared<const Prompts>(std::move(prompts));
}

}  // namespace clnn
