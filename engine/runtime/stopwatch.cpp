#include "engine/runtime/stopwatch.h"

#include <algorithm>
#include <random>

#include "engine/runtime/port_transfer.h"

namespace clnn {

Stopwatch::Stopwatch(std::shared_ptr<const Program> program)
    : program_(std::move(program)),
      queue_(program_->engine().device().make_queue(false)),
      replay_(program_, *queue_) {
  std::minstd_rand random(1);
  std::uniform_real_distribution<float> unit(0, 1);
  for (const ProgramPort& port : program_->inputs()) {
    HostTensor values(batch_shape(port, 1));
    const float scale = numeric_of(port.type) == Numeric::real ? 1 : 127;
    for (int64_t i = 0; i < values.size(); ++i) values.set(i, unit(random) * scale);
    const std::vector<std::byte> bytes = pack_samples(port, values, 1);
    for (int sample = 0; sample < program_->batch(); ++sample) {
      queue_->write(*replay_.memory(port), sample * bytes.size(), bytes);
    }
    queue_->finish();
  }
  replay_.enqueue(*queue_, program_->batch());
  queue_->finish();
}

std::vector<Stopwatch::Milliseconds> Stopwatch::time_runs(Milliseconds duration) {
  std::vector<Milliseconds> times;
  while (times.size() < 5 || duration.count() > 0) {
    const auto start = std::chrono::steady_clock::now();
    replay_.enqueue(*queue_, program_->batch());
    queue_->finish();
    duration -= times.emplace_back(std::chrono::steady_clock::now() - start);
  }
  std::sort(times.begin(), times.end());
  return times;
}

std::vector<ProfilingInterval> Stopwatch::profile() {
  const auto queue = program_->engine().device().make_queue(true);
  replay_.enqueue(*queue, program_->batch());
  const Event done = queue->submit();
  done.wait();
  return done.profile();
}

std::vector<Stopwatch::Milliseconds> Stopwatch::time_launches(int runs) {
  std::vector<std::vector<Milliseconds>> all(program_->parts().launches.size());
  for (int run = 0; run < runs; ++run) {
    const std::vector<ProfilingInterval> intervals = profile();
    for (size_t i = 0; i < intervals.size(); ++i) all.at(i).emplace_back(intervals[i].duration);
  }
  std::vector<Milliseconds> medians;
  for (std::vector<Milliseconds>& times : all) {
    std::sort(times.begin(), times.end());
    medians.push_back(times.at(times.size() / 2));
  }
  return medians;
}

HostTensor Stopwatch::output(size_t number) {
  return read_samples(*queue_, replay_, program_->outputs().at(number), program_->batch());
}

}  // namespace clnn
