// From the raw scores of a model to its outputs.
#pragma once

#include "onnx/operators/framework/entries.hpp"

namespace tenon::onnx {

/// In the order of TreeEnsemble's numbers.
enum class PostTransform : std::uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };

/// From the text attribute `post_transform`.
PostTransform post_transform_of(const NodePlan& node);

/// Transforms each row of scores, and converts them to `dtype`.
Tensor transformed(const Tensor& scores, PostTransform transform, DType dtype = DType::F32);

/// The labels and the post transform of a classifier.
class Classes {
 public:
  Classes(const NodePlan& node, std::string_view integer_labels);

  std::int64_t count() const { return count_; }
  /// Gives the labels, and scores with that many columns.
  void give(NodePlan& node, std::int64_t columns) const;

  /// The greatest score wins. A lone score picks the second of two classes if it is above
  /// `threshold`.
  static Tensor winners(const Tensor& scores, float threshold = 0);
  /// Makes a column for each of two classes out of that of the second. The first is its complement
  /// if it is a share that the transform expects or leaves alone, and else its negative.
  Tensor both_sides(const Tensor& score, bool is_share) const;

  /// `winners` has the i64 position of each example's class. `scores` are before the post
  /// transform.
  void write(const Tensor& winners, const Tensor& scores, std::span<Value> outputs) const;

 private:
  Entries labels_;
  std::int64_t count_;
  PostTransform transform_;
};

}  // namespace tenon::onnx
