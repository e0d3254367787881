"""GStreamer, started, for the other modules."""

import ctypes

import gi

# Debian's GStreamer brings libunwind into the process. The plugin would throw exceptions with that,
# and the C++ library, once NumPy has loaded it, with libgcc. The mix crashes, so libgcc goes first.
ctypes.CDLL("libgcc_s.so.1", ctypes.RTLD_GLOBAL)

gi.require_version("Gst", "1.0")
gi.require_version("GstVideo", "1.0")
from gi.repository import GLib, GObject, Gst, GstVideo  # noqa: E402

__all__ = ["Error", "GLib", "GObject", "Gst", "GstVideo"]

Gst.init([])


class Error(Exception):
    """A pipeline could not be built, or failed. The text names the cause."""
