// The rule of the microkernel whose operands and sums have one type. Compiled once per target.
#if defined(TENON_PLAIN_RULE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_PLAIN_RULE_INL
#undef TENON_PLAIN_RULE_INL
#else
#define TENON_PLAIN_RULE_INL
#endif

#include "kernels/gemm/clamp_inl.hpp"
#include "kernels/gemm/microkernels/microkernel_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

template <class T>
struct PlainRule {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t lanes = hn::MaxLanes(D());
  static constexpr bool is_unrolled = std::is_floating_point_v<T>;
  static constexpr bool has_narrow_tiles = std::is_floating_point_v<T>;

  static HWY_INLINE V broadcast(const std::byte* row, int64_t index) {
    return hn::Set(D(), reinterpret_cast<const T*>(row)[index]);
  }
  static HWY_INLINE V load(const std::byte* row, int64_t vector) {
    return hn::LoadU(D(), reinterpret_cast<const T*>(row) + (vector * lanes));
  }
  static HWY_INLINE V add(V sum, V left, V right) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && HWY_COMPILER_GCC_ACTUAL
    // Left to choose, GCC writes the result over a factor, and then runs out of registers.
    if constexpr (std::is_same_v<T, float>) {
      asm("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
      return sum;
    } else if constexpr (std::is_same_v<T, double>) {
      asm("vfmadd231pd %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
      return sum;
    }
#endif
    return hn::MulAdd(left, right, sum);
  }

  template <int64_t rows, int64_t vectors>
  static HWY_INLINE void begin(const MicrokernelArgs& args, int64_t first) {
    const TileEpilogue* epilogue = args.epilogue;
    if (epilogue != nullptr && epilogue->store != nullptr)
      return epilogue->prefetch({first, rows}, args.columns);
    const auto fetch = [&](const ConstBlock& block) HWY_ATTR {
      HWY_UNROLL(6)
      for (int64_t row = 0; row < rows; ++row) {
        HWY_UNROLL(4)
        for (std::size_t at = 0; at < vectors * sizeof(V); at += cache_line)
          __builtin_prefetch(block.row(first + row) + at);
      }
    };
    if (!args.is_output_far) return;
    fetch(args.out);
    if (epilogue != nullptr && epilogue->residual.data != nullptr) fetch(epilogue->residual);
  }

  /// Adding the addend last makes the sum a blocked one.
  template <class Sums>
  static HWY_INLINE void finish(Sums& sums, const MicrokernelArgs& args, int64_t first) {
    const int64_t rest = has_narrow_tiles ? args.columns & (lanes - 1) : 0;
    const Block out = args.out.from(first, 0);
    add_terms(sums, args.addend, first, rest);
    if constexpr (std::is_same_v<T, float>) {
      if (const TileEpilogue* epilogue = args.epilogue) {
        if (epilogue->store != nullptr) return store_through_memory(sums, args, first);
        add_terms(sums, epilogue->residual, first, rest);
        clamp_each<V>(epilogue->clamp, [&](const auto& change) HWY_ATTR {
          for_each_sum(sums, out, 0, [&](V& sum, T*, int64_t) HWY_ATTR { change(sum); });
        });
      }
    }
    for_each_sum(sums, out, rest, [](V& sum, T* target, int64_t count) HWY_ATTR {
      count == 0 ? hn::StoreU(sum, D(), target) : store_part(sum, D(), target, count);
    });
  }

 private:
  /// Calls `change` with each sum, its element of `block`, and how many lanes matter if not all.
  template <std::size_t rows, std::size_t vectors, class Byte, class Change>
  static HWY_INLINE void for_each_sum(TileSums<V, rows, vectors>& sums, BasicBlock<Byte> block,
                                      int64_t rest, const Change& change) {
    using Element = std::conditional_t<std::is_const_v<Byte>, const T, T>;
    HWY_UNROLL(6)
    for (std::size_t row = 0; row < rows; ++row) {
      HWY_UNROLL(4)
      for (std::size_t vector = 0; vector < vectors; ++vector) {
        change(sums[row][vector], block.template row_as<Element>(row) + (vector * lanes),
               vector + 1 == vectors ? rest : 0);
      }
    }
  }

  /// That spares every tile the code for halves.
  template <std::size_t rows, std::size_t vectors>
  static HWY_INLINE void store_through_memory(TileSums<V, rows, vectors>& sums,
                                              const MicrokernelArgs& args, int64_t first) {
    HWY_ALIGN std::array<std::byte, sizeof sums> staged;
    const Block block{staged.data(), vectors * sizeof(V)};
    for_each_sum(sums, block, 0,
                 [](V& sum, T* target, int64_t) HWY_ATTR { hn::Store(sum, D(), target); });
    args.epilogue->store(*args.epilogue, block, {first, rows}, args.columns);
  }

  template <class Sums>
  static HWY_INLINE void add_terms(Sums& sums, ConstBlock terms, int64_t first, int64_t rest) {
    if (terms.data == nullptr) return;
    for_each_sum(sums, terms.from(first, 0), rest,
                 [](V& sum, const T* term, int64_t count) HWY_ATTR {
                   sum = sum + (count == 0 ? hn::LoadU(D(), term) : load_part(D(), term, count));
                 });
  }
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
