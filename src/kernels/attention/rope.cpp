#include "kernels/attention/rope.hpp"

#include "core/fail.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/access/number_reader.hpp"

namespace tenon::kernels {
namespace {

/// The features in a tile, and the most that a head may have.
constexpr int64_t tile_features = 1 << 16;

/// Where each token of the batch starts.
AxisGroup tokens_of(const Layout& heads) {
  return {heads, {0, 2}};
}

class RotationStep : public Step {
 public:
  explicit RotationStep(const Rotation& rotation)
      : dtype_(widened(rotation.x.dtype)),
        x_(rotation.x, {1}, {3}, dtype_),
        cosines_(rotation.cosines, {0}, {1}, dtype_),
        sines_(rotation.sines, {0}, {1}, dtype_),
        output_(rotation.output, {1}, {3}, dtype_),
        x_tokens_(tokens_of(rotation.x)),
        output_tokens_(tokens_of(rotation.output)),
        positions_(rotation.positions, {0, 1}),
        turn_(turn_kernel(dtype_, rotation.is_interleaved)) {
    if (x_.columns().size() > tile_features)
      fail(ErrorCode::LimitExceeded, "a head may have {} features at most", tile_features);
  }

  void run(const Frame& frame) const override {
    const int64_t features = x_.columns().size();
    const Cost head = Cost::of_bytes(features * pitch_of(dtype_));
    const Grid grid{.rows = {.size = positions_.size(), .overhead = head},
                    .columns = {.size = x_.rows().size(), .most = tile_features / features},
                    .element = head};
    parallel_tiles(frame.threads, grid, [&](int64_t, const Region& tile) {
      for (int64_t token = tile.rows.first; token < tile.rows.end(); ++token)
        rotate(frame, token, tile.columns);
    });
  }

 private:
  void rotate(const Frame& frame, int64_t token, const Range& heads) const {
    const auto position = NumberReader::load<int64_t>(frame.inputs[3] + positions_.offset(token));
    if (position < 0 || position >= cosines_.rows().size()) {
      reject("the position {} is outside cos_cache and sin_cache, which have {} rows", position,
             cosines_.rows().size());
    }
    TileScope scope;
    const Region angles{{position, 1}, {0, cosines_.columns().size()}};
    const std::byte* cosines = cosines_.read(frame.inputs[1], angles, scope).data;
    const std::byte* sines = sines_.read(frame.inputs[2], angles, scope).data;
    const Region region{heads, {0, x_.columns().size()}};
    output_.write(frame.outputs[0] + output_tokens_.offset(token), region, [&](const Block& block) {
      x_.load(frame.inputs[0] + x_tokens_.offset(token), region, block);
      turn_({block, heads.count, cosines, sines, angles.columns.count});
    });
  }

  DType dtype_;
  MatrixReader x_;
  MatrixReader cosines_;
  MatrixReader sines_;
  MatrixWriter output_;
  AxisGroup x_tokens_;
  AxisGroup output_tokens_;
  AxisGroup positions_;
  TurnKernel turn_;
};

}  // namespace

StepPointer prepare_rotation(const Rotation& rotation) {
  return std::make_unique<RotationStep>(rotation);
}

}  // namespace tenon::kernels
