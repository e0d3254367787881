# Applications include "gst/meta/objects.h" as well as <clnn/clnn.h>, so both folders are roots.
public_include = include_directories('.', 'clnn')

if not get_option('wheel')
  install_subdir('clnn', install_dir: get_option('includedir'), install_tag: 'devel')
endif
