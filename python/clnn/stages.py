"""Makes the elements of a Pipeline. No value that is passed here is read as pipeline syntax."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from clnn.addresses import without_secrets
from clnn.errors import Error
from clnn.gstreamer import GLib, GObject, Gst
from clnn.process import refuse_after_fork

WHOLE_NUMBERS = (GObject.TYPE_INT, GObject.TYPE_UINT, GObject.TYPE_INT64, GObject.TYPE_UINT64)


def element(factory: str, /, **properties: object) -> Gst.Element:
    """An element with these properties, in whose names `_` stands for `-`."""
    refuse_after_fork()
    if Gst.ElementFactory.find(factory) is None:
        raise Error(f"There is no element {without_secrets(factory)}.")
    made = Gst.ElementFactory.make(factory)
    for name, value in properties.items():
        set_property(made, name.replace("_", "-"), value)
    return made


def set_property(target: Gst.Element, name: str, value: object) -> None:
    owner = target.get_factory().get_name()
    spec = target.find_property(name)
    if spec is None:
        raise Error(f"{owner} has no property {name}")
    # GObject would only log this, and a value out of range.
    if not spec.flags & GObject.ParamFlags.WRITABLE:
        raise Error(f"{name} of {owner} is read-only")
    try:
        value = converted(spec.value_type, value)
        if hasattr(spec, "minimum") and not spec.minimum <= value <= spec.maximum:
            raise ValueError(f"it goes from {spec.minimum} to {spec.maximum}")
        target.set_property(name, value)
    except (TypeError, ValueError) as error:
        raise Error(f"Cannot set {name} of {owner}: {without_secrets(str(error))}") from None


def converted(value_type: GObject.GType, value: object) -> Any:
    """PyGObject would print any object as text, cut a fraction off, and take any as true."""
    if isinstance(value, np.generic):
        value = value.item()
    if value_type == GObject.TYPE_STRING:
        return as_text(value)
    if isinstance(value, str):
        return parse_value(value_type, value)
    if value_type == GObject.TYPE_BOOLEAN and value not in (True, False):
        raise ValueError("it is True or False")
    if value_type in WHOLE_NUMBERS and isinstance(value, float) and not value.is_integer():
        raise ValueError("it is a whole number")
    return value


def as_text(value: object) -> str | None:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if value is None:
        return None
    if isinstance(value, Real):
        return str(value)
    return json.dumps(value, ensure_ascii=False, allow_nan=False, default=as_json)


def as_json(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"it cannot be of the type {type(value).__name__}")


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
    """Decodes a photo, or a file's first video stream. One that is cut off fails at its end."""
    return element("clfilesrc", location=path)


def is_source(stage: Gst.Element) -> bool:
    if stage.flags & Gst.ElementFlags.SOURCE:
        return True
    factory = stage.get_factory()
    if factory and "Source" in factory.get_metadata("klass"):
        return True
    return isinstance(stage, Gst.Bin) and any(map(is_source, stage.children))


def parse(description: str, has_input: bool = False) -> Gst.Bin:
    """A bin from gst-launch-1.0's syntax."""
    refuse_after_fork()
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
        raise Error(without_secrets(error.message)) from None
    for side in ("sink", "src") if has_input else ("src",):
        made.add_pad(Gst.GhostPad.new(side, made.get_by_name(f"clnn-{side}").get_static_pad(side)))
    return made


def stats(owner: Gst.Element) -> dict[str, Any]:
    """The fields of an element's `stats` property."""
    structure = owner.get_property("stats")
    names = (structure.nth_field_name(index) for index in range(structure.n_fields()))
    return {name: structure.get_value(name) for name in names}
