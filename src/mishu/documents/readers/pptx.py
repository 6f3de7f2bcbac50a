"""PowerPoint files. A slide is a page: its title, its shapes from the top down, then the speaker's notes."""

from collections.abc import Iterator
from functools import cache

from mishu.core import TooLarge, UnreadableFile
from mishu.documents.blocks import MAX_PAGES, Block, Box, paragraph
from mishu.documents.readers.office import DrawingShape, Package, shapes

_TITLES = ("title", "ctrTitle")
_RUNNING = ("sldNum", "dt", "ftr", "hdr", "sldImg")
_MAX_GUESSED_TITLE = 60


def read(data: bytes) -> list[Block]:
    package = Package(data)
    main = package.related("", "officeDocument") or "ppt/presentation.xml"
    presentation = package.part(main)
    if presentation.tag != "presentation":
        raise UnreadableFile("it is damaged or not a PowerPoint file; open it and save it as .pptx")
    if len(slides := presentation.findall("sldIdLst/sldId")) > MAX_PAGES:
        raise TooLarge(f"it has more than {MAX_PAGES:,} slides; split it into smaller files")

    @cache
    def places(layout: str) -> dict[str, Box]:
        """Where a layout, or else its master, puts each placeholder."""
        found = (shape for path in (package.related(layout, "slideMaster"), layout) for shape in shapes(package, path))
        return {key: shape.box for shape in found if shape.box for key in _keys(shape)}

    targets = package.targets(main)
    blocks: list[Block] = []
    for page, entry in enumerate(slides, 1):
        path = targets.pop(entry.get("id", ""))
        if (slide := package.part(path)).tag == "missing":
            raise ValueError(f"{path} is missing")
        if slide.get("show") not in ("0", "false"):
            found = _slide(package, path, places(package.related(path, "slideLayout")))
            blocks += [block.model_copy(update={"page": page}) for block in found]
    return blocks


def _slide(package: Package, path: str, places: dict[str, Box]) -> Iterator[Block]:
    placed = [
        shape._replace(box=shape.box or next((places[key] for key in _keys(shape) if key in places), None))
        for shape in _content(package, path)
    ]
    ordered = _in_order([shape for shape in placed if _kind(shape) not in _TITLES])
    ordered = [shape for shape in placed if _kind(shape) in _TITLES] + ordered
    for index, shape in enumerate(ordered):
        first = shape.blocks[0]
        is_short = first.type == "text" and len(first.text) <= _MAX_GUESSED_TITLE and "\n" not in first.text
        if index == 0 and (_kind(shape) in _TITLES or is_short):
            yield paragraph(first.text, 1, bbox=shape.box)
        else:
            yield from (block.model_copy(update={"bbox": shape.box}) for block in shape.blocks)
    for shape in _content(package, package.related(path, "notesSlide")):
        yield from shape.blocks


def _content(package: Package, path: str) -> list[DrawingShape]:
    return [shape for shape in shapes(package, path) if shape.blocks and _kind(shape) not in _RUNNING]


def _in_order(found: list[DrawingShape]) -> list[DrawingShape]:
    """From the top down, except that shapes side by side are read a column at a time."""
    placed = [(shape.box, shape) for shape in found if shape.box]
    return _divided(placed, 0) + [shape for shape in found if not shape.box]


def _divided(placed: list[tuple[Box, DrawingShape]], depth: int) -> list[DrawingShape]:
    for axis in (1, 0) if depth < 4 else ():
        groups: list[list[tuple[Box, DrawingShape]]] = []
        reach = float("-inf")
        for box, shape in sorted(placed, key=lambda item: item[0][axis]):
            if box[axis] >= reach - 2:
                groups.append([])
            groups[-1].append((box, shape))
            reach = max(reach, box[axis + 2])
        if axis == 1:
            groups = _cards(groups)
        if len(groups) > 1:
            return [shape for group in groups for shape in _divided(group, depth + 1)]
    return [shape for _, shape in sorted(placed, key=lambda item: (item[0][1], item[0][0]))]


def _cards(bands: list[list[tuple[Box, DrawingShape]]]) -> list[list[tuple[Box, DrawingShape]]]:
    """Joins a row of captions to the row of texts under them, so that each caption is read with its own text."""
    joined: list[list[tuple[Box, DrawingShape]]] = []
    for band in bands:
        above = joined[-1] if joined else []
        lengths = [[sum(len(block.text) for block in shape.blocks) for _, shape in row] for row in (above, band)]
        if len(above) == len(band) > 1 and max(lengths[0]) < min(lengths[1]):
            above += band
        else:
            joined.append(band)
    return joined


def _kind(shape: DrawingShape) -> str | None:
    return None if shape.placeholder is None else shape.placeholder.get("type", "body")


def _keys(shape: DrawingShape) -> list[str]:
    """What a placeholder is matched by: its number, then its kind."""
    if shape.placeholder is None:
        return []
    return [key for key in (shape.placeholder.get("idx"), _kind(shape)) if key]
