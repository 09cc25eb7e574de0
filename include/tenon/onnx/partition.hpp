// Cutting a model into parts that run on different machines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tenon/onnx/model.hpp"

namespace tenon::onnx {

enum class Balance : std::uint8_t {
  /// The bytes of weights.
  Memory,
  /// The arithmetic of a run.
  Compute,
};

struct PartitionOptions {
  /// If not set, the model is cut at the wires that it has.
  std::optional<std::size_t> parts = {};
  Balance balance = Balance::Memory;
  /// Typical values of open sizes, for the estimates; others count as 1. The parts leave them open.
  std::map<std::string, std::int64_t> dimensions = {};
};

struct Part {
  /// The first has the whole model's inputs. The inputs of the others are wires.
  Model model;
  std::int64_t weight_bytes = 0;
  /// An estimate of the multiplications and additions of a run.
  double operations = 0;
};

/// A value that crosses from one part to a later one.
struct Cut {
  /// It is an output of `from` and an input of `to`, under this name.
  ValueInfo wire;
  std::size_t from = 0;
  std::size_t to = 0;
  /// An estimate, for one run.
  std::int64_t bytes = 0;
};

struct Partition {
  /// Writes `part_0.onnx`, `part_1.onnx` and so on, making the folder if need be.
  void save(const std::filesystem::path& folder) const;

  std::vector<Part> parts;
  std::vector<Cut> cuts;
};

/// Inlines functions as `inline_functions` does, and drops dead nodes. Initializers can no longer
/// be overridden. Throws if the model does not run, or cannot be cut so.
Partition partition(const Model& model, const PartitionOptions& options = {});

}  // namespace tenon::onnx
