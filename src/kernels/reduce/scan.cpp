// A task takes a band of scans from start to end, tile by tile. A few long scans are shared between
// threads by finding the carry into each tile first, which gives the same bits.
#include "kernels/reduce/scan.hpp"

#include <limits>

#include "core/integer_math.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/reduce/reduction.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t scan_tile_elements = 16384;
constexpr int64_t widest_scan_band = 2048;
constexpr Cost element_cost = Cost::of_bytes(8);
/// With this many bands, threads have enough to share.
constexpr int64_t many_bands = 16;

/// A tensor as the axes that tell scans apart, and the axes that they run along.
struct Scans {
  Scans(const Layout& layout, const IntList& others, const IntList& scanned, bool is_reversed)
      : dtype(layout.dtype), across(layout, others) {
    for (const int64_t axis : scanned) {
      const std::ptrdiff_t pitch = layout.byte_stride(axis);
      along.append(layout.shape[axis], is_reversed ? -pitch : pitch);
      if (is_reversed && layout.shape[axis] > 0) start += (layout.shape[axis] - 1) * pitch;
    }
  }

  template <class Access>
  Access matrix(bool runs_along, DType computed) const {
    return {dtype, runs_along ? across : along, runs_along ? along : across, computed};
  }

  DType dtype;
  AxisGroup across;
  AxisGroup along;
  /// The bytes from the tensor's first element to that of the first scan.
  std::ptrdiff_t start = 0;
};

/// A few wide elements without gaps are faster where they lie than transposed.
bool runs_along(const Scans& input, DType dtype) {
  const auto is_short = [&](const AxisGroup& axes, int64_t least_pitch) {
    return input.dtype == dtype && pitch_of(dtype) >= least_pitch && axes.size() > 1 &&
           axes.is_linear() && axes.pitch() == pitch_of(dtype) && axes.size() * axes.pitch() <= 64;
  };
  if (is_short(input.along, 8)) return true;
  return !is_short(input.across, 8) && vectors_run_along(input.across, input.along);
}

double identity_of(Op op) {
  if (op == Op::CumulativeLogsumexp) return -std::numeric_limits<double>::infinity();
  return op == Op::CumulativeProd ? 1 : 0;
}

class ScanStep : public Step {
 public:
  ScanStep(const Capability& row, const Scans& input, const Scans& output, bool has_initial)
      : kernels_(scan_kernels(row.op, row.output)),
        dtype_(widened(row.output)),
        runs_along_(runs_along(input, dtype_)),
        reader_(input.matrix<MatrixReader>(runs_along_, dtype_)),
        writer_(output.matrix<MatrixWriter>(runs_along_, dtype_)),
        input_start_(input.start),
        output_start_(output.start),
        scans_(input.across.size()),
        shift_(has_initial ? 1 : 0),
        length_(output.along.size() - shift_),
        identity_(identity_of(row.op)),
        spread_(DType::F64, dtype_) {
    if (runs_along_) {
      // Taking several rows at once lets a transposing copy use whole cache lines.
      const int64_t rows = reader_.is_direct() ? 1 : 8;
      const int64_t longest =
          scan_tile_elements / (writer_.is_direct() ? rows : std::clamp<int64_t>(scans_, rows, 64));
      tile_ = std::clamp<int64_t>(length_, 1, longest);
      band_ = even_block(scans_, std::min(scan_tile_elements / tile_, widest_scan_band));
    } else {
      const int64_t narrowest = std::max<int64_t>(scan_tile_elements / (length_ + 1), 256);
      band_ = even_block(scans_, std::min(std::max(scans_ / 8, narrowest), widest_scan_band), 16);
      tile_ = scan_tile_elements / band_;
    }
  }

  std::size_t workspace_bytes() const override {
    return can_split() ? tiles() * bands() * band_ * carry_bytes : 0;
  }

  void run(const Frame& frame) const override {
    const Cost total = element_cost * scans_ * (length_ + shift_);
    if (can_split() && useful_threads(frame.threads, total) > bands()) return run_split(frame);
    parallel_for_each(frame.threads, bands(), element_cost * band_ * (length_ + shift_),
                      [&](int64_t index) { scan_band(frame, band(index)); });
  }

 private:
  int64_t bands() const { return divide_up(scans_, band_); }
  int64_t tiles() const { return divide_up(length_, tile_); }
  Range band(int64_t index) const { return piece(index * band_, band_, scans_); }
  Range tile(int64_t index) const { return piece(index * tile_, tile_, length_); }

