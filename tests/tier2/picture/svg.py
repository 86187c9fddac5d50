"""svg.py FOLDER: each SVG there is well-formed, has boxes, and holds nothing but shapes and text."""

import sys
from pathlib import Path
from xml.etree import ElementTree

pictures = list(Path(sys.argv[1]).glob("*.svg"))
assert pictures
for picture in pictures:
    elements = list(ElementTree.parse(picture).iter())
    assert {element.tag.split("}")[1] for element in elements} <= {"svg", "g", "rect", "path", "text", "title"}, picture
    assert any(element.get("class") == "card" for element in elements), picture
