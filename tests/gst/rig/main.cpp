#include <gst/gst.h>
#include <gtest/gtest.h>

#include "gst/elements/elements.h"

// The elements are registered here, so the tests run wherever they are copied.
int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  gst_init(&argc, &argv);
  gst_plugin_register_static(GST_VERSION_MAJOR, GST_VERSION_MINOR, "clnn", "Under test",
                             clnn::gst::register_elements, "0", "Apache 2.0", "gst-clnn",
                             "gst-clnn", "tests");
  // Misuse of GLib or GStreamer is only ever reported like this.
  g_log_set_default_handler(
      [](const char* domain, GLogLevelFlags level, const char* text, gpointer) {
        if (level & (G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING)) {
          ADD_FAILURE() << (domain ? domain : "GLib") << ": " << text;
        }
      },
      nullptr);
  return RUN_ALL_TESTS();
}
