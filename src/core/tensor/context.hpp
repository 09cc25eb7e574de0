// Where the tensor functions of a thread get their memory and run their steps.
#pragma once

#include <span>

#include "core/execution/dispatched_step.hpp"
#include "core/layout.hpp"
#include "tenon/tensor.hpp"

namespace tenon::detail {

/// This base serves the tensor API: it allocates on the heap, and drops a step once it has run. A
/// tracer puts its own in place, to pool memory and to keep the steps for later runs.
class Context {
 public:
  /// Makes a context the current one of this thread, while the scope lives.
  class Scope {
   public:
    explicit Scope(Context& context);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Context* outer_;
  };

  static Context& current();
  /// The context of the tensor API.
  static Context& plain();
  /// Whether that is the current one.
  static bool is_plain();

  Context() = default;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  virtual ~Context() = default;

  virtual ThreadPool& threads();
  /// Whether a new result may order its axes in memory as suits the operation, or is row-major.
  virtual bool allows_any_layout(const Shape& /*shape*/) const { return false; }
  /// Whether a step may take a lock when it runs, as BLIS does.
  virtual bool allows_locks() const { return true; }
  /// Whether the scalar references do the work, and no step may run.
  virtual bool is_reference() const { return false; }
  /// A dense tensor for the result of one step on `sources`; with none, for any later writes.
  virtual Tensor allocate(Layout layout, std::span<const Tensor> sources);
  virtual void execute(DispatchedStep step, std::span<const Tensor> inputs,
                       std::span<const Tensor> outputs);

  /// Whether the tensor is a KV cache that is given spare capacity when it grows.
  virtual bool reserves_capacity(const Tensor& /*past*/) const { return false; }
  /// A new tensor for what such a cache grows into. It has the strides of the past, if that has the
  /// capacity.
  virtual Tensor allocate_grown(const Tensor& past, const Shape& shape) {
    return allocate(Layout::contiguous(past.dtype(), shape), {});
  }

  // A tracer puts steps off, and gives their results memory only when they run. So outside a step,
  // the first element of a tensor is where these two say, and `TensorAccess::data` may be nowhere.

  /// Says that what happens next depends on the values of `tensor`, which must be read at once.
  virtual const std::byte* depend_on(const Tensor& tensor);
  /// Says that the elements of `tensor` may be read or written outside any step.
  virtual std::byte* expose(const Tensor& tensor);
};

}  // namespace tenon::detail
