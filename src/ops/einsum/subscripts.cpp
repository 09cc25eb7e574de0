#include "ops/einsum/subscripts.hpp"

#include <map>

#include "core/fail.hpp"

namespace tenon::detail {
namespace {

using kernels::Equation;
using std::int64_t;

/// A letter's label is its code, so capitals come first in an implicit output, as in NumPy.
EinsumLabels parse(std::string_view subscripts) {
  EinsumLabels labels{.inputs = {IntList()}};
  IntList* term = &labels.inputs.back();
  for (std::size_t position = 0; position < subscripts.size(); ++position) {
    const std::string_view rest = subscripts.substr(position);
    const char next = rest.front();
    const bool is_in_output = term == &labels.output;
    if ((next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z')) {
      term->push_back(next);
    } else if (rest.starts_with("...")) {
      term->push_back(EinsumLabels::ellipsis);
      position += 2;
    } else if (next == ',' && !is_in_output) {
      term = &labels.inputs.emplace_back();
    } else if (rest.starts_with("->") && !is_in_output) {
      labels.output = {};
      term = &labels.output;
      ++position;
    } else if (next != ' ') {
      reject("einsum: unexpected {} at position {} of {}", quoted(rest.substr(0, 1)), position,
             quoted(subscripts));
    }
  }
  return labels;
}

enum class Spelling : std::uint8_t { Letters, Integers };

/// Numbers the labels from 0. Until then, the axes of the ellipsis have negative labels that count
/// from its end, which lines them up for broadcasting.
class Matcher {
 public:
  Matcher(std::span<const Shape> shapes, Spelling spelling)
      : shapes_(shapes), spelling_(spelling) {}

  Equation match(const EinsumLabels& labels) {
    if (shapes_.empty()) reject("einsum: there is no operand");
    if (labels.inputs.size() != shapes_.size()) {
      reject("einsum: the subscripts are for {} operands, not {}", labels.inputs.size(),
             shapes_.size());
    }
    for (const IntList& term : labels.inputs) add_input(term);
    const bool is_implicit = labels.output == IntList{EinsumLabels::implicit};
    add_output(is_implicit ? implicit_output() : labels.output);
    return std::move(equation_);
  }

 private:
  struct Label {
    int64_t number;
    /// The operand that gave it its size.
    std::size_t operand;
    int64_t uses = 0;
  };

  std::string name_of(int64_t label) const {
    if (label < 0) return fmt::format("axis {} of the ellipsis", label);
    if (spelling_ == Spelling::Integers) return fmt::format("label {}", label);
    return fmt::format("label '{}'", static_cast<char>(label));
  }

  static bool has_ellipsis(const IntList& term) {
    for (const int64_t label : term) {
      if (label < EinsumLabels::ellipsis) reject("einsum: the label {} is negative", label);
    }
    const auto count = std::ranges::count(term, EinsumLabels::ellipsis);
    if (count > 1) reject("einsum: a list of labels has one ellipsis at most");
    return count == 1;
  }

  static IntList expanded(const IntList& term, int64_t ellipsis_rank) {
    IntList labels;
    for (const int64_t label : term) {
      if (label != EinsumLabels::ellipsis) {
        labels.push_back(label);
        continue;
      }
      for (int64_t axis = -ellipsis_rank; axis < 0; ++axis) labels.push_back(axis);
    }
    return labels;
  }

  void add_input(const IntList& term) {
    const std::size_t operand = equation_.inputs.size();
    const Shape& shape = shapes_[operand];
    const bool is_open = has_ellipsis(term);
    const int64_t named = std::ssize(term) - (is_open ? 1 : 0);
    const int64_t unnamed = std::ssize(shape) - named;
    if (unnamed < 0 || (unnamed > 0 && !is_open)) {
      reject("einsum: operand {} has {} labels, but the shape {}", operand, named, shape);
    }
    ellipsis_rank_ = std::max(ellipsis_rank_, unnamed);
    const IntList labels = expanded(term, unnamed);
    IntList numbers;
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      if (shape[std::ranges::find(labels, labels[axis]) - labels.begin()] != shape[axis]) {
        reject("einsum: {} repeats on axes of different sizes in operand {}, of shape {}",
               name_of(labels[axis]), operand, shape);
      }
      numbers.push_back(use(labels[axis], shape[axis], operand));
    }
    equation_.inputs.push_back(numbers);
  }

  int64_t use(int64_t label, int64_t size, std::size_t operand) {
    const auto [place, is_new] =
        labels_.try_emplace(label, Label{std::ssize(equation_.sizes), operand});
    if (is_new) equation_.sizes.push_back(1);
    Label& entry = place->second;
    int64_t& known = equation_.sizes[entry.number];
    if (known == 1) {
      known = size;
      entry.operand = operand;
    } else if (size != 1 && size != known) {
      reject("einsum: {} has size {} in operand {}, of shape {}, but {} in operand {}, of shape {}",
             name_of(label), known, entry.operand, shapes_[entry.operand], size, operand,
             shapes_[operand]);
    }
    ++entry.uses;
    return entry.number;
  }

  IntList implicit_output() const {
    IntList term{EinsumLabels::ellipsis};
    for (const auto& [label, entry] : labels_) {
      if (label >= 0 && entry.uses == 1) term.push_back(label);
    }
    return term;
  }

  void add_output(const IntList& term) {
    if (!has_ellipsis(term) && ellipsis_rank_ != 0) {
      reject("einsum: the output needs an ellipsis, which stands for {} axes", ellipsis_rank_);
    }
    for (const int64_t label : expanded(term, ellipsis_rank_)) {
      const auto place = labels_.find(label);
      if (place == labels_.end()) reject("einsum: no operand has the output's {}", name_of(label));
      if (std::ranges::count(equation_.output, place->second.number) != 0) {
        reject("einsum: the output has {} twice", name_of(label));
      }
      equation_.output.push_back(place->second.number);
    }
  }

  std::span<const Shape> shapes_;
  Spelling spelling_;
  std::map<int64_t, Label> labels_;
  int64_t ellipsis_rank_ = 0;
  Equation equation_;
};

}  // namespace

Equation read_equation(std::string_view subscripts, std::span<const Shape> shapes) {
  return Matcher(shapes, Spelling::Letters).match(parse(subscripts));
}

Equation read_equation(const EinsumLabels& labels, std::span<const Shape> shapes) {
  return Matcher(shapes, Spelling::Integers).match(labels);
}

}  // namespace tenon::detail
