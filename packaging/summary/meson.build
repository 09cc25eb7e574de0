# What this build has, and what each thing that it lacks costs.
selected = {}
foreach name : ['dtypes', 'families', 'operators']
  selected += {name: get_option(name) == [] ? 'all' : get_option(name)}
endforeach
summary(selected + {'simd': get_option('simd')}, section: 'Kernels', list_sep: ', ')

features = {
  'blis': [blis_dep, 'tenon\'s own GEMM runs every product'],
  'lapack': [lapack_dep, 'svd, eigh and eig are unsupported, and so are pinv, lstsq and the like'],
  'zip': [zip_dep, '.npz files cannot be read or written'],
  'dlpack': [dlpack_dep, 'to_dlpack and from_dlpack are unsupported'],
  're2': [re2_dep, 'the ONNX operators RegexFullMatch and Tokenizer are unsupported'],
  'mpi': [mpi_dep, 'there is no tenon-mpi to run the parts of a model'],
}
foreach name, feature : features
  state = name == 'lapack' ? 'YES, from ' + lapack_name : 'YES'
  summary(name, feature[0].found() ? state : 'NO, so ' + feature[1], section: 'Features')
endforeach

summary({'program': builds_program, 'python': builds_python, 'tests': builds_tests}, section: 'Targets', bool_yn: true)
