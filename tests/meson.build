gtest_dep = [
  dependency('gtest', include_type: 'system'),
  dependency('gmock', include_type: 'system'),
]

# There are three test programs, as each compiles its own headers. A run is a process that takes
# some of a program's cases: `filter` as GoogleTest reads it, and further keywords of test().
test_programs = []

subdir('support')
subdir('rig')
subdir('fuzz')
subdir('engine')
subdir('gst')
subdir('zero_copy')
subdir('installed')
subdir('python')

foreach each : test_programs
  # The run that has no filter takes every case that no other does.
  taken = []
  foreach name, run : each['runs']
    taken += run.get('filter', [])
  endforeach
  foreach name, run : each['runs']
    test(name, each['program'],
      args: '--gtest_filter=' + run.get('filter', '-' + ':'.join(taken)),
      env: run.get('env', {}),
      depends: run.get('depends', []),
      suite: run.get('suite', each['suite']),
      protocol: 'gtest',
      timeout: 1200,
    )
  endforeach
endforeach
