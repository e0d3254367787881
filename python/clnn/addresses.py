"""Keeps the passwords in addresses out of messages."""

import re

from clnn.gstreamer import Gst

# Within quotes it may hold spaces. pathlib turns its two slashes into one.
ADDRESS = re.compile(
    r"""(?<=")\w[\w+.-]+:/[^\n]*(?=")|(?<=')\w[\w+.-]+:/[^\n]*(?=')|\w[\w+.-]+:/\S+(?<![:,])"""
    r"""|[^\s"'/]+:\S*@\S+(?<![:,])"""
)


def without_credentials(address: str) -> str:
    """Its scheme, host and port, as the elements show them."""
    if Gst.ElementFactory.find("clsource") is None:
        return "***"
    source = Gst.ElementFactory.make("clsource")
    source.set_property("uri", address.encode(errors="replace").decode())
    return source.get_property("uri")


def without_secrets(text: str) -> str:
    return ADDRESS.sub(lambda found: without_credentials(found[0]), text)
