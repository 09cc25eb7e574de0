#include "ops/linalg/product_row.hpp"

#include <algorithm>

#include "core/execution/table.hpp"
#include "ops/dispatch/promotion.hpp"

namespace tenon::detail {

const Capability& product_row(std::string_view caller, Op op, std::span<const DType> dtypes) {
  // Starting from the highest kind lets u64 and i64 meet in a float, wherever that stands.
  DType common = std::ranges::max(dtypes, {}, kind_rank);
  for (const DType dtype : dtypes) common = common_dtype(caller, common, dtype);
  // i8 with u8 meets in i16, but is summed in i32 as i8 with i8 is.
  const bool are_bytes =
      std::ranges::all_of(dtypes, [](DType type) { return itemsize(type) == 1; });
  return supported_row(caller, op, common == DType::I16 && are_bytes ? DType::I8 : common);
}

}  // namespace tenon::detail
