"""Report.md as one page that needs nothing else: no script, no font and no other file."""

import io
from base64 import b64encode
from collections.abc import Callable
from html import escape, unescape
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

from jinja2 import Environment, PackageLoader
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from PIL import Image

from drlnd.showing.reports.document import COMMENT


def as_page(text: str, picture: Callable[[str], bytes | None]) -> bytes:
    """`picture` gives a file's content by its name. HTML in the text is shown, and not obeyed."""

    def image(renderer: Any, tokens: Any, index: int, options: Any, context: Any) -> str:
        name = unquote(tokens[index].attrs["src"])
        about = escape(
            renderer.renderInlineAsText(tokens[index].children, options, context) or name
        )
        if not (content := picture(name)):
            return f"[Picture: {about}]"
        kind = Image.open(io.BytesIO(content)).get_format_mimetype()
        return f'<img alt="{about}" src="data:{kind};base64,{b64encode(content).decode()}">'

    markdown = MarkdownIt("js-default")
    prices = {"allow_space": False, "allow_digits": False}  # "$5 or $6" is no formula
    markdown.use(
        dollarmath_plugin, renderer=_formula, allow_labels=False, double_inline=True, **prices
    )
    markdown.add_render_rule("image", image)
    text = COMMENT.sub("", text)
    title = next((line[2:] for line in text.splitlines() if line.startswith("# ")), "Report")
    page = Environment(loader=PackageLoader(__package__), autoescape=True).get_template("page.html")
    return page.render(title=title, body=markdown.render(text)).encode()


def _formula(latex: str, options: dict[str, Any]) -> str:
    try:
        math = convert_to_element(latex, display="block" if options["display_mode"] else "inline")
    except Exception:  # it has an error of its own for each mistake
        return f"<code>{escape(latex)}</code>"
    for element in math.iter():  # its own `convert` would let a formula's text become HTML
        element.text = element.text and unescape(element.text)
        for name in {"href", "style", "class"} & element.attrib.keys():
            del element.attrib[name]
    return ElementTree.tostring(math, encoding="unicode")
