#pragma once

#include <gst/video/video.h>

#include <vector>

#include "gst/meta/results.h"

// An object as a GstVideoRegionOfInterestMeta, with the parameters that DL Streamer gives it.

namespace clnn::gst {

using RegionMeta = GstVideoRegionOfInterestMeta;

std::vector<RegionMeta*> regions_of(GstBuffer* buffer);
Box box_of(const RegionMeta& region);

// The box, label and id of a region that another element attached.
Object read_region(RegionMeta& region, Size picture);
// Takes the confidence, class and track from the region, and the attributes that `object` lacks.
void read_parameters(const RegionMeta& region, Object& object);

void attach_region(GstBuffer* buffer, Size picture, const Object& object);
void move_region(RegionMeta& region, Size picture, const Box& box);
// Writes the track and the attributes in which `object` differs from `old`.
void update_region(RegionMeta& region, const Object& old, const Object& object);

}  // namespace clnn::gst
