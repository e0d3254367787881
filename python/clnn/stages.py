"""Makes the elements of a Pipeline. No value that is passed here is read as pipeline syntax."""

import os
import re
import threading
from contextlib import suppress
from typing import Any

from clnn.gstreamer import Error, GLib, GObject, Gst

SECONDS_TO_FIND_VIDEO = 30


def element(factory: str, /, **properties: object) -> Gst.Element:
    """An element with these properties, in whose names `_` stands for `-`."""
    if Gst.ElementFactory.find(factory) is None:
        hint = " Install the clnn plugin, or name its folder in GST_PLUGIN_PATH."
        raise Error(f"There is no element {factory}.{hint if factory.startswith('cl') else ''}")
    made = Gst.ElementFactory.make(factory)
    for name, value in properties.items():
        set_property(made, name.replace("_", "-"), value)
    return made


def set_property(target: Gst.Element, name: str, value: object) -> None:
    owner = target.get_factory().get_name()
    spec = target.find_property(name)
    if spec is None:
        raise Error(f"{owner} has no property {name}")
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    try:
        if isinstance(value, str) and spec.value_type != GObject.TYPE_STRING:
            value = parse_value(spec.value_type, value)
        # GObject would only log this.
        if hasattr(spec, "minimum") and not spec.minimum <= value <= spec.maximum:
            raise ValueError(f"it goes from {spec.minimum} to {spec.maximum}")
        target.set_property(name, value)
    except (TypeError, ValueError) as error:
        raise Error(f"Cannot set {name} of {owner}: {error}") from None


def parse_value(value_type: GObject.GType, text: str) -> Any:
    """As gst-launch-1.0 reads a number, a truth value, a choice or caps."""
    if value_type == Gst.Caps.__gtype__:
        return Gst.Caps.from_string(text)
    if re.fullmatch(r"[\w.+-]+", text):
        with suppress(TypeError):
            return Gst.Structure.new_from_string(f"a,value=({value_type.name}){text}").get_value(
                "value"
            )
    raise ValueError(f"it cannot be {text!r}")


def video(path: str | os.PathLike[str]) -> Gst.Element:
    """Decodes a file's first video stream."""
    source = parse("filesrc name=file ! decodebin caps=video/x-raw(ANY) expose-all-streams=false")
    source.get_by_name("file").set_property("location", os.fspath(path))
    source.get_by_name("typefind").connect("have-type", fail_without_video)
    return source


def fail_without_video(typefind: Gst.Element, *_: object) -> None:
    """decodebin can swallow the error of a demuxer that fails at once, and then waits for ever."""
    decoder, found = typefind.get_parent(), threading.Event()
    decoder.connect("pad-added", lambda *_: found.set())

    def wait() -> None:
        if not found.wait(SECONDS_TO_FIND_VIDEO):
            error = GLib.Error("No video was found in this file", "clnn")
            decoder.post_message(Gst.Message.new_error(decoder, error, ""))

    threading.Thread(target=wait, daemon=True).start()


def parse(description: str, has_input: bool = False) -> Gst.Bin:
    """A bin from gst-launch-1.0's syntax."""
    # The ends give it pads at once, also where a decoder's own come later.
    start = "identity name=clnn-sink ! " if has_input else ""
    try:
        made = Gst.parse_bin_from_description_full(
            f"{start}{description} ! identity name=clnn-src",
            False,
            None,
            Gst.ParseFlags.FATAL_ERRORS,
        )
    except GLib.Error as error:
        raise Error(error.message) from None
    for side in ("sink", "src") if has_input else ("src",):
        made.add_pad(Gst.GhostPad.new(side, made.get_by_name(f"clnn-{side}").get_static_pad(side)))
    return made


def stats(owner: Gst.Element) -> dict[str, Any]:
    """The fields of an element's `stats` property."""
    structure = owner.get_property("stats")
    names = (structure.nth_field_name(index) for index in range(structure.n_fields()))
    return {name: structure.get_value(name) for name in names}
