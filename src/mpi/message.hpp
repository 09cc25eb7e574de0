// A tensor on a wire: a header, and then its elements in row-major order. It knows nothing of MPI.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "tenon/onnx/value_info.hpp"
#include "tenon/tensor.hpp"

namespace tenon::mpi {

/// Copies share what is charged.
class Budget {
 public:
  explicit Budget(std::size_t bytes) : limit_(bytes) {}

  std::size_t charged() const { return *charged_; }
  /// A contiguous tensor, whose bytes are charged until it is gone. Throws if they do not fit.
  Tensor allocate(DType dtype, const Shape& shape) const;

 private:
  std::size_t limit_;
  std::shared_ptr<std::atomic<std::size_t>> charged_ = std::make_shared<std::atomic<std::size_t>>();
};

std::string header_for(const Tensor& tensor, std::uint64_t request);

/// Checks the header against itself, the request and the declaration, and only then allocates the
/// tensor that the elements go to.
Tensor admit(std::string_view header, std::uint64_t request, const onnx::ValueInfo& declared,
             const Budget& budget);

}  // namespace tenon::mpi
