#include "ops/creation/creation.hpp"

#include "core/fail.hpp"
#include "ops/dispatch/promotion.hpp"

namespace tenon::detail {

DType created_dtype(std::optional<DType> asked, DType usual, const Output& out) {
  const Tensor* given = out.tensor();
  const bool follows_output = given != nullptr && kind_rank(given->dtype()) == kind_rank(usual);
  return asked.value_or(follows_output ? given->dtype() : usual);
}

void check_shape(std::string_view caller, const Shape& shape) {
  explained([&] { return caller; }, [&] { return shape.numel(); });
}

std::optional<Whole> whole_value(const Scalar& number) {
  if (is_float(real_dtype(number.dtype()))) return std::nullopt;
  if (is_signed_integer(number.dtype())) return number.to<std::int64_t>();
  return number.to<std::uint64_t>();
}

void check_fits(std::string_view caller, std::initializer_list<Whole> numbers, DType dtype) {
  const Whole values = Whole{1} << info(dtype).bits;
  const Whole least = is_signed_integer(dtype) ? -values / 2 : 0;
  for (const Whole number : numbers) {
    if (number < least || number >= least + values) {
      reject("{}: the number {} does not fit {}", caller, number, dtype);
    }
  }
}

}  // namespace tenon::detail
