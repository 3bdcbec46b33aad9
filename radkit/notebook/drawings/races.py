"""The race map: a row for each moment at which the link is reset, and a column for each variant."""

from radkit.lab.races import Cell, RaceMap
from radkit.notebook.picture import LEFT, RIGHT, Picture

START = 300
ROW = 30


def races(race_map: RaceMap) -> Picture:
    """What becomes of the marker, for each moment of a reset and each variant."""
    picture = Picture()
    picture.heading("Race map", "one reset, a turn later in each row")
    width = (RIGHT - START) / (len(race_map.rows) or 1)
    y = picture.down(24)
    picture.text(LEFT, y, "the link is reset when", "grey", "bold")
    for number, row in enumerate(race_map.rows):
        picture.text(
            START + (number + 0.5) * width, y, row.variant.name, face="bold", anchor="middle", room=width
        )
    for position in race_map.positions:
        y = picture.down(ROW)
        picture.text(LEFT + 12, y, str(position.turns), "grey", anchor="end")
        picture.text(LEFT + 24, y, position.label, room=START - LEFT - 30)
        for number, row in enumerate(race_map.rows):
            _draw_cell(picture, row.cells[position.turns], START + number * width, y, width - 4)
    return picture


def _draw_cell(picture: Picture, cell: Cell, left: float, y: float, width: float) -> None:
    top, middle = y - ROW / 2 + 2, left + width / 2
    if cell.verdict == "leaks":
        picture.box(left, top, width, ROW - 4, "red", "solid")
        picture.text(middle, y, cell.detail, "paper", "bold", anchor="middle", room=width)
    elif cell.verdict == "heals":
        picture.box(left, top, width, ROW - 4, "green")
        picture.text(middle, y, f"cleared by {cell.detail}", "green", anchor="middle", room=width)
    else:
        picture.box(left, top, width, ROW - 4, "grey", "wash")
        picture.text(middle, y, "no marker", "grey", anchor="middle", room=width)
