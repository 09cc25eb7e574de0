#include "core/tensor/storage.hpp"

namespace tenon::detail {
namespace {

/// Puts the elements behind the object and its counts, and says where.
template <class T>
struct WithElements {
  using value_type = T;

  WithElements(std::size_t bytes, std::byte** elements) : bytes(bytes), elements(elements) {}
  template <class Other>
  WithElements(const WithElements<Other>& other) : bytes(other.bytes), elements(other.elements) {}

  T* allocate(std::size_t count) {
    T* const head = static_cast<T*>(allocate_with_head(count * sizeof(T), bytes));
    auto* const end = reinterpret_cast<std::byte*>(head + count);
    *elements = end + (-reinterpret_cast<std::uintptr_t>(end) % buffer_alignment);
    return head;
  }
  void deallocate(T* head, std::size_t /*count*/) { std::free(head); }
  friend bool operator==(const WithElements& /*one*/, const WithElements& /*other*/) {
    return true;
  }

  std::size_t bytes;
  std::byte** elements;
};

}  // namespace

std::shared_ptr<Storage> new_storage(std::size_t bytes, Reuse reuse) {
  if (bytes >= least_cached_block) return std::make_shared<Storage>(Buffer(bytes, reuse));
  // The constructor gets this by reference, so it sees what the allocator has put there.
  std::byte* elements = nullptr;
  return std::allocate_shared<Storage>(WithElements<Storage>(bytes, &elements), elements,
                                       Charge(bytes));
}

}  // namespace tenon::detail
