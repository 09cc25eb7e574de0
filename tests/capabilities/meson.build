simulated_selection = files('simulated_selection.cpp')
test_sources += simulated_selection + files('table_test.cpp')
table_test_sources = test_sources
test_sources += files('selection_test.cpp', 'usage_test.cpp', 'workspace_test.cpp')
