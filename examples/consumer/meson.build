# A project that uses tenon as a subproject. Put a checkout, or a link to one, at subprojects/tenon.
# Its options differ from tenon's on purpose: neither project's reach the other.
project('consumer', 'cpp', default_options: ['cpp_std=c++23', 'warning_level=3', 'werror=true'])

tenon_dep = dependency('tenon')
tenon_onnx_dep = dependency('tenon-onnx')

executable('multiply', 'multiply.cpp', dependencies: tenon_dep)
executable('predict', 'predict.cpp', dependencies: tenon_onnx_dep)
shared_module('plugin', 'plugin.cpp', dependencies: tenon_dep)
