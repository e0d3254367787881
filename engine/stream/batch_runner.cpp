#include "engine/stream/batch_runner.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "engine/base/error.h"

namespace clnn {
namespace {

// So many records of each sample come back with the batch. More are rare, and take a second read.
constexpr int64_t kFirstRecords = 256;

// With the axes (channel, row, column).
TensorView picture_view(const FrameModel& model) {
  const TensorView& input = model.program->inputs().at(0).view;
  return transposed(
      input, model.channels_last ? std::vector<size_t>{3, 1, 2} : std::vector<size_t>{1, 2, 3});
}

// The regions of one frame go side by side, so that they share its upload and a launch.
std::vector<Ticket> by_frame(std::vector<Ticket> tickets) {
  std::multimap<const void*, Ticket*> order;
  for (Ticket& ticket : tickets) order.emplace(ticket.request.frame.owner.get(), &ticket);
  std::vector<Ticket> sorted;
  sorted.reserve(tickets.size());
  for (const auto& each : order) sorted.push_back(std::move(*each.second));
  return sorted;
}

bool have_same_pixels(const Frame& a, const Frame& b) {
  const auto same = [](const Plane& x, const Plane& y) {
    return x.host.data() == y.host.data() && x.host.size() == y.host.size() &&
           x.memory == y.memory && x.offset_bytes == y.offset_bytes &&
           x.stride_bytes == y.stride_bytes;
  };
  return a.size == b.size && a.format == b.format && std::ranges::equal(a.planes, b.planes, same);
}

}  // namespace

void Ticket::succeed() {
  request = {};
  done.set();
}

void Ticket::fail(std::string cause) {
  request = {};
  done.set_error(std::move(cause));
}

BatchRunner::BatchRunner(FrameModel model)
    : model_(std::move(model)),
      preprocessor_(model_.program->engine()),
      picture_(picture_view(model_)) {
  const Program& program = *model_.program;
  Device& device = program.engine().device();
  for (const ProgramPort& output : program.outputs()) {
    const TensorView& view = output.view;
    int64_t elements = element_count(view.shape);
    if (model_.filtered() && readbacks_.empty())
      elements = std::min(elements, (1 + kFirstRecords) * view.shape[1]);
    const Rows rows{.bytes = elements * size_of(view.type),
                    .stride_bytes = view.sample_stride * size_of(view.type)};
    readbacks_.push_back(
        {rows, device.allocate_pinned(std::max<size_t>(program.batch() * rows.bytes, 1))});
  }
  thresholds_ = device.allocate_pinned(program.batch() * sizeof(float));
  if (model_.prompted()) prompts_.emplace(program.inputs()[1], program.batch());
  queue_ = device.make_queue(false);
  replay_ = std::make_unique<Replay>(model_.program, *queue_);
  warm_up();
}

void BatchRunner::warm_up() {
  static constexpr std::byte pixel{};  // A failed start may leave it with the queue.
  std::vector<Ticket> tickets(1);
  tickets[0].job = std::make_shared<Job>();
  tickets[0].request = {.frame = {{1, 1},
                                  {.color_model = ColorModel::grey},
                                  {{.host = {&pixel, 1}, .stride_bytes = 1}}},
                        .region = {0, 0, 1, 1},
                        .threshold = 1};
  const Event done = tickets[0].done.event();
  const Event end = start(std::move(tickets));
  end.wait();
  finish(end);
  done.wait();
}

void BatchRunner::enqueue_pictures(std::span<Ticket> tickets) {
  const Frame& frame = tickets[0].request.frame;
  std::vector<Placement> placements;
  for (Ticket& ticket : tickets) {
    const Request& request = ticket.request;
    request.frame.ready.wait();  // It is done: this reports a failure of the frame's producer.
    const Orientation orientation = request.frame.orientation;
    ticket.job->placement =
        request.rotated
            ? place_rotated(*request.rotated, request.region, orientation.mirrored, model_.recipe)
            : place(request.region, orientation, request.frame.pixel_aspect, model_.recipe);
    std::memcpy(&thresholds_->bytes()[(tickets_.size() + placements.size()) * sizeof(float)],
                &request.threshold, sizeof(float));
    if (prompts_)
      prompts_->write(*queue_, *replay_, tickets_.size() + placements.size(), request.prompts);
    placements.push_back(ticket.job->placement);
  }
  tickets[0].job->host_copy_bytes += preprocessor_.enqueue(
      *queue_, frame, placements, model_.recipe,
      {replay_->memory(model_.program->inputs()[0]), picture_, static_cast<int>(tickets_.size())});
  for (Ticket& ticket : tickets) {
    if (ticket.request.keep_picture) keep_picture(frame, *ticket.job);
  }
}

void BatchRunner::keep_picture(const Frame& frame, Job& job) {
  const TensorView packed = dense_view(with_extent(picture_.shape, 0, 3), DataType::u8, 0);
  job.picture.resize(packed.sample_stride);
  if (!kept_picture_)
    kept_picture_ = model_.program->engine().device().allocate(job.picture.size());
  const bool grey = model_.recipe.color_order == ColorOrder::grey;
  preprocessor_.enqueue(*queue_, frame, job.placement,
                        {.color_order = grey ? ColorOrder::grey : ColorOrder::rgb,
                         .pad_value = model_.recipe.pad_value,
                         .bicubic = model_.recipe.bicubic},
                        {kept_picture_, packed});
  queue_->read(*kept_picture_, {.bytes = job.picture.size()},
               std::as_writable_bytes(std::span(job.picture)).data());
}

void BatchRunner::enqueue_network() {
  const Program& program = *model_.program;
  if (model_.filtered()) {
    queue_->write(*replay_->memory(program.inputs().back()), 0,
                  thresholds_->bytes().first(tickets_.size() * sizeof(float)));
  }
  replay_->enqueue(*queue_, static_cast<int>(tickets_.size()));
  for (size_t i = 0; i < readbacks_.size(); ++i) {
    auto& [rows, to] = readbacks_[i];
    rows.count = tickets_.size();
    if (rows.bytes > 0)
      queue_->read(*replay_->memory(program.outputs()[i]), rows, to->bytes().data());
  }
}

// After a failure, what was enqueued before it may still be reading a frame.
void BatchRunner::drain() {
  try {
    queue_->finish();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report.
  }
}

void BatchRunner::admit(std::span<Ticket> tickets) {
  try {
    enqueue_pictures(tickets);
    std::ranges::move(tickets, std::back_inserter(tickets_));
  } catch (const std::exception& error) {
    drain();
    preprocessor_.release();
    if (tickets.size() == 1) return tickets[0].fail(error.what());
    for (Ticket& ticket : tickets) admit({&ticket, 1});
  }
}

void BatchRunner::admit_all(std::span<Ticket> tickets) {
  std::vector<std::shared_ptr<Memory>> held;  // Also those of a ticket that fails.
  std::vector<const Memory*> memories;
  for (const Ticket& ticket : tickets) {
    for (const Plane& plane : ticket.request.frame.planes) {
      if (plane.memory) memories.push_back(held.emplace_back(plane.memory).get());
    }
  }
  auto first = tickets.begin();
  const auto admit_frames = [&] {
    while (first != tickets.end()) {
      const auto end = std::find_if(first + 1, tickets.end(), [&](const Ticket& each) {
        return !have_same_pixels(each.request.frame, first->request.frame);
      });
      admit({std::exchange(first, end), end});
    }
  };
  try {
    // Once for the batch, as Intel's driver drains the queue whenever it gives surfaces back.
    queue_->with_access(memories, admit_frames);
  } catch (const Error&) {
    if (first == tickets.end()) throw;
    admit_frames();  // Each frame asks for itself, so that only the one at fault fails.
  }
}

Event BatchRunner::start(std::vector<Ticket> tickets) {
  tickets = by_frame(std::move(tickets));
  if (prompts_) prompts_->forget_unused();
  try {
    admit_all(tickets);
    if (!tickets_.empty()) enqueue_network();
    return queue_->submit();
  } catch (const std::exception& error) {
    drain();
    UserEvent failed;
    failed.set_error(error.what());
    return failed.event();
  }
}

std::vector<std::byte> BatchRunner::records_in_use(std::span<const std::byte> first,
                                                   size_t sample) {
  const ProgramPort& output = model_.program->outputs()[0];
  float count = 0;
  std::memcpy(&count, first.data(), sizeof count);
  require(count >= 0 && count < static_cast<float>(output.view.shape[0]),
          "the device gave a damaged result");
  std::vector<std::byte> records((1 + static_cast<size_t>(count)) * output.view.shape[1] *
                                 sizeof(float));
  if (records.size() <= first.size()) {
    std::copy_n(first.begin(), records.size(), records.begin());
  } else {
    queue_->read(*replay_->memory(output),
                 {sample * readbacks_[0].rows.stride_bytes, records.size()}, records.data());
    queue_->finish();
  }
  return records;
}

void BatchRunner::read_outputs(Job& job, size_t sample) {
  for (const auto& [rows, to] : readbacks_) {
    const std::span bytes = to->bytes().subspan(sample * rows.bytes, rows.bytes);
    job.outputs.push_back(model_.filtered() && job.outputs.empty()
                              ? records_in_use(bytes, sample)
                              : std::vector(bytes.begin(), bytes.end()));
  }
}

void BatchRunner::finish(const Event& end) {
  preprocessor_.release();
  for (size_t sample = 0; sample < tickets_.size(); ++sample) {
    std::optional<std::string> failure = end.error();
    try {
      if (!failure) read_outputs(*tickets_[sample].job, sample);
    } catch (const std::exception& error) {
      failure = error.what();
    }
    failure ? tickets_[sample].fail(*failure) : tickets_[sample].succeed();
  }
  tickets_.clear();
}

}  // namespace clnn
