"""The site's light colours, for pictures that are shown without its stylesheets."""

import re
from functools import cache
from pathlib import Path

from django.contrib.staticfiles import finders


@cache
def light_theme() -> dict[str, str]:
    """`var(--text)` and the like, with their values. Each sheet's first rule defines them."""
    sheets = (Path(str(finders.find(name))) for name in ("benchdash.css", "grid.css"))
    rules = "".join(sheet.read_text(encoding="utf-8").partition("}")[0] for sheet in sheets)
    return {f"var({name})": value for name, value in re.findall(r"(--[\w-]+):\s*([^;]+);", rules)}
