#include "kernels/resize/segments.hpp"

namespace tenon::kernels {
namespace {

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

}  // namespace

std::vector<Segment> segments_of(const Sampling& sampling, const SegmentFormat& format) {
  const auto fill = itemsize(format.dtype) == 4 ? fill_tables<std::int32_t, float>
                                                : fill_tables<std::int64_t, double>;
  std::vector<Segment> segments;
  for (int64_t first = 0; first < sampling.outputs(); first = segments.back().outputs.end()) {
    Segment& segment = segments.emplace_back(cut_segment(sampling, first, format.limit));
    if (segment.inputs.count != 0) fill(segment, sampling, format.channels);
  }
  return segments;
}

}  // namespace tenon::kernels
