"""Pages and notebook output, from templates. Jinja escapes every name that goes into them."""

import base64
import re
from functools import cache
from typing import Any

import jinja2

from bnclass.deploy.web.choices import breakable
from bnclass.disk.files import PathLike, atomic_write
from bnclass.report import wording
from bnclass.report.prose import prose
from bnclass.version import VERSION

_LEGIBLE_PIXELS_IN_A_POINT = 1.1


def render_template(template: str, **contents: Any) -> str:
    return (
        _environment().get_template(template).render({"graph": None, **contents}, version=VERSION)
    )


def write_page(path: PathLike, template: str, **contents: Any) -> None:
    page = render_template(template, **contents)
    with atomic_write(path) as file:
        file.write(page.encode("utf-8", "replace"))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bnclass.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": wording.figure, "seconds": wording.seconds, "uri": _data_uri}
    environment.filters |= {"prose": prose, "breakable": breakable, "legible": _legible_width}
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment


def _legible_width(svg: bytes) -> int:
    """Return the fewest pixels at which a drawing's text can still be read."""
    width = re.search(rb'<svg[^>]* width="([\d.]+)pt"', svg)
    return round(_LEGIBLE_PIXELS_IN_A_POINT * float(width[1])) if width else 0


def _data_uri(svg: bytes) -> str:
    """Embed an SVG as an image, which can run no script and whose ids cannot clash with others."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
