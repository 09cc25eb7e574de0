#include "kernels/elementwise/arithmetic_run.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/arithmetic_run_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// `width` vectors of a row. With `is_partial`, only `count` of their lanes are there. The parts of
/// complex numbers stay interleaved.
template <class Element, std::size_t width, bool is_partial = false>
class Accumulator {
 public:
  using T = Lane<Element>;
  static constexpr hn::ScalableTag<T> d{};
  static constexpr int64_t lanes = hn::MaxLanes(d);
  static constexpr int64_t capacity = width * lanes;

  /// `first` and `count` are in lanes. It calls `between()` before each step.
  static HWY_INLINE void run(std::span<const MicroOp> program, const Block* values, int64_t row,
                             int64_t first, int64_t count, const auto& between) {
    Accumulator x(count);
    const auto second = [](V /*x*/, V y) HWY_ATTR { return y; };
    const auto sum = [](V x, V y) HWY_ATTR { return x + y; };
    const auto difference = [](V x, V y) HWY_ATTR { return x - y; };
    const auto excess = [](V x, V y) HWY_ATTR { return y - x; };
    const auto product = [](V x, V y) HWY_ATTR { return times(x, y); };
    for (const auto [opcode, value] : program) {
      between();
      T* const y = values[value].row_as<T>(row);
      switch (opcode) {
        case Opcode::Load: x.combine(y + first, second); continue;
        case Opcode::LoadNumber: x.combine(number_at(y), second); continue;
        case Opcode::Add: x.combine(y + first, sum); continue;
        case Opcode::AddNumber: x.combine(number_at(y), sum); continue;
        case Opcode::Subtract: x.combine(y + first, difference); continue;
        case Opcode::SubtractNumber: x.combine(number_at(y), difference); continue;
        case Opcode::SubtractFrom: x.combine(y + first, excess); continue;
        case Opcode::SubtractFromNumber: x.combine(number_at(y), excess); continue;
        case Opcode::Multiply: x.combine(y + first, product); continue;
        case Opcode::MultiplyNumber: x.combine(number_at(y), product); continue;
        case Opcode::Store: x.store_to(y + first); continue;
        case Opcode::Square:
          x.update([](V own, int64_t) HWY_ATTR { return times(own, own); });
          continue;
        default: break;
      }
      if constexpr (std::is_floating_point_v<Element>) x.step_of_floats(opcode, y, first);
    }
  }

 private:
  using V = hn::Vec<hn::ScalableTag<T>>;

  HWY_INLINE explicit Accumulator(int64_t count) : count_(count) {
    update([](V /*own*/, int64_t /*at*/) HWY_ATTR { return hn::Zero(d); });
  }

  static HWY_INLINE V times(V x, V y) {
    if constexpr (is_complex_element<Element>) {
      return hn::AddSub(x * hn::DupEven(y), hn::Reverse2(d, x) * hn::DupOdd(y));
    } else {
      return x * y;
    }
  }

  static HWY_INLINE V number_at(const T* y) {
    if constexpr (is_complex_element<Element>) {
      return hn::OddEven(hn::Set(d, y[1]), hn::Set(d, y[0]));
    } else {
      return hn::Set(d, *y);
    }
  }

  HWY_INLINE void step_of_floats(Opcode opcode, const T* y, int64_t first) {
    const auto quotient = [](V x, V y) HWY_ATTR { return x / y; };
    const auto share = [](V x, V y) HWY_ATTR { return y / x; };
    switch (opcode) {
      case Opcode::Divide: return combine(y + first, quotient);
      case Opcode::DivideNumber: return combine(number_at(y), quotient);
      case Opcode::DivideInto: return combine(y + first, share);
      case Opcode::DivideIntoNumber: return combine(number_at(y), share);
      case Opcode::Negate: return update([](V own, int64_t) HWY_ATTR { return hn::Neg(own); });
      case Opcode::Abs: return update([](V own, int64_t) HWY_ATTR { return hn::Abs(own); });
      default: return update([](V own, int64_t) HWY_ATTR { return hn::Sqrt(own); });
    }
  }

  /// Unrolled, since the vectors stay in registers only if every index is a constant.
  template <class Function>
  HWY_INLINE void update(const Function& function) {
    update(function, std::make_index_sequence<width>());
  }
  template <class Function, std::size_t... index>
  HWY_INLINE void update(const Function& function, std::index_sequence<index...> /*indices*/) {
    ((vectors_[index] = function(vectors_[index], index * lanes)), ...);
  }

  HWY_INLINE int64_t lanes_from(int64_t at) const {
    return std::clamp<int64_t>(count_ - at, 0, lanes);
  }

  template <class Function>
  HWY_INLINE void combine(const T* y, const Function& function) {
    update([&](V own, int64_t at) HWY_ATTR {
      return function(own,
                      is_partial ? load_first(d, y + at, lanes_from(at)) : hn::LoadU(d, y + at));
    });
  }
  template <class Function>
  HWY_INLINE void combine(V number, const Function& function) {
    update([&](V own, int64_t /*at*/) HWY_ATTR { return function(own, number); });
  }

  HWY_INLINE void store_to(T* y) {
    update([&](V own, int64_t at) HWY_ATTR {
      is_partial ? store_first(own, d, y + at, lanes_from(at)) : hn::StoreU(own, d, y + at);
      return own;
    });
  }

  std::array<V, width> vectors_{};
  int64_t count_;
};

template <class Element>
HWY_FLATTEN void run_program(std::span<const MicroOp> program, const Block* values, int64_t rows,
                             int64_t columns, Lookahead lookahead) {
  // Half of the registers.
  using Wide = Accumulator<Element, HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM ? 16 : 8>;
  using Rest = Accumulator<Element, HWY_MEM_OPS_MIGHT_FAULT ? 1 : 6, true>;
  const int64_t count = columns * (is_complex_element<Element> ? 2 : 1);
  const auto* next = lookahead.data();
  const auto* const end = next + lookahead.size();
  const auto look_ahead = [&] {
    if (next != end) prefetch_piece(*next++);
  };
  for (int64_t row = 0; row < rows; ++row) {
    int64_t first = 0;
    for (; first + Wide::capacity <= count; first += Wide::capacity)
      Wide::run(program, values, row, first, Wide::capacity, look_ahead);
    for (; first < count; first += Rest::capacity)
      Rest::run(program, values, row, first, count - first, look_ahead);
  }
  while (next != end) look_ahead();
}

RunKernel run_kernel(DType dtype) {
  switch (dtype) {
    case DType::I32:
    case DType::U32: return run_program<std::uint32_t>;
    case DType::I64:
    case DType::U64: return run_program<std::uint64_t>;
    case DType::F32: return run_program<float>;
    case DType::F64: return run_program<double>;
    case DType::C64: return run_program<std::complex<float>>;
    case DType::C128: return run_program<std::complex<double>>;
    default: return nullptr;
  }
}

struct ImaginaryPart {
  static HWY_INLINE auto apply(auto z) { return z.imag; }
};

RowKernel imaginary_part_kernel(DType dtype) {
  return dtype == DType::C64 ? VectorRow<ImaginaryPart, float, std::complex<float>>::run
                             : VectorRow<ImaginaryPart, double, std::complex<double>>::run;
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(run_kernel, (DType dtype), (dtype))
TENON_EXPORT(imaginary_part_kernel, (DType dtype), (dtype))
