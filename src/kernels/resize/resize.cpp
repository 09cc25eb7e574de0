// A line is the innermost resized axis, with the axes inside it as its channels. A task blends the
// input lines that the outer axes ask for into one, and then resamples that along its length.
#include "kernels/resize/resize.hpp"

#include "kernels/access/matrix.hpp"
#include "kernels/resize/blend.hpp"

namespace tenon::kernels {
namespace {

/// A piece of the innermost resized axis that fits a tile, laid out for the row kernels.
struct Segment {
  Range outputs;
  /// All that they read. It is empty if they take the fill value.
  Range inputs;
  /// The tables of a `Blend`. Indices count from the first of `inputs`.
  std::vector<std::byte> indices = {};
  std::vector<std::byte> weights = {};
  int64_t taps = 0;
  int64_t count = 0;

  Blend blend() const {
    return {indices.data(), weights.data(), count + blend_overrun, taps, count};
  }
};

/// The longest segment that starts at output `first`, without its tables.
Segment cut_segment(const Sampling& sampling, int64_t first, int64_t limit) {
  const bool is_inside = sampling.is_inside(first);
  const int64_t bound = std::min(sampling.outputs(), first + limit);
  Range inputs{.first = sampling.source(first, 0), .count = 0};
  int64_t end = first;
  for (; end < bound && sampling.is_inside(end) == is_inside; ++end) {
    if (!is_inside) continue;
    const int64_t low = std::min(inputs.first, sampling.source(end, 0));
    const int64_t high = std::max(inputs.end(), sampling.source(end, sampling.taps - 1) + 1);
    if (high - low > limit) break;
    inputs = {.first = low, .count = high - low};
  }
  return {.outputs = {.first = first, .count = end - first}, .inputs = inputs};
}

template <class Index, class Weight>
void fill_tables(Segment& segment, const Sampling& sampling, int64_t channels) {
  segment.taps = sampling.taps;
  segment.count = segment.outputs.count * channels;
  const int64_t pitch = segment.blend().tap_pitch;
  segment.indices.resize(sampling.taps * pitch * sizeof(Index));
  segment.weights.resize(sampling.taps * pitch * sizeof(Weight));
  for (int64_t tap = 0; tap < sampling.taps; ++tap) {
    auto* indices = reinterpret_cast<Index*>(segment.indices.data()) + (tap * pitch);
    auto* weights = reinterpret_cast<Weight*>(segment.weights.data()) + (tap * pitch);
    for (int64_t output = segment.outputs.first; output < segment.outputs.end(); ++output) {
      const int64_t start = (sampling.source(output, tap) - segment.inputs.first) * channels;
      for (int64_t channel = 0; channel < channels; ++channel) {
        *indices++ = static_cast<Index>(start + channel);
        *weights++ = static_cast<Weight>(sampling.weight(output, tap));
      }
    }
    std::fill_n(indices, blend_overrun, indices[-1]);
  }
}

/// For row kernels of `dtype`. A segment has at most `limit` outputs and as many inputs, which is
/// at least the number of taps. Each position has an entry in the tables for each of `channels`.
std::vector<Segment> segments_of(const Sampling& sampling, DType dtype, int64_t limit,
                                 int64_t channels) {
  const auto fill =
      itemsize(dtype) == 4 ? fill_tables<std::int32_t, float> : fill_tables<std::int64_t, double>;
  std::vector<Segment> segments;
  for (int64_t first = 0; first < sampling.outputs(); first = segments.back().outputs.end()) {
    Segment& segment = segments.emplace_back(cut_segment(sampling, first, limit));
    if (segment.inputs.count != 0) fill(segment, sampling, channels);
  }
  return segments;
}

constexpr int64_t tile_elements = 4096;
constexpr int64_t most_channels = 128;
/// With fewer channels, vectors run along the line.
constexpr int64_t least_vector_channels = 8;
/// An axis with more taps does not fit a tile, and counts as an outer one.
constexpr int64_t most_line_taps = 512;

struct OuterAxis {
  int64_t size;
  std::ptrdiff_t input_pitch;
  std::ptrdiff_t output_pitch;
  std::optional<Sampling> sampling;
};

ResizeRoles assign_roles(const Resizing& resizing, const Layout& input) {
  IntList order = input.memory_order();
  ResizeRoles roles;
  while (!order.empty() && !resizing.axes[order.back()]) {
    roles.channels.insert(0, order.back());
    order.erase(order.size() - 1);
  }
  if (!order.empty() && resizing.axes[order.back()]->taps <= most_line_taps) {
    roles.line.push_back(order.back());
    order.erase(order.size() - 1);
  }
  roles.outer = order;
  return roles;
}

DType bits_of(DType dtype) {
  constexpr std::array by_size{DType::U8, DType::U16, DType::U32, DType::U32, DType::U64};
  return by_size[itemsize(dtype) / 2];
}

class ResizeStep : public Step {
 public:
  ResizeStep(Resizing resizing, const ResizeRoles& roles, const Layout& input, const Layout& output)
      : picks_(resizing.only_picks() && input.dtype == output.dtype),
        kernels_(picks_ ? resize_kernels(input.dtype).picking
                        : resize_kernels(input.dtype).weighing),
        input_(picks_ ? bits_of(input.dtype) : input.dtype, {input, roles.line},
               {input, roles.channels}, kernels_.dtype),
        output_(picks_ ? bits_of(output.dtype) : output.dtype, {output, roles.line},
                {output, roles.channels}, kernels_.dtype),
        filler_(output, roles.line, roles.channels, output.dtype) {
    const int64_t channels = input_.columns().size();
    const Sampling line =
        roles.line.empty() ? Sampling() : *std::move(resizing.axes[roles.line[0]]);
    along_line_ = channels < least_vector_channels;
    width_ = along_line_ ? channels : std::min(channels, most_channels);
    const int64_t limit = std::max(tile_elements / width_, 2 * line.taps);
    segments_ = segments_of(line, kernels_.dtype, limit, along_line_ ? channels : 1);
    tile_bytes_ = limit * width_ * itemsize(kernels_.dtype);
    for (const int64_t axis : roles.outer) {
      outer_.push_back({output.shape[axis], input.byte_stride(axis), output.byte_stride(axis),
                        std::move(resizing.axes[axis])});
      lines_ *= output.shape[axis];
    }
    if (!picks_ && is_integer(input.dtype)) rounding_ = finite_range(resizing.result);
    const Transfer convert(resizing.fill.dtype(), output.dtype);
    convert({.data = static_cast<const std::byte*>(resizing.fill.data())}, {.data = fill_.data()},
            1, 1);
  }

