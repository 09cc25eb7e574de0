// BLIS gives other bits for a product in blocks than for the whole, so the output is cut by shape
// alone, and each region is one single-threaded call. BLIS aborts on strides that it dislikes: it
// only ever sees plain row- or column-major blocks, and other operands go through tiles.
#include "kernels/gemm/blis.hpp"

#include <blis.h>

#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "core/parallel/fork.hpp"
#include "kernels/gemm/microkernel.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t direct_side = 512;
/// Three c128 tiles of this side fit the thread's arena.
constexpr int64_t tile_side = 256;

bool blis_can_address(const MatrixStack& matrix, DType dtype) {
  const auto is_major = [&](const AxisGroup& outer, const AxisGroup& inner) {
    return inner.pitch() == pitch_of(dtype) && outer.pitch() >= inner.size() * inner.pitch();
  };
  return matrix.dtype == dtype && matrix.rows.is_linear() && matrix.columns.is_linear() &&
         (is_major(matrix.rows, matrix.columns) || is_major(matrix.columns, matrix.rows));
}

Block in_place(const MatrixStack& matrix, const std::byte* base, const Region& region) {
  const Block whole{const_cast<std::byte*>(base), matrix.rows.pitch(), matrix.columns.pitch()};
  return whole.from(region.rows.first, region.columns.first);
}

/// `out = alpha * left * right + beta * out`
struct Gemm {
  Block left;
  Block right;
  Block out;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Scalar beta;
};

template <class T, class BlisType, auto gemm>
void call_blis(const Product& product, const Gemm& call) {
  T alpha = product.alpha.to<T>();
  T beta = call.beta.to<T>();
  const auto elements = [](auto* data) { return reinterpret_cast<BlisType*>(data); };
  const auto conjugation = [](bool on) { return on ? BLIS_CONJ_NO_TRANSPOSE : BLIS_NO_TRANSPOSE; };
  constexpr std::ptrdiff_t size = sizeof(T);
  const ForkGuard guard;
  rntm_t runtime;
  bli_rntm_init_from_global(&runtime);
  // This also clears the threads for each loop, which the environment may have set.
  bli_rntm_set_num_threads(1, &runtime);
  gemm(conjugation(product.conjugate_left), conjugation(product.conjugate_right), call.rows,
       call.columns, call.depth, elements(&alpha), elements(call.left.data),
       call.left.row_pitch / size, call.left.column_pitch / size, elements(call.right.data),
       call.right.row_pitch / size, call.right.column_pitch / size, elements(&beta),
       elements(call.out.data), call.out.row_pitch / size, call.out.column_pitch / size, nullptr,
       &runtime);
}

auto blis_function(DType dtype) {
  switch (dtype) {
    case DType::F32: return call_blis<float, float, bli_sgemm_ex>;
    case DType::F64: return call_blis<double, double, bli_dgemm_ex>;
    case DType::C64: return call_blis<std::complex<float>, scomplex, bli_cgemm_ex>;
    default: return call_blis<std::complex<double>, dcomplex, bli_zgemm_ex>;
  }
}

/// An operand that BLIS reads in place if it can.
class Source {
 public:
  Source(const MatrixStack& matrix, DType dtype)
      : matrix_(matrix),
        reader_(matrix.reader(dtype)),
        is_direct_(blis_can_address(matrix, dtype)) {}

  bool is_direct() const { return is_direct_; }

  Block read(const std::byte* base, int64_t batch, const Region& region, const Block& tile) const {
    base += matrix_.batch.offset(batch);
    if (is_direct_) return in_place(matrix_, base, region);
    reader_.load(base, region, tile);
    return tile;
  }

 private:
  MatrixStack matrix_;
  MatrixReader reader_;
  bool is_direct_;
};

