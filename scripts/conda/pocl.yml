# Apart from build.yml, as PoCL 7 and gst-libav 1.28 need different versions of spirv-tools.
channels: [conda-forge]
dependencies:
  - pocl-cpu=7.1
