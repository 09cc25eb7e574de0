#include "kernels/elementwise/arithmetic_run.hpp"
#include "kernels/elementwise/code.hpp"
#include "kernels/instantiate.hpp"

#include "kernels/simd/complex_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Of a step that may take a number.
constexpr Opcode plain_twin(Opcode opcode) {
  return static_cast<Opcode>(static_cast<int>(opcode) / 2 * 2);
}

/// How the vectors of an accumulator cover its part of a row.
enum class Fit : std::uint8_t {
  Exact,
  /// The part has one vector at least, and those that would pass its end are moved back.
  Overlapping,
  /// The part is less than a vector.
  Masked,
};

/// `width` vectors of a row. The parts of complex numbers stay interleaved.
template <class Element, std::size_t width, Fit fit>
class Accumulator {
 public:
  using T = Lane<Element>;
  static constexpr hn::ScalableTag<T> d{};
  static constexpr int64_t lanes = hn::MaxLanes(d);
  static constexpr int64_t capacity = width * lanes;

  /// `operands` has the row of each step's value. `part` is in lanes.
  static HWY_INLINE void run(std::span<const MicroOp> program, T* const* operands, Range part) {
    Accumulator x(part);
    for (std::size_t step = 0; step < program.size(); ++step) {
      if constexpr (fit == Fit::Exact && std::is_floating_point_v<Element>) {
        if (x.run_two(program[step].superinstruction, operands + step,
                      std::make_index_sequence<superinstructions.count>())) {
          ++step;
          continue;
        }
      }
      x.run_one(static_cast<std::size_t>(program[step].opcode), operands[step],
                std::make_index_sequence<opcode_count>());
    }
  }

  /// Takes `part` a vector at a time, with no jump, if the program is one step with a number.
  template <Opcode... steps>
  static HWY_INLINE bool run_simple(std::span<const MicroOp> program, T* const* operands,
                                    Range part) {
    return program.size() == 3 && program[0].opcode == Opcode::Load &&
           ((program[1].opcode == steps && (sweep<steps>(operands, part), true)) || ...);
  }

 private:
  using V = hn::Vec<hn::ScalableTag<T>>;

  HWY_INLINE explicit Accumulator(Range part) : part_(part) {
    update([](V /*x*/, int64_t /*at*/) HWY_ATTR { return hn::Zero(d); });
  }

  template <Opcode step>
  static HWY_INLINE void sweep(T* const* operands, Range part) {
    const V number = number_at(operands[1]);
    const T* const x = operands[0];
    T* const out = operands[2];
    const int64_t end = part.end();
    HWY_UNROLL(4)
    for (int64_t at = part.first; at < end; at += lanes)
      hn::StoreU(result_of<plain_twin(step)>(hn::LoadU(d, x + at), number), d, out + at);
  }

  // Compilers make a table of jumps from each of these chains.
  template <std::size_t... opcode>
  HWY_INLINE bool run_one(std::size_t wanted, T* y, std::index_sequence<opcode...> /*all*/) {
    return ((wanted == opcode && (execute<static_cast<Opcode>(opcode)>(y), true)) || ...);
  }
  template <std::size_t... index>
  HWY_INLINE bool run_two(std::size_t wanted, T* const* y, std::index_sequence<index...> /*all*/) {
    return (
        (wanted == index + 1 && (execute<superinstructions.steps_of[index + 1][0]>(y[0]),
                                 execute<superinstructions.steps_of[index + 1][1]>(y[1]), true)) ||
        ...);
  }

  template <Opcode opcode>
  HWY_INLINE void execute(T* y) {
    constexpr bool divides = opcode >= Opcode::Divide && opcode < Opcode::Store;
    if constexpr (!std::is_floating_point_v<Element> && (divides || opcode > Opcode::Square)) {
      HWY_UNREACHABLE;
    } else if constexpr (opcode == Opcode::Store) {
      update([&](V x, int64_t at) HWY_ATTR { return store_at(x, y, at), x; });
    } else if constexpr (opcode > Opcode::Store) {
      update([](V x, int64_t /*at*/) HWY_ATTR { return result_of<opcode>(x, x); });
    } else if constexpr (opcode == plain_twin(opcode)) {
      update([&](V x, int64_t at) HWY_ATTR { return result_of<opcode>(x, load_at(y, at)); });
    } else {
      const V repeated = number_at(y);
      update([&](V x, int64_t /*at*/)
                 HWY_ATTR { return result_of<plain_twin(opcode)>(x, repeated); });
    }
  }

