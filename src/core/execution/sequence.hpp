// A step made of other steps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/execution/step.hpp"
#include "core/layout.hpp"

namespace tenon::detail {

/// A position in the memory of a frame.
struct Place {
  enum class Area : std::uint8_t { Input, Output, Workspace };

  Area area;
  std::size_t index = 0;
  std::ptrdiff_t offset = 0;

  static Place input(std::size_t index, std::ptrdiff_t offset = 0) {
    return {.area = Area::Input, .index = index, .offset = offset};
  }
  static Place output(std::size_t index = 0, std::ptrdiff_t offset = 0) {
    return {.area = Area::Output, .index = index, .offset = offset};
  }
};

class Sequence : public Step {
 public:
  /// Reserves workspace for a dense value that passes between the parts.
  Place temporary(const Layout& layout);
  void add(StepPointer step, std::vector<Place> inputs, const std::vector<Place>& outputs);

  std::size_t workspace_bytes() const override { return temporary_bytes_ + part_workspace_bytes_; }
  double operations() const override;
  /// The names of its parts with "+" between, and the first engine that one of them names.
  KernelChoice kernel() const override;
  void run(const Frame& frame) const override;

 private:
  struct Part {
    StepPointer step;
    /// The inputs, then the outputs.
    std::vector<Place> operands;
    std::size_t input_count;
  };

  std::vector<Part> parts_;
  std::size_t temporary_bytes_ = 0;
  std::size_t part_workspace_bytes_ = 0;
};

}  // namespace tenon::detail
