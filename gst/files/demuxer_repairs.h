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
// Does so to what a qtdemux reads.
void hide_movie_length(GstElement* demuxer, std::atomic<GstClockTime>& length);

// qtdemux 1.22 calls every video's range limited, and a parser takes its word. This lets the
// bitstream's full range win.
void keep_range_of_bitstream(GstElement* parser);

// decodebin discards the errors of an element that it is still starting, and then waits for ever.
void overhear_errors(GstElement* decodebin, std::function<void(GstMessage*)> handler);

}  // namespace clnn::gst
