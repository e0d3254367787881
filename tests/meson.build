gtest_dep = [
  dependency('gtest', main: true, include_type: 'system'),
  dependency('gmock', include_type: 'system'),
]

# For the tests that run on both back ends.
on_gles = {'CLNN_DEVICE': 'gles'}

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
subdir('python')
