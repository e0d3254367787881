#pragma once

#include <gst/gst.h>

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

// Ways around what GStreamer's demuxers get wrong.

namespace clnn::gst {

// avidemux counts the frames that are there, and forgets what the header says. `start` is the
// file's first 64 bytes.
std::optional<GstClockTime> length_in_avi_header(std::string_view start);

// Before 1.28, qtdemux compares a track's own times with the movie's length, and so ends a trimmed
// clip early. If the `moov` box has an edit list, this clears that length in it, and returns it.
std::optional<GstClockTime> take_length_from_movie(std::span<char> moov);
// qtdemux 1.22 calls every video's range limited.
bool movie_states_full_range(std::string_view moov);

struct MovieHeader {
  std::atomic<GstClockTime> length = 0;  // 0 if the demuxer knows it.
  std::atomic<bool> full_range = false;
};

// Applies those two to what a qtdemux reads.
void intercept_movie_header(GstElement* demuxer, MovieHeader& header);
// A parser takes the demuxer's word for the range. This makes it full if the header or the
// bitstream says so.
void keep_full_range(GstElement* parser, const MovieHeader& header);

// decodebin discards the errors of an element that it is still starting, and then waits for ever.
void overhear_errors(GstElement* decodebin, std::function<void(GstMessage*)> handler);

}  // namespace clnn::gst