class BlisProduct : public Step {
 public:
  BlisProduct(const MatrixStack& left, const Product& product)
      : product_(product),
        dtype_(product.row.dtype),
        left_(left, dtype_),
        right_(product.right, dtype_),
        output_(product.output.writer(dtype_)),
        writes_in_place_(blis_can_address(product.output, dtype_)),
        depth_(left.columns.size()) {
    const bool needs_no_tile = left_.is_direct() && right_.is_direct() && writes_in_place_;
    const int64_t side = needs_no_tile ? direct_side : tile_side;
    height_ = even_block(output_.rows().size(), side);
    width_ = even_block(output_.columns().size(), side, 16);
    // A product of one region would leave every other thread idle.
    if (product.output.batch.size() == 1 && height_ == output_.rows().size() &&
        width_ >= output_.columns().size())
      height_ = divide_up(height_, 2);
    depth_block_ = needs_no_tile ? depth_ : even_block(depth_, tile_side);
    if (product.addend) addend_ = product.addend->reader(dtype_);
  }

  double operations() const override { return product_.operations(depth_); }

  void run(const Frame& frame) const override {
    const int64_t rows = output_.rows().size();
    const int64_t columns = output_.columns().size();
    const int64_t down = divide_up(rows, height_);
    const int64_t across = divide_up(columns, width_);
    frame.threads.run(product_.output.batch.size() * down * across, [&](int64_t task) {
      compute(frame, task / (down * across),
              {piece(task / across % down * height_, height_, rows),
               piece(task % across * width_, width_, columns)});
    });
  }

 private:
  Block take_tile(TileScope& scope, bool is_needed, int64_t rows, int64_t columns) const {
    return dense_block(scope.take(is_needed ? rows * columns * itemsize(dtype_) : 0), dtype_,
                       columns);
  }

  void compute(const Frame& frame, int64_t batch, const Region& region) const {
    TileScope scope;
    const Block left_tile = take_tile(scope, !left_.is_direct(), height_, depth_block_);
    const Block right_tile = take_tile(scope, !right_.is_direct(), depth_block_, width_);
    std::byte* output = frame.outputs[0] + product_.output.batch.offset(batch);
    const Block sums = writes_in_place_ ? in_place(product_.output, output, region)
                                        : take_tile(scope, true, height_, width_);
    if (addend_ && !(product_.addend_is_output && writes_in_place_)) {
      const std::byte* base = product_.addend_is_output ? frame.outputs[0] : frame.inputs.back();
      addend_->load(base + product_.addend->batch.offset(batch), region, sums);
    }
    Scalar beta = addend_ ? product_.beta : 0;
    for (int64_t done = 0; done < depth_; done += depth_block_) {
      const Range depth = piece(done, depth_block_, depth_);
      gemm_(product_,
            {.left = left_.read(frame.inputs[0], batch, {region.rows, depth}, left_tile),
             .right = right_.read(frame.inputs[1], batch, {depth, region.columns}, right_tile),
             .out = sums,
             .rows = region.rows.count,
             .columns = region.columns.count,
             .depth = depth.count,
             .beta = std::exchange(beta, 1)});
    }
    if (!writes_in_place_) output_.store(sums, output, region);
  }

  Product product_;
  DType dtype_;
  void (*gemm_)(const Product&, const Gemm&) = blis_function(dtype_);
  Source left_;
  Source right_;
  std::optional<MatrixReader> addend_;
  MatrixWriter output_;
  bool writes_in_place_;
  int64_t depth_;
  int64_t height_ = 1;
  int64_t width_ = 1;
  int64_t depth_block_ = 1;
};

}  // namespace

const char* blis_configuration() {
  const ForkGuard guard;
  bli_init();
  return bli_arch_string(bli_arch_query_id());
}

bool is_blis_as_wide() {
  constexpr int64_t avx2_lanes = 8;
  constexpr std::array<std::string_view, 4> with_avx512{"knl", "skx", "zen4", "zen5"};
  const std::string_view configuration = blis_configuration();
  // On a CPU that it does not know, BLIS has no kernels of its own.
  if (configuration == "generic") return false;
  return tile_kernel(Op::DotGeneral, DType::F32).lanes <= avx2_lanes ||
         std::ranges::count(with_avx512, configuration) != 0;
}

StepPointer prepare_blis_product(const MatrixStack& left, const Product& product) {
  return std::make_unique<BlisProduct>(left, product);
}

}  // namespace tenon::kernels
