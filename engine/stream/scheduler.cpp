#include "engine/stream/scheduler.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <numeric>

#include "engine/runtime/loaded_program.h"
#include "engine/stream/pace.h"

namespace clnn {
namespace {

struct Stream {
  const void* id = nullptr;
  std::deque<Ticket> waiting;  // Never empty.

  bool can_start() const { return waiting.front().request.frame.ready.done(); }
};

// Takes from the first stream that can start, and sends that stream to the back.
std::vector<Ticket> take_in_turns(std::list<Stream>& streams, size_t limit) {
  std::vector<Ticket> batch;
  while (batch.size() < limit) {
    const auto stream =
        std::find_if(streams.begin(), streams.end(), std::mem_fn(&Stream::can_start));
    if (stream == streams.end()) break;
    batch.push_back(std::move(stream->waiting.front()));
    stream->waiting.pop_front();
    streams.splice(streams.end(), streams, stream);
    if (stream->waiting.empty()) streams.pop_back();
  }
  return batch;
}

Pace::Load load_of(const std::list<Stream>& streams) {
  Pace::Load load{.streams = streams.size()};
  for (const Stream& stream : streams) load.requests += stream.waiting.size();
  return load;
}

void cancel_all(std::list<Stream> streams) {
  for (Stream& stream : streams) {
    for (Ticket& ticket : stream.waiting) ticket.fail("the job was cancelled");
  }
}

}  // namespace

struct Scheduler::Inbox {
  template <typename Change>
  void update(Change change) {
    {
      const std::lock_guard lock(mutex);
      change();
    }
    changed.notify_one();
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::list<Stream> streams;
  Pace pace;
  std::deque<std::pair<size_t, Event>> ended;  // With the runner's number.
  bool stopping = false;
};

template <typename Runner>
void Scheduler::start(Runners<Runner> runners) {
  runners_ = std::move(runners);
  inbox_->pace = Pace(program_->parts().launches.size(), program_->batch());
  thread_ = std::thread([this] { run(std::get<Runners<Runner>>(runners_)); });
}

Scheduler::Scheduler(const FrameModel& model, int batches_in_flight)
    : program_(model.program), inbox_(std::make_shared<Inbox>()) {
  Runners<BatchRunner> runners(batches_in_flight);
  for (auto& runner : runners) runner = std::make_unique<BatchRunner>(model);
  start(std::move(runners));
}

Scheduler::Scheduler(const RecurrentModel& model)
    : program_(model.frames.program), inbox_(std::make_shared<Inbox>()) {
  Runners<RecurrentRunner> runners;
  runners.push_back(std::make_unique<RecurrentRunner>(model));
  start(std::move(runners));
}

Scheduler::~Scheduler() {
  std::list<Stream> waiting;
  inbox_->update([&] {
    inbox_->stopping = true;
    waiting.swap(inbox_->streams);
  });
  cancel_all(std::move(waiting));
  thread_.join();
}

std::shared_ptr<const Job> Scheduler::submit(Request request) {
  const Event ready = request.frame.ready;
  const auto job = std::make_shared<Job>();
  Ticket ticket{std::move(request), job};
  job->done = ticket.done.event();
  {
    const std::lock_guard lock(inbox_->mutex);
    std::list<Stream>& streams = inbox_->streams;
    auto stream = std::find_if(streams.begin(), streams.end(), [&](const Stream& each) {
      return each.id == ticket.request.stream;
    });
    if (stream == streams.end())
      stream = streams.insert(streams.end(), Stream{ticket.request.stream});
    inbox_->pace.saw(ticket.request.stream, Pace::Clock::now());
    stream->waiting.push_back(std::move(ticket));
  }
  ready.on_done([inbox = inbox_](const Event& /*ready*/) { inbox->update([] {}); });
  return job;
}

void Scheduler::cancel(const void* stream) {
  std::list<Stream> cancelled;
  inbox_->update([&] {
    std::list<Stream>& streams = inbox_->streams;
    const auto found = std::find_if(streams.begin(), streams.end(),
                                    [&](const Stream& each) { return each.id == stream; });
    if (found != streams.end()) cancelled.splice(cancelled.end(), streams, found);
  });
  cancel_all(std::move(cancelled));
}

template <typename Runner>
void Scheduler::run(const Runners<Runner>& runners) {
  std::vector<size_t> idle(runners.size());
  std::iota(idle.begin(), idle.end(), 0);
  uint64_t batches = 0;
  std::unique_lock lock(inbox_->mutex);
  while (!inbox_->stopping || idle.size() < runners.size()) {
    if (!inbox_->ended.empty()) {
      const auto [runner, end] = inbox_->ended.front();
      inbox_->ended.pop_front();
      lock.unlock();
      runners[runner]->finish(end);
      idle.push_back(runner);
      lock.lock();
    } else if (const auto due = inbox_->pace.next_start(load_of(inbox_->streams));
               !idle.empty() && due > Pace::Clock::now()) {
      inbox_->changed.wait_until(lock, due);
    } else if (auto batch = take_in_turns(inbox_->streams, idle.empty() ? 0 : program_->batch());
               !batch.empty()) {
      inbox_->pace.started(Pace::Clock::now());
      lock.unlock();
      ++batches;
      for (Ticket& ticket : batch) {
        ticket.job->batch_number = batches;
        ticket.job->batch_fill = static_cast<double>(batch.size()) / program_->batch();
      }
      const size_t runner = idle.back();
      idle.pop_back();
      runners[runner]->start(std::move(batch)).on_done([inbox = inbox_, runner](const Event& end) {
        inbox->update([&] { inbox->ended.emplace_back(runner, end); });
      });
      lock.lock();
    } else {
      inbox_->changed.wait(lock);
    }
  }
}

}  // namespace clnn
