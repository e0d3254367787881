# Meson writes only into the build folder that mirrors this one.
copied_headers = []
foreach header : entry_headers
  copied_headers += import('fs').copyfile(header)
endforeach
