# What the tests of clpublish and clsource start.
channels: [conda-forge]
dependencies:
  - mediamtx=1.17
  - mosquitto=2.0
