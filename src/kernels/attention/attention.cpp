#include "kernels/access/number_reader.hpp"
#include "kernels/attention/attention_step.hpp"
#include "kernels/gemm/microkernel.hpp"

namespace tenon::kernels {

double AttentionStep::operations() const {
  const auto [rows, columns] = whole();
  return 2 * static_cast<double>(head_count() * rows.count) *
         static_cast<double>(key_count() * (feature_count() + columns.count));
}

AttentionHead AttentionStep::head_at(const Frame& frame, int64_t batch) const {
  const auto start = [&](std::size_t input, const MatrixStack& stack) {
    return frame.inputs[input] + stack.batch.offset(batch);
  };
  const auto further = [&](const std::optional<AttentionInput>& given) {
    return given ? start(given->input, given->stack) : nullptr;
  };
  const auto number = [&](const std::optional<AttentionInput>& given, int64_t otherwise) {
    return given ? NumberReader::load<int64_t>(further(given)) : otherwise;
  };
  return {.query = start(0, attention_.query),
          .key = start(1, attention_.key),
          .value = start(2, attention_.value),
          .mask = attention_.mask ? start(3, *attention_.mask) : nullptr,
          .select_mask = further(attention_.select_mask),
          .sinks = further(attention_.sinks),
          .output = frame.outputs[0] + attention_.output.batch.offset(batch),
          .length = std::clamp<int64_t>(number(attention_.lengths, key_count()), 0, key_count()),
          .first_end = attention_.first_visible + number(attention_.offsets, 0)};
}

Range AttentionStep::visible_to_query(const AttentionHead& head, int64_t query) const {
  const int64_t end = std::clamp<int64_t>(head.first_end + query, 0, head.length);
  const int64_t count = attention_.window == 0 ? end : std::min(end, attention_.window);
  return {end - count, count};
}

AttentionStep::VisibleKeys AttentionStep::visible_to_rows(const AttentionHead& head,
                                                          const Range& rows) const {
  Range queries{rows.first % attention_.queries, rows.count};
  if (queries.end() > attention_.queries) queries = {0, attention_.queries};
  const Range earliest = visible_to_query(head, queries.first);
  const Range latest = visible_to_query(head, queries.end() - 1);
  return {{earliest.first, latest.end() - earliest.first}, overlap(earliest, latest)};
}

Range AttentionStep::visible_at_all(const Frame& frame) const {
  int64_t first = key_count();
  int64_t end = 0;
  const int64_t distinct = attention_.lengths || attention_.offsets ? head_count() : 1;
  for (int64_t batch = 0; batch < distinct; ++batch) {
    const Range seen = visible_to_rows(head_at(frame, batch), whole().rows).to_any;
    first = std::min(first, seen.first);
    end = std::max(end, seen.end());
  }
  return {first, end - first};
}

StepPointer prepare_attention(const Capability& row, const Attention& attention) {
  constexpr int64_t most_decode_queries = 8;
  if (attention.output.rows.size() <= most_decode_queries && accumulator_dtype(row) == DType::F32)
    return prepare_decode_attention(attention);
  return prepare_prefill_attention(row, attention);
}

}  // namespace tenon::kernels
