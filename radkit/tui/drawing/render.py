"""Lines as Rich's segments, as plain text, and as a picture."""

from html import escape

from rich.segment import Segment
from rich.style import Style

from radkit.tui.drawing.look import Look
from radkit.tui.drawing.text import Line, plain, size_of, width_of

_CELL_WIDTH, _CELL_HEIGHT, _MARGIN = 9, 18, 12
_FONT = "14.95px 'DejaVu Sans Mono',Menlo,Consolas,monospace"
"""Its lines and blocks fill a cell of that size, so boxes have no gaps."""


def segments_of(line: Line, look: Look) -> list[Segment]:
    return list(
        Segment.simplify(Segment(look.spell(text), look.style(names)) for text, names in line if text)
    )


def as_text(lines: list[Line], look: Look) -> str:
    return "".join(f"{look.spell(plain(line)).rstrip()}\n" for line in lines)


def as_svg(lines: list[Line], look: Look) -> str:
    """Unlike Rich's own export, this loads no font from the network and is the same each time."""
    width = max(map(width_of, lines), default=0) * _CELL_WIDTH + 2 * _MARGIN
    height = len(lines) * _CELL_HEIGHT + 2 * _MARGIN
    coloured, paper = Look(look.light, ascii=look.ascii), look.colour_of("paper")
    backs, texts = [], []
    for row, line in enumerate(lines):
        x, y = _MARGIN, _MARGIN + row * _CELL_HEIGHT
        for text, style, _ in segments_of(line, coloured):
            span = size_of(text) * _CELL_WIDTH
            if style and style.bgcolor and style.bgcolor.name != paper:
                box = f'x="{x}" y="{y}" width="{span}" height="{_CELL_HEIGHT}"'
                backs.append(f'<rect {box} fill="{style.bgcolor.name}"/>')
            if style and text.strip():
                texts.append(_text(text, style, x, y))
            x += span
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" xml:space="preserve">',
            f"<style>text{{font:{_FONT};white-space:pre}}.b{{font-weight:bold}}</style>",
            f'<rect width="{width}" height="{height}" rx="8" fill="{paper}"/>',
            '<g shape-rendering="crispEdges">',
            *backs,
            "</g>",
            *texts,
            "</svg>\n",
        ]
    )


def _text(text: str, style: Style, x: int, y: int) -> str:
    x += (len(text) - len(text.lstrip(" "))) * _CELL_WIDTH
    text = text.strip(" ")
    place = f'x="{x}" y="{y + 14}" textLength="{size_of(text) * _CELL_WIDTH}"'
    weight = ' class="b"' if style.bold else ""
    return f'<text {place} fill="{style.color.name if style.color else ""}"{weight}>{escape(text)}</text>'
