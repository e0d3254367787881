#include "engine/stream/recurrent_runner.h"

#include <algorithm>

#include "engine/base/error.h"

namespace clnn {

RecurrentRunner::RecurrentRunner(const RecurrentModel& model)
    : model_(model.frames), preprocessor_(model_.program->engine()) {
  const Program& program = *model_.program;
  for (const std::string& name : model.state_inputs)
    state_inputs_.push_back(&program.inputs()[program.input_number(name)]);
  for (const ProgramPort& input : program.inputs()) {
    if (std::ranges::count(state_inputs_, &input) == 0) picture_ = &input;
  }
  const std::span outputs(program.outputs());
  results_ = outputs.first(outputs.size() - state_inputs_.size());
  state_outputs_ = outputs.last(state_inputs_.size());
  queue_ = program.engine().device().make_queue(false);
  replay_ = std::make_unique<Replay>(model_.program, *queue_);
  replay_->enqueue(*queue_, 1);
  queue_->finish();
}

std::vector<std::shared_ptr<Memory>> RecurrentRunner::allocate_state() const {
  std::vector<std::shared_ptr<Memory>> buffers;
  buffers.reserve(state_inputs_.size());
  for (const ProgramPort* input : state_inputs_)
    buffers.push_back(
        model_.program->engine().device().allocate(replay_->own_memory(*input)->size_bytes()));
  return buffers;
}

// The inputs' own buffers hold zeros, and nothing writes to them.
void RecurrentRunner::bind_state(RecurrentState* state) {
  if (state != nullptr && state->program != model_.program) {
    state->current.clear();
    state->next.clear();
    state->program = model_.program;
  }
  if (state != nullptr && state->next.empty()) state->next = allocate_state();
  for (size_t i = 0; i < state_inputs_.size(); ++i) {
    replay_->bind(*state_inputs_[i],
                  state != nullptr && !state->current.empty() ? state->current[i] : nullptr);
    replay_->bind(state_outputs_[i], state != nullptr ? state->next[i] : nullptr);
  }
}

void RecurrentRunner::enqueue_kept_picture(const Frame& frame, Job& job) {
  const Recipe& recipe = model_.recipe;
  const TensorView packed =
      dense_view({3, recipe.input.height, recipe.input.width}, DataType::u8, 0);
  job.picture.resize(packed.sample_stride);
  if (!kept_picture_)
    kept_picture_ = model_.program->engine().device().allocate(job.picture.size());
  const bool grey = recipe.color_order == ColorOrder::grey;
  preprocessor_.enqueue(
      *queue_, frame, job.placement,
      {.color_order = grey ? ColorOrder::grey : ColorOrder::rgb, .pad_value = recipe.pad_value},
      {kept_picture_, packed});
  queue_->read(*kept_picture_, {.bytes = job.picture.size()},
               std::as_writable_bytes(std::span(job.picture)).data());
}

void RecurrentRunner::enqueue(const Request& request, Job& job) {
  const Frame& frame = request.frame;
  frame.ready.wait();  // It is done: this reports a failure of the frame's producer.
  job.placement = request.rotated
                      ? place_rotated(*request.rotated, request.region, frame.orientation.mirrored,
                                      model_.recipe)
                      : place(request.region, frame.orientation, frame.pixel_aspect, model_.recipe);
  const TensorView channels_first =
      transposed(picture_->view, model_.channels_last ? std::vector<size_t>{3, 1, 2}
                                                      : std::vector<size_t>{1, 2, 3});
  job.host_copy_bytes = preprocessor_.enqueue(*queue_, frame, job.placement, model_.recipe,
                                              {replay_->memory(*picture_), channels_first});
  if (request.keep_picture) enqueue_kept_picture(frame, job);
  bind_state(request.state.get());
  replay_->enqueue(*queue_, 1);
  job.outputs.reserve(results_.size());
  for (const ProgramPort& output : results_) {
    std::vector<std::byte>& bytes =
        job.outputs.emplace_back(element_count(output.view.shape) * size_of(output.view.type));
    if (!bytes.empty())
      queue_->read(*replay_->memory(output), {.bytes = bytes.size()}, bytes.data());
  }
}

Event RecurrentRunner::start(std::vector<Ticket> tickets) {
  tickets_ = std::move(tickets);
  try {
    enqueue(tickets_.at(0).request, *tickets_.at(0).job);
    return queue_->submit();
  } catch (const std::exception& error) {
    try {
      queue_->finish();       // What was enqueued may still be reading the frame.
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // The first failure is the one to report.
    }
    UserEvent failed;
    failed.set_error(error.what());
    return failed.event();
  }
}

void RecurrentRunner::finish(const Event& end) {
  preprocessor_.release();
  Ticket& ticket = tickets_.at(0);
  if (const std::optional<std::string> failure = end.error()) {
    ticket.fail(*failure);
  } else {
    if (RecurrentState* state = ticket.request.state.get()) state->current.swap(state->next);
    ticket.succeed();
  }
  tickets_.clear();
}

}  // namespace clnn
