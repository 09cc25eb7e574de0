// The threads that tensor operations use. An ONNX session has threads of its own.
#pragma once

namespace tenon {

/// Sets how many threads an operation may use, the caller's included. With 1, none is started; 0
/// means one for each CPU that the affinity mask and the cgroup allow. Results do not depend on it.
void set_threads(int count);

/// How many threads an operation may use.
int threads();

}  // namespace tenon
