#include "kernels/movement/copy.hpp"

#include "core/axes.hpp"
#include "core/execution/function_step.hpp"
#include "core/integer_math.hpp"
#include "kernels/access/flat.hpp"
#include "kernels/movement/bit_packing.hpp"

namespace tenon::kernels {
namespace {

/// A copy with a packed side. It goes in row-major chunks, through one byte for each element.
class PackedCopy : public Step {
 public:
  PackedCopy(const Layout& source, const Layout& destination)
      : from_(source.dtype),
        to_(destination.dtype),
        count_(destination.shape.numel()),
        between_(from_, to_) {
    const IntList axes = axis_range(0, destination.rank());
    if (!is_packed(from_))
      reader_.emplace(source.broadcast_to(destination.shape), IntList{}, axes, to_);
    if (!is_packed(to_)) writer_.emplace(destination, IntList{}, axes, from_);
  }

  void run(const Frame& frame) const override {
    parallel_chunks(frame.threads, count_, chunk, Cost::of_bytes(2),
                    [&](Range elements) { copy(frame, {{.count = 1}, elements}); });
  }

 private:
  static constexpr int64_t chunk = 16384;

  void copy(const Frame& frame, const Region& region) const {
    const Range& elements = region.columns;
    const auto bytes = [](int64_t count, DType dtype) {
      return divide_up(count * info(dtype).bits, 8);
    };
    TileScope scope;
    Block codes = take_block(scope, DType::U8, 1, chunk);
    if (reader_) {
      reader_->load(frame.inputs[0], region, codes);
    } else {
      unpack_bytes(from_, frame.inputs[0] + bytes(elements.first, from_), codes.data,
                   bytes(elements.count, from_));
    }
    if (writer_) {
      writer_->store(codes, frame.outputs[0], region);
      return;
    }
    if (!reader_) {
      const Block converted = take_block(scope, DType::U8, 1, chunk);
      between_(codes, converted, 1, elements.count);
      codes = converted;
    }
    pack_elements(to_, codes.data, frame.outputs[0] + bytes(elements.first, to_), elements.count);
  }

  DType from_;
  DType to_;
  int64_t count_;
  Transfer between_;
  std::optional<MatrixReader> reader_;
  std::optional<MatrixWriter> writer_;
};

}  // namespace

StepPointer prepare_copy(const Layout& source, const Layout& destination, Write write) {
  if (is_packed(source.dtype) || is_packed(destination.dtype)) {
    return std::make_unique<PackedCopy>(source, destination);
  }
  ElementwiseCode code;
  const bool is_plain = write == Write::Overwrite && source.shape == destination.shape &&
                        source.strides == destination.strides &&
                        !Conversion(source.dtype, destination.dtype).is_copy();
  // As a kernel of the code, a conversion can take the flat step.
  if (const RowKernel direct =
          is_plain ? direct_conversion(source.dtype, destination.dtype) : nullptr) {
    code = ElementwiseCode::of(direct, std::array{source.dtype}, destination.dtype);
  } else {
    code.load(0, write == Write::Accumulate ? widened(destination.dtype) : destination.dtype);
  }
  return prepare_elementwise(std::move(code), {&source, 1}, destination, write);
}

void StridedCopies::copy(const CopyEnd& source, const CopyEnd& destination,
                         const std::vector<CopyAxis>& axes) {
  Layout from{.dtype = source.dtype, .shape = {}, .strides = {}};
  Layout to{.dtype = destination.dtype, .shape = {}, .strides = {}};
  for (const CopyAxis& axis : axes) {
    if (axis.size == 0) return;
    // Without these, a copy that splits axes stays within the greatest rank.
    if (axis.size == 1) continue;
    from.shape.push_back(axis.size);
    from.strides.push_back(axis.source_stride);
    to.strides.push_back(axis.destination_stride);
  }
  to.shape = from.shape;
  add(prepare_copy(from, to), {source.place}, {destination.place});
}

std::vector<CopyAxis> copy_axes(const Layout& source, const Layout& destination) {
  std::vector<CopyAxis> axes;
  axes.reserve(source.rank());
  for (std::size_t axis = 0; axis < source.rank(); ++axis) {
    axes.push_back({source.shape[axis], source.strides[axis], destination.strides[axis]});
  }
  return axes;
}

StepPointer prepare_copy_unless_in_place(const Layout& source, const Layout& destination) {
  return step_of([copy = prepare_copy(source, destination)](const Frame& frame) {
    if (frame.inputs[0] != frame.outputs[0]) copy->run(frame);
  });
}

}  // namespace tenon::kernels
