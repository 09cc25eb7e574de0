#include "core/tensor/context.hpp"

#include "core/memory/tile_scope.hpp"
#include "core/tensor/tensor_access.hpp"
#include "tenon/threads.hpp"

namespace tenon::detail {
namespace {

thread_local Context* installed = nullptr;

/// Never destroyed, so that the destructors of other statics can still compute.
ThreadPool& shared_pool() {
  static auto* const pool = new ThreadPool(0);
  return *pool;
}

/// What a session allocates as it loads is seldom needed again.
Reuse reuse_in(const Context& context) {
  return &context == &Context::plain() ? Reuse::Yes : Reuse::No;
}

}  // namespace

Context::Scope::Scope(Context& context) : outer_(std::exchange(installed, &context)) {}

Context::Scope::~Scope() {
  installed = outer_;
}

Context& Context::current() {
  return installed != nullptr ? *installed : plain();
}

bool Context::is_plain() {
  return installed == nullptr;
}

Context& Context::plain() {
  static auto* const context = new Context;
  return *context;
}

ThreadPool& Context::threads() {
  return shared_pool();
}

Tensor Context::allocate(Layout layout, std::span<const Tensor> /*sources*/) {
  return heap_tensor(std::move(layout), reuse_in(*this));
}

void Context::execute(DispatchedStep step, std::span<const Tensor> inputs,
                      std::span<const Tensor> outputs) {
  check_stop();
  const Buffer workspace(step.step().workspace_bytes(), reuse_in(*this));
  TileScope scope;
  auto* pointers = scope.take_array<std::byte*>(std::ssize(inputs) + std::ssize(outputs));
  std::byte** next = pointers;
  for (const Tensor& input : inputs) *next++ = TensorAccess::data(input);
  for (const Tensor& output : outputs) *next++ = TensorAccess::data(output);
  step.run({.inputs = {pointers, inputs.size()},
            .outputs = {pointers + inputs.size(), outputs.size()},
            .workspace = workspace.data(),
            .threads = threads()});
}

const std::byte* Context::depend_on(const Tensor& tensor) {
  return TensorAccess::data(tensor);
}

std::byte* Context::expose(const Tensor& tensor) {
  return TensorAccess::data(tensor);
}

}  // namespace tenon::detail

namespace tenon {

void set_threads(int count) {
  detail::shared_pool().resize(count);
}

int threads() {
  return detail::shared_pool().size();
}

}  // namespace tenon
