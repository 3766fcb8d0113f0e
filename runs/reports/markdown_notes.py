"""People's notes in a Markdown report: parsed as the page parses them, and written out again.

Passed on as they are, they could hold HTML, pictures, an open fence that swallows the rest of the
report, or mentions that a forge would act on.
"""

import re
import textwrap

from markdown_it.tree import SyntaxTreeNode

from runs.reports.markdown_escapes import as_line, backticks, escaped, fenced
from runs.reports.notes import tree_of
from runs.reports.text import printable

# Forges make a link of it, which any escape would break.
_BARE_ADDRESS = re.compile(r"((?<![^\s(])https?://[a-zA-Z0-9][\w.:/?#@%=&+~,;-]*[\w/])", re.ASCII)
_RULES = {"text-align:left": ":--", "text-align:right": "--:", "text-align:center": ":-:"}


def rewritten(notes: str) -> str:
    return "\n\n".join(map(_block, tree_of(notes).children))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "paragraph":
            lines = _inline(node).split("\n")
            return "\n".join(as_line(line.lstrip()) for line in lines)
        case "heading":
            # Notes sit under the report's own headings.
            words = _inline(node).replace("\\\n", " ").replace("\n", " ")
            return f"{'#' * min(int(node.tag[1]) + 3, 6)} {words}"
        case "fence" | "code_block":
            lines = [printable(line.expandtabs()) for line in node.content.splitlines()]
            language = node.info.strip() if re.fullmatch(r"\s*[\w+-]+\s*", node.info) else ""
            return fenced("\n".join(lines), language)
        case "bullet_list" | "ordered_list":
            return _list(node)
        case "blockquote":
            return textwrap.indent("\n\n".join(map(_block, node.children)), "> ", lambda _: True)
        case "table":
            return _table(node)
    return "___"


def _list(node: SyntaxTreeNode) -> str:
    # The parser hides the paragraphs of a list that has no blank lines.
    paragraphs = [one for item in node.children for one in item.children if one.type == "paragraph"]
    gap = "\n" if all(one.hidden for one in paragraphs) else "\n\n"
    items = []
    for item in node.children:
        marker = f"{item.info}{item.markup} "
        body = textwrap.indent(gap.join(map(_block, item.children)), " " * len(marker))
        items.append(marker + body[len(marker) :])
    return gap.join(items)


def _table(node: SyntaxTreeNode) -> str:
    rows = [row.children for part in node.children for row in part.children]
    header, *body = ([re.sub(r"(?<!\\)\|", r"\\|", _inline(cell)) for cell in row] for row in rows)
    rules = [_RULES.get(str(cell.attrs.get("style")), "---") for cell in rows[0]]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rules, *body))


def _inline(node: SyntaxTreeNode) -> str:
    match node.type:
        case "text":
            pieces = _BARE_ADDRESS.split(node.content)
            text = "".join(one if index % 2 else escaped(one) for index, one in enumerate(pieces))
            # Before a link, it would make a picture of it.
            return re.sub("!$", r"\\!", text) if node.next_sibling else text
        case "softbreak":
            return "\n"
        case "hardbreak":
            return "\\\n"
        case "code_inline":
            code = printable(node.content)
            ticks, space = backticks(code, 1), " " * ("`" in code)
            return f"{ticks}{space}{code}{space}{ticks}"
    words = "".join(map(_inline, node.children))
    if node.type == "link":
        address = re.sub(r"[()]|&(?=#?\w+;)", r"\\\g<0>", str(node.attrs["href"]))
        if node.markup == "autolink":
            return f"<{node.attrs['href']}>"
        title = escaped(str(node.attrs.get("title", ""))).replace('"', '\\"')
        return f'[{words}]({address} "{title}")' if title and address else f"[{words}]({address})"
    return f"{node.markup}{words}{node.markup}" if node.type in ("em", "strong", "s") else words