  bool can_split() const {
    return runs_along_ && kernels_.chain != nullptr && bands() < many_bands && tiles() > 2;
  }

  Region region(const Range& scans, const Range& steps) const {
    return runs_along_ ? Region{scans, steps} : Region{steps, scans};
  }

  void write_initial(const Frame& frame, const Range& scans) const {
    if (shift_ == 0) return;
    const Region first = region(scans, {.count = 1});
    TileScope scope;
    const Block tile = take_block(scope, dtype_, first.rows.count, first.columns.count);
    spread_({.data = reinterpret_cast<const std::byte*>(&identity_)},
            dense_block(tile.data, dtype_, scans.count), 1, scans.count);
    writer_.store(tile, frame.outputs[0] + output_start_, first);
  }

  void scan_tile(const Frame& frame, const Range& scans, const Range& steps,
                 std::byte* carries) const {
    const Region source = region(scans, steps);
    const Region target = region(scans, {.first = steps.first + shift_, .count = steps.count});
    TileScope scope;
    const Block tile = take_block(scope, dtype_, source.rows.count, source.columns.count);
    const ConstBlock x = reader_.read(frame.inputs[0] + input_start_, source, tile);
    writer_.write(frame.outputs[0] + output_start_, target, tile, [&](const Block& out) {
      const auto kernel = runs_along_ ? kernels_.along_rows : kernels_.down_columns;
      kernel({x, out, source.rows.count, source.columns.count, carries});
    });
  }

  void scan_band(const Frame& frame, const Range& scans) const {
    TileScope scope;
    std::byte* carries = scope.take(scans.count * carry_bytes);
    kernels_.start(carries, scans.count);
    write_initial(frame, scans);
    for (int64_t index = 0; index < tiles(); ++index) scan_tile(frame, scans, tile(index), carries);
  }

  std::byte* carries_into(const Frame& frame, int64_t band_index, int64_t tile_index) const {
    return frame.workspace + (((band_index * tiles()) + tile_index) * band_ * carry_bytes);
  }

  /// Leaves as the carries into a tile the totals of the tile before it.
  void total_previous_tile(const Frame& frame, const Range& scans, int64_t index,
                           std::byte* carries) const {
    kernels_.start(carries, scans.count);
    if (index == 0) return write_initial(frame, scans);
    const Region source{scans, tile(index - 1)};
    TileScope scope;
    const ConstBlock x = reader_.read(frame.inputs[0] + input_start_, source, scope);
    kernels_.along_rows({x, {}, source.rows.count, source.columns.count, carries});
  }

  void run_split(const Frame& frame) const {
    const Grid grid{.batch = bands(),
                    .columns = Grid::Axis::fixed(tiles(), 1),
                    .element = element_cost * band_ * tile_};
    parallel_tiles(frame.threads, grid, [&](int64_t number, const Region& part) {
      const int64_t index = part.columns.first;
      total_previous_tile(frame, band(number), index, carries_into(frame, number, index));
    });
    for (int64_t number = 0; number < bands(); ++number) {
      for (int64_t index = 1; index < tiles(); ++index) {
        kernels_.chain(carries_into(frame, number, index - 1), carries_into(frame, number, index),
                       band(number).count);
      }
    }
    parallel_tiles(frame.threads, grid, [&](int64_t number, const Region& part) {
      const int64_t index = part.columns.first;
      scan_tile(frame, band(number), tile(index), carries_into(frame, number, index));
    });
  }

  ScanKernels kernels_;
  DType dtype_;
  bool runs_along_;
  MatrixReader reader_;
  MatrixWriter writer_;
  std::ptrdiff_t input_start_;
  std::ptrdiff_t output_start_;
  int64_t scans_;
  /// The results before the first that depends on the input.
  int64_t shift_;
  /// The elements that each scan reads.
  int64_t length_;
  double identity_;
  Transfer spread_;
  /// The scans of a task, and the steps of each that make a tile.
  int64_t band_ = 1;
  int64_t tile_ = 1;
};

}  // namespace

StepPointer prepare_scan(const Capability& row, const Scan& scan, const Layout& output) {
  const IntList others = split_axes(scan.input, axis_set(scan.axes)).others;
  const IntList output_axis{scan.axes.empty() ? 0 : scan.axes[0]};
  return std::make_unique<ScanStep>(row, Scans(scan.input, others, scan.axes, scan.is_reversed),
                                    Scans(output, others, output_axis, scan.is_reversed),
                                    scan.starts_with_identity);
}

}  // namespace tenon::kernels
