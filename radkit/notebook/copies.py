"""Finding the walkthroughs, and making copies that a reader can change."""

from pathlib import Path

from radkit.protocol.errors import RadkitError

_IN_THE_WHEEL = Path(__file__).with_name("walkthroughs")
_IN_A_CHECKOUT = Path(__file__).parents[2] / "notebooks"


def originals() -> list[Path]:
    folder = _IN_THE_WHEEL if _IN_THE_WHEEL.is_dir() else _IN_A_CHECKOUT
    if found := sorted(folder.glob("*.ipynb")):
        return found
    raise RadkitError("this copy of radkit has no walkthroughs: install it again")


def copy_to(folder: Path) -> list[Path]:
    """Copy those that the folder lacks, and return them. One that is there may hold the reader's work."""
    folder.mkdir(parents=True, exist_ok=True)
    copies = []
    for original in originals():
        if not (copy := folder / original.name).exists():
            copy.write_bytes(original.read_bytes())
            copies.append(copy)
    return copies


def trust(copies: list[Path]) -> None:
    """Do as `jupyter trust` does. JupyterLab shows no saved SVG in a notebook that it does not trust."""
    import nbformat
    from nbformat.sign import NotebookNotary

    notary = NotebookNotary()  # type: ignore[no-untyped-call]
    for copy in copies:
        notary.sign(nbformat.read(copy, nbformat.NO_CONVERT))  # type: ignore[no-untyped-call]


def untouched(folder: Path) -> list[Path]:
    """The copies in a folder that are still just what radkit ships, and so are safe to trust."""
    pairs = ((folder / original.name, original) for original in originals())
    return [copy for copy, original in pairs if copy.is_file() and copy.read_bytes() == original.read_bytes()]