  /// Lines come innermost, so that neighbouring tasks share their tables and most of their input.
  void run(const Frame& frame) const override {
    const Grid grid{.batch = std::ssize(segments_),
                    .rows = Grid::Axis::fixed(input_.columns().size(), width_),
                    .columns = {.size = lines_},
                    .element = Cost::of_bytes(4 * segments_[0].outputs.count)};
    parallel_tiles(frame.threads, grid, [&](int64_t segment, const Region& tile) {
      TileScope scope;
      Task task{.loaded = scope.take(tile_bytes_),
                .blended = scope.take(tile_bytes_),
                .result = scope.take(tile_bytes_),
                .position = scope.take_array<int64_t>(std::ssize(outer_)),
                .segment = &segments_[segment],
                .channels = tile.rows};
      locate(tile.columns.first, task.position);
      for (int64_t line = 0; line < tile.columns.count; ++line, advance(task.position))
        resample(frame, task);
    });
  }

 private:
  struct Task {
    // Three tiles.
    std::byte* loaded;
    std::byte* blended;
    std::byte* result;
    /// Of the output line, along each outer axis.
    int64_t* position;
    const Segment* segment = nullptr;
    Range channels = {};
    /// The blend of the input lines so far; null before the first.
    const std::byte* line = nullptr;
  };

  void locate(int64_t line, int64_t* position) const {
    for (std::size_t axis = outer_.size(); axis-- > 0; line /= outer_[axis].size) {
      position[axis] = line % outer_[axis].size;
    }
  }

  /// Moves to the next line.
  void advance(int64_t* position) const {
    for (std::size_t axis = outer_.size(); axis-- > 0; position[axis] = 0) {
      if (++position[axis] < outer_[axis].size) return;
    }
  }

