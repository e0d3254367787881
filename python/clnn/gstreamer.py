"""GStreamer, started, for the other modules."""

try:
    import gi

    gi.require_version("Gst", "1.0")
    gi.require_version("GstVideo", "1.0")
    from gi.repository import GLib, GObject, Gst, GstVideo

    from clnn import _gst
except (ImportError, ValueError) as error:
    raise ImportError(
        f"Pipelines need GStreamer and PyGObject: {error}. Install the packages that "
        "docs/python.md names, and then gst-clnn[pipeline]"
    ) from error

__all__ = ["GLib", "GObject", "Gst", "GstVideo"]

Gst.init([])
_gst.register_elements()
