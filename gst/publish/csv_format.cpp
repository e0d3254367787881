#include <fmt/format.h>

#include <cmath>

#include "engine/base/error.h"
#include "gst/publish/csv_cell.h"
#include "gst/publish/result_format.h"

namespace clnn::gst {
namespace {

FileLayout layout_with(std::string_view columns) {
  return {begins_with_header, fmt::format("{}{}", kCsvStart, columns)};
}

template <typename Number>
std::string cell(const std::optional<Number>& number) {
  return number ? std::to_string(*number) : "";
}

std::string time_cell(std::optional<int64_t> microseconds) {
  return microseconds ? utc_text(*microseconds) : "";
}

class EventCsv : public ResultFormat {
 public:
  explicit EventCsv(const std::string& source) : source_(text_cell(source)) {}

  FileLayout layout() const override {
    return layout_with(
        "source,system_time,type,place,track_id,label,start_sec,end_sec,duration_sec,direction,"
        "speed_mps,objects,text,attributes");
  }

  void look_at(const Stream& /*stream*/, const PublishedFrame& frame) override {
    require(!frame.results.event_marks.empty(),
            "format=csv writes events. Put cltrack, and perhaps clzones, before clpublish.");
  }

  std::vector<std::string> lines(const PublishedFrame& frame) override {
    std::vector<std::string> rows;
    for (const SceneEvent& event : frame.events) {
      std::vector<std::string> texts;
      std::vector<std::string> attributes;
      for (const Attribute& each : event.attributes) {
        if (!each.label_id && !each.value) texts.push_back(each.label);
        attributes.push_back(each.name + "=" + each.label);
      }
      rows.push_back(fmt::format(
          "{},{},{},{},{},{},{:.3f},{:.3f},{:.3f},{},{},{},{},{}", source_,
          time_cell(frame.system_time_us), name_of(event.type), text_cell(event.place()),
          cell(event.track_id), text_cell(event.label), event.start_seconds, event.end_seconds,
          event.duration_seconds, cell(event.direction),
          event.speed_mps ? fmt::format("{:.2f}", *event.speed_mps) : "", cell(event.objects),
          text_cell(fmt::to_string(fmt::join(texts, " | "))),
          text_cell(fmt::to_string(fmt::join(attributes, " | ")))));
    }
    return rows;
  }

 private:
  std::string source_;
};

class TotalsCsv : public ResultFormat {
 public:
  TotalsCsv(const std::string& source, unsigned period_seconds)
      : source_(text_cell(source)), period_(period_seconds) {}

  FileLayout layout() const override {
    return layout_with(
        "source,system_time,start_sec,end_sec,place,label,entered,most_inside,forward,backward");
  }

  void look_at(const Stream& stream, const PublishedFrame& frame) override {
    require(!frame.results.zones.empty(),
            "Totals need zones or tripwires. Put cltrack and clzones before clpublish.");
    if (!start_) begin(stream, frame);
    // No frames, no rows: nobody knows what passed during an outage.
    if (stream.seconds >= end_) {
      close_period(end_);
      const double skipped = std::floor((stream.seconds - end_) / period_) * period_;
      start_ = end_ + skipped;
      end_ = *start_ + period_;
    }
    now_ = stream.seconds;
    places_.resize(frame.results.zones.size());
    for (size_t i = 0; i < places_.size(); ++i) places_[i].note(frame.results.zones[i]);
  }

  std::vector<std::string> lines(const PublishedFrame& /*frame*/) override {
    return std::exchange(rows_, {});
  }

  std::vector<std::string> closing() override {
    if (start_) close_period(now_);
    start_.reset();
    return std::exchange(rows_, {});
  }

 private:
  struct Tally {
    ClassCounts written;
    ClassCounts latest;
    uint64_t most_inside = 0;
  };

  struct Place {
    void note(const ZoneState& zone) {
      id = zone.id;
      is_zone = zone.kind == ZoneState::Kind::zone;
      for (auto& [label, tally] : classes) tally.latest = {};
      for (const auto& [label, counts] : zone.classes) {
        Tally& tally = classes[label];
        tally.latest = counts;
        tally.most_inside = std::max(tally.most_inside, counts.inside);
      }
    }

    std::string id;
    bool is_zone = false;
    std::map<std::string, Tally> classes;
  };

  // A camera's periods begin on the clock's full minutes and hours.
  void begin(const Stream& stream, const PublishedFrame& frame) {
    const int64_t now_us = g_get_real_time();
    const double stream_time = static_cast<double>(frame.timestamp_ns.value_or(0)) / GST_SECOND;
    stream_offset_ = stream_time - stream.seconds;
    const double wall_time = static_cast<double>(now_us) / G_USEC_PER_SEC;
    if (frame.system_time_us && stream.is_live) wall_offset_ = wall_time - stream.seconds;
    start_ = stream.seconds;
    end_ = stream.seconds + period_ - std::fmod(stream.is_live ? wall_time : stream_time, period_);
  }

  void close_period(double end) {
    const double start = start_.value_or(end);
    const std::string front = fmt::format(
        "{},{},{:.3f},{:.3f}", source_,
        wall_offset_ ? utc_text(std::llround((start + *wall_offset_) * 1000) * 1000) : "",
        start + stream_offset_, end + stream_offset_);
    for (Place& place : places_) {
      if (place.classes.empty()) add_row(front, place, "", {});
      for (auto& [label, tally] : place.classes) {
        add_row(front, place, label, tally);
        tally = {tally.latest, tally.latest};
      }
    }
  }

  void add_row(const std::string& front, const Place& place, const std::string& label,
               const Tally& tally) {
    const auto growth = [&](uint64_t ClassCounts::* counter) {
      return static_cast<int64_t>(tally.latest.*counter - tally.written.*counter);
    };
    rows_.push_back(fmt::format(
        "{},{},{},{}", front, text_cell(place.id), text_cell(label),
        place.is_zone ? fmt::format("{},{},,", growth(&ClassCounts::entered), tally.most_inside)
                      : fmt::format(",,{},{}", growth(&ClassCounts::forward),
                                    growth(&ClassCounts::backward))));
  }

  std::string source_;
  double period_;
  // On the stream's steady clock.
  std::optional<double> start_;
  double end_ = 0;
  double now_ = 0;
  double stream_offset_ = 0;
  std::optional<double> wall_offset_;
  std::vector<Place> places_;
  std::vector<std::string> rows_;
};

}  // namespace

std::unique_ptr<ResultFormat> event_csv_format(const std::string& source) {
  return std::make_unique<EventCsv>(source);
}

std::unique_ptr<ResultFormat> totals_csv_format(const std::string& source,
                                                unsigned period_seconds) {
  return std::make_unique<TotalsCsv>(source, period_seconds);
}

}  // namespace clnn::gst
