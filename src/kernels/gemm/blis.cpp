// BLIS gives other bits for a product in blocks than for the whole, so the output is cut by shape
// alone, and each tile is one single-threaded call. BLIS aborts on strides that it dislikes: it
// only ever sees plain row- or column-major matrices.
#include "kernels/gemm/blis.hpp"

#include <blis.h>

#include "core/parallel/fork.hpp"
#include "core/tensor/context.hpp"

namespace tenon::kernels {
namespace {

/// Of a tile. In smaller ones BLIS spends too much on packing.
constexpr int64_t side = 512;

struct BlisKernels {
  arch_t id;
  /// Null for those that BLIS chose.
  cntx_t* context = nullptr;
};

/// BLIS goes by the model of the CPU. On one that it does not know, such as Zen 5 or many a virtual
/// one, it takes generic or narrow kernels. So on x86 the choice goes by the instructions.
BlisKernels blis_kernels() {
  const ForkGuard guard;
  bli_init();
  BlisKernels kernels{bli_arch_query_id()};
#if defined(__x86_64__) && !defined(TENON_WITHOUT_BLIS_CONTEXTS)
  const auto take = [&](arch_t id) {
    if (const cntx_t* context = bli_gks_lookup_id(id)) kernels = {id, const_cast<cntx_t*>(context)};
  };
  if (kernels.id == BLIS_ARCH_GENERIC && __builtin_cpu_supports("avx2") &&
      __builtin_cpu_supports("fma"))
    take(BLIS_ARCH_HASWELL);
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl"))
    take(BLIS_ARCH_SKX);
#endif
  return kernels;
}

bool is_plain(const MatrixStack& matrix, DType dtype) {
  const auto is_major = [&](const AxisGroup& outer, const AxisGroup& inner) {
    return inner.pitch() == pitch_of(dtype) && outer.pitch() >= inner.size() * inner.pitch();
  };
  return matrix.dtype == dtype && matrix.rows.is_linear() && matrix.columns.is_linear() &&
         (is_major(matrix.rows, matrix.columns) || is_major(matrix.columns, matrix.rows));
}

Block matrix_of(const MatrixStack& stack, const std::byte* base, int64_t batch) {
  return {const_cast<std::byte*>(base) + stack.batch.offset(batch), stack.rows.pitch(),
          stack.columns.pitch()};
}

class BlisStep : public Step {
 public:
  BlisStep(MatrixStack left, MatrixStack right, const Gemm& gemm)
      : left_(std::move(left)),
        right_(std::move(right)),
        output_(gemm.terms.output),
        operations_(gemm.operations(left_.columns.size())) {
    if (const std::optional<std::size_t> term = gemm.epilogue.term())
      addend_.emplace(gemm.terms, *term, output_.dtype);
  }

  double operations() const override { return operations_; }
  KernelChoice kernel() const override {
    return {std::string("blis_") + bli_arch_string(kernels_.id), Engine::Blis};
  }

  void run(const Frame& frame) const override {
    const auto axis = [](int64_t size) {
      return Grid::Axis::fixed(size, even_block(size, side, 16));
    };
    const Grid grid{output_.batch.size(), axis(output_.rows.size()), axis(output_.columns.size()),
                    Cost::of_multiply_adds(left_.columns.size())};
    parallel_tiles(frame.threads, grid, [&](int64_t batch, const Region& region) {
      const GemmTask task{frame, batch, region};
      output_.dtype == DType::F32 ? compute<float>(task, bli_sgemm_ex)
                                  : compute<double>(task, bli_dgemm_ex);
    });
  }

 private:
  template <class T>
  void compute(const GemmTask& task, auto gemm) const {
    const auto& [rows, columns] = task.region;
    const Block left = matrix_of(left_, task.frame.inputs[0], task.batch).from(rows.first, 0);
    const Block right = matrix_of(right_, task.frame.inputs[1], task.batch).from(0, columns.first);
    const Block out =
        matrix_of(output_, task.frame.outputs[0], task.batch).from(rows.first, columns.first);
    if (addend_ && addend_->input() != in_output) addend_->load(task, task.region, out);
    T alpha = 1;
    T beta = addend_ ? 1 : 0;
    constexpr std::ptrdiff_t size = sizeof(T);
    const ForkGuard guard;
    rntm_t runtime;
    bli_rntm_init_from_global(&runtime);
    // This also clears the threads for each loop, which the environment may have set.
    bli_rntm_set_num_threads(1, &runtime);
    gemm(BLIS_NO_TRANSPOSE, BLIS_NO_TRANSPOSE, rows.count, columns.count, left_.columns.size(),
         &alpha, left.row_as<T>(0), left.row_pitch / size, left.column_pitch / size,
         right.row_as<T>(0), right.row_pitch / size, right.column_pitch / size, &beta,
         out.row_as<T>(0), out.row_pitch / size, out.column_pitch / size, kernels_.context,
         &runtime);
  }

  BlisKernels kernels_ = blis_kernels();
  MatrixStack left_;
  MatrixStack right_;
  MatrixStack output_;
  double operations_;
  std::optional<TermReader> addend_;
};

}  // namespace

const char* blis_configuration() {
  return bli_arch_string(blis_kernels().id);
}

bool suits_blis(const MatrixStack& left, const MatrixStack& right, const Gemm& gemm) {
  // With fewer tiles, the driver keeps more threads busy.
  constexpr int64_t least_tiles = 16;
  const MatrixStack& output = gemm.terms.output;
  const int64_t rows = output.rows.size();
  const int64_t columns = output.columns.size();
  const DType dtype = gemm.row.dtype;
  if (gemm.row.engine != Engine::Blis || std::min({rows, columns, left.columns.size()}) < side ||
      output.batch.size() * divide_up(rows, side) * divide_up(columns, side) < least_tiles ||
      gemm.epilogue.stages().size() > (gemm.epilogue.term() ? 1 : 0) || !is_plain(left, dtype) ||
      !is_plain(right, dtype) || !is_plain(output, dtype) || !Context::current().allows_locks())
    return false;
  // With AVX-512 the driver is faster, unless it must transpose the left operand.
  const arch_t id = blis_kernels().id;
  if (id == BLIS_ARCH_SKX) return left.columns.pitch() != pitch_of(dtype);
  return id != BLIS_ARCH_GENERIC &&
         plain_gemm_config(gemm.row.op, dtype).lanes * pitch_of(dtype) <= 32;
}

StepPointer prepare_blis(const MatrixStack& left, const MatrixStack& right, const Gemm& gemm) {
  return std::make_unique<BlisStep>(left, right, gemm);
}

}  // namespace tenon::kernels
