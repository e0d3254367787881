gtest_dep = [
  dependency('gtest', main: true, include_type: 'system'),
  dependency('gmock', include_type: 'system'),
]

subdir('support')
subdir('device')
subdir('preprocess')
subdir('engine')
subdir('rig')
subdir('zero_copy')
subdir('gst')
subdir('fuzz')
subdir('library')
subdir('installed')