  void resample(const Frame& frame, Task& task) const {
    const Segment& segment = *task.segment;
    const Region region{segment.outputs, task.channels};
    std::byte* output = frame.outputs[0];
    bool is_inside = segment.inputs.count != 0;
    for (std::size_t index = 0; index < outer_.size(); ++index) {
      const OuterAxis& axis = outer_[index];
      output += task.position[index] * axis.output_pitch;
      if (axis.sampling && !axis.sampling->is_inside(task.position[index])) is_inside = false;
    }
    if (!is_inside) {
      filler_.store({.data = fill_.data()}, output, region);
      return;
    }
    task.line = nullptr;
    blend_lines(task, 0, frame.inputs[0], 1);
    const Block tile = tile_at(task.result, task);
    if (is_dense(output_, task)) {
      output_.write(output, region, tile, [&](const Block& out) { blend_along(task, out); });
    } else {
      blend_along(task, tile);
      output_.store(tile, output, region);
    }
  }

  Block tile_at(std::byte* data, const Task& task) const {
    return dense_block(data, kernels_.dtype, task.channels.count);
  }

  /// Whether the task's part of a line has no gaps.
  bool is_dense(const Matrix& matrix, const Task& task) const {
    return matrix.rows().size() == 1 ||
           matrix.rows().pitch() == task.channels.count * pitch_of(kernels_.dtype);
  }

  /// Adds the input lines at every tap of the outer axes from `index` on.
  void blend_lines(Task& task, std::size_t index, const std::byte* input, double weight) const {
    for (; index < outer_.size() && !outer_[index].sampling; ++index) {
      input += task.position[index] * outer_[index].input_pitch;
    }
    if (index == outer_.size()) {
      add_line(task, input, weight);
      return;
    }
    const Sampling& sampling = *outer_[index].sampling;
    const int64_t position = task.position[index];
    for (int64_t tap = 0; tap < sampling.taps; ++tap) {
      const double share = sampling.weight(position, tap);
      if (share == 0) continue;
      const std::ptrdiff_t offset = sampling.source(position, tap) * outer_[index].input_pitch;
      blend_lines(task, index + 1, input + offset, weight * share);
    }
  }

  void add_line(Task& task, const std::byte* input, double weight) const {
    const Region region{task.segment->inputs, task.channels};
    detail::check_stop();
    const bool stands_as_it_is = task.line == nullptr && weight == 1;
    const Block tile = tile_at(stands_as_it_is ? task.blended : task.loaded, task);
    const std::byte* line = tile.data;
    if (is_dense(input_, task)) {
      line = input_.read(input, region, tile).data;
    } else {
      input_.load(input, region, tile);
    }
    if (!stands_as_it_is) {
      kernels_.add(line, weight, task.line, task.blended, region.rows.count * region.columns.count);
    }
    task.line = stands_as_it_is ? line : task.blended;
  }

  void blend_along(const Task& task, const Block& out) const {
    const Segment& segment = *task.segment;
    const int64_t channels = task.channels.count;
    if (along_line_) {
      kernels_.elements(segment.blend(), task.line, segment.inputs.count * channels, out.data);
    } else {
      const std::ptrdiff_t pitch = pitch_of(kernels_.dtype);
      kernels_.rows(segment.blend(), {task.line, channels * pitch, pitch}, channels, out);
    }
    if (rounding_) kernels_.round(out.data, segment.outputs.count * channels, *rounding_);
  }

  bool picks_;
  std::optional<ValueRange> rounding_;
  BlendKernels kernels_;
  MatrixReader input_;
  MatrixWriter output_;
  MatrixWriter filler_;
  alignas(double) std::array<std::byte, sizeof(double)> fill_{};
  std::vector<OuterAxis> outer_;
  std::vector<Segment> segments_;
  bool along_line_ = true;
  int64_t lines_ = 1;
  /// The channels of one task.
  int64_t width_ = 1;
  std::size_t tile_bytes_ = 0;
};

}  // namespace

StepPointer prepare_resize(Resizing resizing, const Layout& input, const Layout& output) {
  const ResizeRoles roles = assign_roles(resizing, input);
  if (input.dtype == output.dtype) {
    if (StepPointer direct = prepare_direct_resize(resizing, roles, input, output)) return direct;
  }
  return std::make_unique<ResizeStep>(std::move(resizing), roles, input, output);
}

}  // namespace tenon::kernels
