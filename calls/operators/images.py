"""A card's image: a plain drawing or a photograph, and nothing that runs or calls out."""

import base64
import re
from xml.etree.ElementTree import ParseError

import filetype
from defusedxml import DefusedXmlException, ElementTree

from voicehook.refusal import Refusal

LARGEST_SVG_BYTES, LARGEST_RASTER_BYTES = 300 * 1024, 2**20
RASTER_TYPES = ("image/png", "image/jpeg", "image/webp")
SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"
ACTIVE_ELEMENTS = {"script", "foreignobject", "iframe", "embed", "object", "handler", "listener", "link", "meta"}
OWN_REFERENCE = r"""\s*["']?\s*(?:#|data:image/(?:png|jpeg|webp|gif)[;,])"""
# A backslash could spell any of the others in CSS.
OUTSIDE_CSS = re.compile(rf"url\((?!{OWN_REFERENCE})|@import|image-set\(|javascript:|\\", re.IGNORECASE)


def invalid(detail: str) -> Refusal:
    return Refusal(422, "invalid", f"image: {detail}")


def decoded(image: str) -> bytes:
    if (image := image.lstrip("\ufeff").strip()).startswith("<"):
        return image.encode(errors="replace")
    try:
        return base64.b64decode("".join(re.sub(r"^data:[\w/+]+;base64,", "", image).split()), validate=True)
    except ValueError:
        raise invalid("send SVG as text, or PNG, JPEG or WebP as base64.") from None


def checked_type(content: bytes) -> str:
    if (mime := filetype.guess_mime(content)) in RASTER_TYPES:
        if len(content) > LARGEST_RASTER_BYTES:
            raise invalid("a PNG, JPEG or WebP holds at most 1 MB.")
        return str(mime)
    if len(content) > LARGEST_SVG_BYTES:
        raise invalid("an SVG holds at most 300 KB, and anything else must be PNG, JPEG or WebP.")
    _check_svg(content)
    return "image/svg+xml"


def _check_svg(content: bytes) -> None:
    try:
        root = ElementTree.fromstring(content)
    except (ParseError, DefusedXmlException, LookupError, ValueError):
        raise invalid("it is not a PNG, a JPEG, a WebP, or well-formed SVG without entities.") from None
    if root.tag != f"{SVG_NAMESPACE}svg":
        raise invalid('an SVG starts with <svg xmlns="http://www.w3.org/2000/svg">, or browsers do not draw it.')
    if b"<?xml-stylesheet" in content:
        raise invalid("an SVG may not refer to anything outside itself.")
    for element in root.iter():
        if (tag := _local(element.tag)) in ACTIVE_ELEMENTS:
            raise invalid(f"an SVG may not contain <{tag}>.")
        attributes = {_local(name): value for name, value in element.attrib.items()}
        animated = attributes.get("attributename", "").lower()
        if any(name.startswith("on") for name in (*attributes, animated)):
            raise invalid("an SVG may not have event handlers.")
        links = [value for name, value in element.attrib.items() if _local(name) in ("href", "src")]
        # A browser joins the text around a style's children.
        sheet = "".join([element.text or "", *(child.tail or "" for child in element)]) if tag == "style" else ""
        styles = [*attributes.values(), sheet]
        reaches_out = any(not re.match(OWN_REFERENCE, link) for link in links) or any(map(OUTSIDE_CSS.search, styles))
        if reaches_out or animated.endswith("href"):
            raise invalid("an SVG may not refer to anything outside itself.")


def _local(name: str) -> str:
    return name.rpartition("}")[2].lower()
