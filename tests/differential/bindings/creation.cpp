#include "tenon/ops/creation.hpp"
#include "differential/bridge.hpp"
#include "tenon/ops/like.hpp"
#include "tenon/ops/ranges.hpp"

namespace tenon::test {
namespace {

using Asked = std::optional<DType>;

const Bindings creation_bindings({
    {"arange", +[](const Scalar& start, const Scalar& stop, const Scalar& step,
                   Asked dtype) { return arange(start, stop, step, dtype); }},
    {"linspace", +[](const Scalar& start, const Scalar& stop, std::int64_t count, bool endpoint,
                     Asked dtype) { return linspace(start, stop, count, {endpoint, dtype}); }},
    {"eye", +[](std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t offset,
                Asked dtype) { return eye(rows, {columns, offset, dtype}); }},
    {"identity", identity},
    {"empty", +[](const Shape& shape, DType dtype) { return empty(shape, dtype); }},
    {"zeros", zeros},
    {"ones", ones},
    {"full", +[](const Shape& shape, const Scalar& value,
                 DType dtype) { return full(shape, value, dtype); }},
    {"empty_like", empty_like},
    {"zeros_like", zeros_like},
    {"ones_like", ones_like},
    {"full_like", full_like},
});

}  // namespace
}  // namespace tenon::test