  template <Opcode opcode>
  static HWY_INLINE V result_of(V x, V y) {
    if constexpr (opcode == Opcode::Add) return x + y;
    if constexpr (opcode == Opcode::Subtract) return x - y;
    if constexpr (opcode == Opcode::SubtractFrom) return y - x;
    if constexpr (opcode == Opcode::Multiply || opcode == Opcode::Square) return times(x, y);
    if constexpr (opcode == Opcode::Divide) return x / y;
    if constexpr (opcode == Opcode::DivideInto) return y / x;
    if constexpr (opcode == Opcode::Negate) return hn::Neg(x);
    if constexpr (opcode == Opcode::Abs) return hn::Abs(x);
    if constexpr (opcode == Opcode::Sqrt) return hn::Sqrt(x);
    return y;
  }

  static HWY_INLINE V times(V x, V y) {
    if constexpr (is_complex_element<Element>) {
      return interleaved_product(x, y);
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

  HWY_INLINE int64_t place_of(int64_t at) const {
    return part_.first + (fit == Fit::Overlapping ? std::min(at, part_.count - lanes) : at);
  }
  HWY_INLINE V load_at(const T* y, int64_t at) const {
    return fit == Fit::Masked ? load_part(d, y + part_.first, part_.count)
                              : hn::LoadU(d, y + place_of(at));
  }
  HWY_INLINE void store_at(V x, T* y, int64_t at) const {
    fit == Fit::Masked ? store_part(x, d, y + part_.first, part_.count)
                       : hn::StoreU(x, d, y + place_of(at));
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

  std::array<V, width> vectors_{};
  Range part_;
};

/// For what is left of a row, in lanes. No two passes overlap, since a result may lie on an
/// operand.
template <class Element>
HWY_NOINLINE HWY_FLATTEN void run_rest(std::span<const MicroOp> program,
                                       Lane<Element>* const* operands, Range rest) {
  using Narrow = Accumulator<Element, 6, Fit::Overlapping>;
  if (rest.count < Narrow::lanes)
    return Accumulator<Element, 1, Fit::Masked>::run(program, operands, rest);
  while (rest.count != 0) {
    const int64_t count = rest.count <= Narrow::capacity
                              ? rest.count
                              : std::min(Narrow::capacity, rest.count - Narrow::lanes);
    Narrow::run(program, operands, {rest.first, count});
    rest = {rest.first + count, rest.count - count};
  }
}

template <class Element>
HWY_FLATTEN void run_program(std::span<const MicroOp> program, const Block* values, int64_t rows,
                             int64_t columns, Lookahead lookahead) {
  constexpr bool has_32_registers = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM;
  constexpr std::size_t width = has_32_registers ? 16 : is_complex_element<Element> ? 8 : 12;
  using Wide = Accumulator<Element, width, Fit::Exact>;
  static_assert(whole_run_bytes % (Wide::capacity * sizeof(Lane<Element>)) == 0);
  const int64_t count = columns * (is_complex_element<Element> ? 2 : 1);
  const int64_t passes = std::max<int64_t>(rows * (count / Wide::capacity), 1);
  const int64_t share = lookahead.empty() ? 0 : (std::ssize(lookahead) + passes - 1) / passes;
  auto next = lookahead.begin();
  // An instruction takes a load, its own step and a store at most.
  std::array<Lane<Element>*, 3 * max_instructions> operands;
  for (int64_t row = 0; row < rows; ++row) {
    // Finding these within the steps would hold up their loads.
    for (std::size_t step = 0; step < program.size(); ++step)
      operands[step] = values[program[step].value].row_as<Lane<Element>>(row);
    using enum Opcode;
    const int64_t whole = count / Wide::lanes * Wide::lanes;
    const bool is_done =
        Wide::template run_simple<AddNumber, SubtractNumber, SubtractFromNumber, MultiplyNumber>(
            program, operands.data(), {0, whole});
    int64_t first = is_done ? whole : 0;
    for (; first + Wide::capacity <= count; first += Wide::capacity) {
      for (int64_t left = share; left != 0 && next != lookahead.end(); --left)
        prefetch_piece(*next++);
      Wide::run(program, operands.data(), {first, Wide::capacity});
    }
    if (first != count) run_rest<Element>(program, operands.data(), {first, count - first});
  }
  std::for_each(next, lookahead.end(), prefetch_piece);
}

RunKernel run_kernel(DType dtype) {
  // Row kernels add to an output whose dtype is left out.
  if (table_row(Op::Sub, dtype).is_left_out) return nullptr;
  constexpr DTypeSet words{DType::I32, DType::I64, DType::U32, DType::U64};
  return kernel_for<RunKernel, Op::Sub, words | wide_floats | dtypes::complexes>(
      dtype, []<class T>() { return run_program<ElementOf<unsigned_of(dtype_of<T>)>>; });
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
