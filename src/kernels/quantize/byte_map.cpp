#include "kernels/quantize/byte_map.hpp"

#include "core/execution/in_place_step.hpp"
#include "core/integer_math.hpp"
#include "kernels/access/matrix.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t tile_elements = 16384;
constexpr int64_t widest_vector_bytes = 64;

/// The axes of the output, from the outermost to the innermost.
struct Split {
  /// The columns are as many of the inner axes as every operand walks evenly.
  Split(std::span<const Layout> operands, const Layout& output) : columns(output.memory_order()) {
    const auto is_linear = [&](const Layout& operand) {
      return AxisGroup(operand, columns).is_linear();
    };
    while (!std::ranges::all_of(operands, is_linear)) {
      rows.push_back(columns[0]);
      columns.erase(0);
    }
  }

  IntList rows;
  IntList columns;
};

/// Without arithmetic, it looks its one operand up in the input after that.
class ByteMapStep : public InPlaceStep {
 public:
  ByteMapStep(const std::optional<ByteArithmetic>& arithmetic, std::span<const Layout> operands,
              const Layout& output, const Split& axes)
      : kernels_(byte_map_kernels(output.dtype)),
        arithmetic_(arithmetic),
        output_(output, axes.rows, axes.columns, output.dtype) {
    for (const Layout& operand : operands) {
      readers_.emplace_back(operand, axes.rows, axes.columns, output.dtype);
      lies_as_output_.push_back(operand == output);
    }
  }

  bool may_overwrite(std::size_t input) const override {
    return input < lies_as_output_.size() && lies_as_output_[input];
  }

  void run(const Frame& frame) const override {
    const int64_t width = even_block(output_.columns().size(), tile_elements, widest_vector_bytes);
    const Grid grid = output_.grid(width, tile_elements, Cost::of_bytes(3));
    parallel_tiles(frame.threads, grid, [&](int64_t, const Region& tile) { map(frame, tile); });
  }

 private:
  void map(const Frame& frame, const Region& region) const {
    TileScope scope;
    std::array<ConstBlock, 2> operands;
    for (std::size_t input = 0; input < readers_.size(); ++input)
      operands[input] = readers_[input].read(frame.inputs[input], region, scope);
    output_.write(frame.outputs[0], region, [&](const Block& out) {
      const ByteTile tile{operands[0], operands[1], out, region.rows.count, region.columns.count};
      arithmetic_ ? kernels_.combine(tile, *arithmetic_) : kernels_.look_up(tile, frame.inputs[1]);
    });
  }

  ByteMapKernels kernels_;
  std::optional<ByteArithmetic> arithmetic_;
  std::vector<MatrixReader> readers_;
  std::vector<bool> lies_as_output_;
  MatrixWriter output_;
};

}  // namespace

StepPointer prepare_byte_arithmetic(const ByteArithmetic& arithmetic,
                                    std::span<const Layout> inputs, const Layout& output) {
  const std::array operands{inputs[0].broadcast_to(output.shape),
                            inputs[1].broadcast_to(output.shape)};
  return std::make_unique<ByteMapStep>(arithmetic, operands, output, Split(operands, output));
}

StepPointer prepare_byte_lookup(const Layout& input, const Layout& output) {
  const std::span operands(&input, 1);
  return std::make_unique<ByteMapStep>(std::nullopt, operands, output, Split(operands, output));
}

}  // namespace tenon::kernels
