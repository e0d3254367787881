#pragma once

#include <gst/video/video.h>

#include <vector>

#include "gst/meta/results.h"

// An object as a GstVideoRegionOfInterestMeta, with the parameters that DL Streamer gives it.

namespace clnn::gst {

using Region = GstVideoRegionOfInterestMeta;

std::vector<Region*> regions_of(GstBuffer* buffer);
Box box_of(const Region& region);
// Valid UTF-8, whatever another element wrote.
std::string valid_text(const char* text);

// The box, label and id of a region that another element attached.
Object read_region(Region& region, Size picture);
// Takes the confidence, class and track from the region, and the attributes that `object` lacks.
void read_parameters(const Region& region, Object& object);

void attach_region(GstBuffer* buffer, Size picture, const Object& object);
void move_region(Region& region, Size picture, const Box& box);
// Writes the track and the attributes in which `object` differs from `old`.
void update_region(Region& region, const Object& old, const Object& object);

}  // namespace clnn::gst
