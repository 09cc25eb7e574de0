#include "kernels/attention/rope.hpp"

#include "core/fail.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/access/number_reader.hpp"

namespace tenon::kernels {
namespace {

/// The features in a tile, and the most that a head may have.
constexpr int64_t tile_features = 1 << 16;
/// The least features that are worth handing to another thread.
constexpr int64_t task_features = 1 << 14;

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
    const int64_t grain = task_features / (x_.rows().size() * x_.columns().size());
    frame.threads.run_ranges(positions_.size(), grain + 1, [&](int64_t first, int64_t end) {
      for (int64_t token = first; token < end; ++token) turn_token(frame, token);
    });
  }

 private:
  const std::byte* row_of(const MatrixReader& table, const std::byte* base, int64_t position,
                          TileScope& scope) const {
    const int64_t pairs = table.columns().size();
    const Block tile = dense_block(scope.take(pairs * itemsize(dtype_)), dtype_, pairs);
    return table.read(base, {{position, 1}, {0, pairs}}, tile).data;
  }

  void turn_token(const Frame& frame, int64_t token) const {
    const auto position = NumberReader::load<int64_t>(frame.inputs[3] + positions_.offset(token));
    if (position < 0 || position >= cosines_.rows().size()) {
      reject("the position {} is outside cos_cache and sin_cache, which have {} rows", position,
             cosines_.rows().size());
    }
    TileScope scope;
    const std::byte* cosines = row_of(cosines_, frame.inputs[1], position, scope);
    const std::byte* sines = row_of(sines_, frame.inputs[2], position, scope);
    const int64_t heads = x_.rows().size();
    const int64_t features = x_.columns().size();
    const int64_t height = std::min(heads, tile_features / features);
    const Block tile =
        dense_block(scope.take(height * features * itemsize(dtype_)), dtype_, features);
    std::byte* out = frame.outputs[0] + output_tokens_.offset(token);
    for (int64_t first = 0; first < heads; first += height) {
      const Region region{piece(first, height, heads), {0, features}};
      output_.write(out, region, tile, [&](const Block& block) {
        x_.load(frame.inputs[0] + x_tokens_.offset(token), region, block);
        turn_({block, region.rows.count, cosines, sines, cosines_.columns().size()});
      });
    }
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
