// Einsum, as transposes, sums and one product for each further operand.

#include <algorithm>
#include <ranges>

#include "engine/onnx/node_context.h"

namespace clnn {
namespace {

constexpr std::string_view kEllipsis = "...";

// A value with a label for each axis. The axes of an ellipsis are labelled 1, 2... from its end.
struct Term {
  Value value;
  std::string labels;

  int64_t extent(char label) const { return value.extent(labels.find(label)); }
  Shape extents(const std::string& wanted) const {
    Shape shape;
    for (const char label : wanted) shape.push_back(extent(label));
    return shape;
  }
  Value in_order(const std::string& wanted) const {
    std::vector<size_t> order;
    for (const char label : wanted) order.push_back(labels.find(label));
    return transpose(value, order);
  }
};

bool is_letter(char label) { return (label | 32) >= 'a' && (label | 32) <= 'z'; }

std::string those_in(std::string labels, const std::string& others, bool wanted = true) {
  std::erase_if(labels,
                [&](char label) { return (others.find(label) != std::string::npos) != wanted; });
  return labels;
}

std::string labels_of(std::string text, size_t ellipsis_axes) {
  const size_t at = text.find(kEllipsis);
  if (at != std::string::npos) text.erase(at, kEllipsis.size());
  require(std::ranges::all_of(text, is_letter), "the equation has a term that is not of letters");
  for (size_t axis = 1; at != std::string::npos && axis <= ellipsis_axes; ++axis)
    text.insert(at, 1, static_cast<char>(axis));
  return text;
}

// A label that stands twice takes the diagonal.
Term without_repeats(Term term) {
  for (size_t second = term.labels.size(); second-- > 0;) {
    const char label = term.labels[second];
    const size_t first = term.labels.find(label);
    if (first == second) continue;
    const int64_t extent = term.value.extent(first);
    require(term.value.extent(second) == extent, "the axes of a diagonal differ in length");
    const Value adjacent = move_axis(term.value, second, first + 1);
    Shape merged = with_extent(adjacent.shape(), first, extent * extent);
    merged.erase(merged.begin() + static_cast<ptrdiff_t>(first) + 1);
    term.value = slice(reshape(adjacent, merged), first, 0, extent, extent + 1);
    term.labels.erase(second, 1);
  }
  return term;
}

Term summed_but_for(Term term, const std::string& kept) {
  for (const char label : those_in(term.labels, kept, false))
    term.value = add_node(op::Reduce{op::Reduce::Kind::sum, term.labels.find(label)}, {term.value});
  const std::string left = those_in(term.labels, kept);
  return {reshape(term.value, term.extents(left)), left};
}

Term product(NodeContext& node, Term a, Term b, const std::string& kept) {
  a = summed_but_for(a, kept + b.labels);
  b = summed_but_for(b, kept + a.labels);
  const std::string shared = those_in(a.labels, b.labels);
  const Shape shared_extents = broadcast(a.extents(shared), b.extents(shared));
  for (Term* term : {&a, &b}) {
    Shape shape = term->value.shape();
    for (size_t i = 0; i < shared.size(); ++i)
      shape[term->labels.find(shared[i])] = shared_extents[i];
    term->value = expand(term->value, shape);
  }
  const std::string stack = those_in(shared, kept);
  const std::string depth = those_in(shared, kept, false);
  const std::string rows = those_in(a.labels, shared, false);
  const std::string columns = those_in(b.labels, shared, false);
  const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
    Shape shape = term.extents(stack);
    shape.push_back(element_count(term.extents(down)));
    shape.push_back(element_count(term.extents(across)));
    return reshape(term.in_order(stack + down + across), shape);
  };
  const Value left = matrices(a, rows, depth);
  const Value right = matrices(b, depth, columns);
  Shape shape = a.extents(stack + rows);
  std::ranges::copy(b.extents(columns), std::back_inserter(shape));
  return {reshape(depth.empty() ? left * right : node.lower_as("MatMul", {left, right}), shape),
          stack + rows + columns};
}

std::vector<Term> terms_of(const NodeContext& node, const std::string& text) {
  require(std::ranges::count(text, ',') + 1 == std::ssize(node.inputs()),
          "the equation needs one term for each input");
  std::vector<Term> terms;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    const std::string term = text.substr(start, end - start);
    const Value value = node.real_input(terms.size());
    const size_t named = std::min(labels_of(term, 0).size(), value.rank());
    terms.push_back({value, labels_of(term, value.rank() - named)});
    require(terms.back().labels.size() == value.rank(), "term {} of the equation does not suit {}",
            terms.size(), to_string(value.shape()));
    start = end + 1;
  }
  return terms;
}

// With no arrow: the ellipsis, then the letters that stand once, in their order in ASCII.
std::string result_labels(const std::string& all, std::optional<std::string> text) {
  size_t ellipsis_axes = 0;
  while (all.find(static_cast<char>(ellipsis_axes + 1)) != std::string::npos) ++ellipsis_axes;
  if (!text) {
    text = kEllipsis;
    for (char label = 'A'; label <= 'z'; ++label) {
      if (std::ranges::count(all, label) == 1) *text += label;
    }
  }
  std::string labels = labels_of(*text, ellipsis_axes);
  for (const char label : labels) {
    require(std::ranges::count(labels, label) == 1 && all.find(label) != std::string::npos,
            "the equation's result repeats a letter, or has one that no input has");
  }
  return labels;
}

}  // namespace

Outputs lower_einsum(NodeContext& node) {
  constexpr size_t kMaxEquation = 256;
  std::string equation = node.attribute<std::string>("equation");
  std::erase(equation, ' ');
  require(equation.size() <= kMaxEquation, "the equation is past the limit of {} characters",
          kMaxEquation);
  const size_t arrow = equation.find("->");
  const std::vector<Term> terms = terms_of(node, equation.substr(0, arrow));
  const auto labels_from = [&](size_t first) {
    std::string labels;
    for (const Term& term : terms | std::views::drop(first)) labels += term.labels;
    return labels;
  };
  const std::string wanted = result_labels(
      labels_from(0),
      arrow == std::string::npos ? std::nullopt : std::optional(equation.substr(arrow + 2)));

  Term result = without_repeats(terms[0]);
  for (size_t i = 1; i < terms.size(); ++i)
    result = product(node, result, without_repeats(terms[i]), wanted + labels_from(i + 1));
  return summed_but_for(result, wanted).in_order(wanted);
}

}  // namespace clnn
