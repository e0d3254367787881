#pragma once

#include <algorithm>
#include <string_view>

#include "gst/meta/results.h"

// Tells which findings are new, so that only those are added to the standard forms.

namespace clnn::gst {

inline bool has_attribute(const Findings& findings, std::string_view name) {
  return std::ranges::any_of(findings.attributes,
                             [&](const Attribute& other) { return other.name == name; });
}

inline bool holds(const Findings& findings, const Attribute& one) {
  return std::ranges::any_of(findings.attributes, [&](const Attribute& other) {
    return other.name == one.name && other.model == one.model && other.label == one.label &&
           other.label_id == one.label_id && other.confidence == one.confidence &&
           other.embedding == one.embedding && other.value == one.value;
  });
}

inline bool holds(const Findings& findings, const Segmentation& one) {
  return std::ranges::any_of(findings.segmentations, [&](const Segmentation& other) {
    return other.classes.cells == one.classes.cells;
  });
}

inline bool holds(const Findings& findings, const RawTensor& one) {
  return std::ranges::any_of(findings.tensors, [&](const RawTensor& other) {
    return other.value == one.value && other.id == one.id;
  });
}

}  // namespace clnn::gst
