// MurmurHash3_x86_32 of each string or number.
#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/operators/framework/text_step.hpp"

namespace tenon::onnx {
namespace {

using std::uint32_t;

// With these, one formula serves the words of a string and whole tensors of u32.
Expression operator^(const Expression& a, const Expression& b) {
  return Expression::of(Op::BitwiseXor, {a, b});
}
Expression operator<<(const Expression& x, int bits) {
  return Expression::of(Op::BitwiseLeftShift, {x, bits});
}
Expression operator>>(const Expression& x, int bits) {
  return Expression::of(Op::BitwiseRightShift, {x, bits});
}

template <class Word>
Word rotated(const Word& x, int bits) {
  return (x << bits) ^ (x >> (32 - bits));
}

template <class Word>
Word scrambled(const Word& word) {
  return rotated<Word>(word * 0xCC9E2D51U, 15) * 0x1B873593U;
}

template <class Word>
Word with_word(const Word& state, const Word& word) {
  return (rotated<Word>(state ^ scrambled(word), 13) * 5U) + 0xE6546B64U;
}

template <class Word>
Word finished(const Word& state, uint32_t bytes) {
  Word hash = state ^ bytes;
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16);
}

uint32_t hash_text(std::string_view text, uint32_t seed) {
  uint32_t state = seed;
  std::size_t done = 0;
  for (uint32_t word = 0; text.size() - done >= sizeof word; done += sizeof word) {
    std::memcpy(&word, text.data() + done, sizeof word);
    state = with_word(state, word);
  }
  uint32_t tail = 0;
  for (std::size_t index = text.size(); index-- > done;)
    tail = (tail << 8) | static_cast<unsigned char>(text[index]);
  return finished(state ^ scrambled(tail), static_cast<uint32_t>(text.size()));
}

Expression hash_numbers(const Expression& x, uint32_t seed) {
  if (itemsize(x.dtype()) == 4) return finished(with_word<Expression>(seed, x.view(DType::U32)), 4);
  const Expression bits = x.view(DType::U64);
  const auto state = with_word<Expression>(seed, bits.to(DType::U32));
  return finished(with_word(state, (bits >> 32).to(DType::U32)), 8);
}

OpKernel plan_murmur_hash(NodePlan& node) {
  const auto seed = static_cast<uint32_t>(node.integer("seed", 0));
  const DType dtype = node.integer("positive", 1) == 1 ? DType::U32 : DType::I32;
  node.gives_like(dtype, 0);
  if (!node.element(0).is_string) {
    return single([=](const Inputs& inputs) {
      return hash_numbers(Expression(inputs[0]), seed).evaluate(dtype);
    });
  }
  return single([=](const Inputs& inputs) {
    const auto hash = [seed](const StringPool& pool, std::int64_t number) {
      return hash_text(pool.at(number), seed);
    };
    return map_text(inputs[0], hash).view(dtype);
  });
}

constexpr Takes keys{{DType::I32, DType::U32, DType::I64, DType::U64, DType::F32, DType::F64},
                     true};

}  // namespace

extern constexpr Family murmur_hash_operators{
    {"com.microsoft.MurmurHash3", 1, {1}, keys, plan_murmur_hash, also::u32 | also::u64},
};

}  // namespace tenon::onnx
