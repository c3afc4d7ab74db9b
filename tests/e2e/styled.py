"""Reads text with SGR sequences in it, as captures have them."""

import re

SGR = re.compile(r"\x1b\[([0-9;:]*)m")
LINK = re.compile(r"\x1b\]8;[^\x1b\a]*(?:\x1b\\|\a)")
# Versions of tmux differ on these, so on their rows only the ASCII is compared.
CONTESTED = re.compile("[\u200d\ufe0f\U0001f1e6-\U0001f1ff\U0001f3fb-\U0001f3ff]")
OFF = {"22": ("1", "2"), "23": ("3",), "24": ("4",), "25": ("5",), "27": ("7",), "28": ("8",)}
OFF.update({"29": ("9",), "39": ("38",), "49": ("48",), "55": ("53",), "59": ("58",)})


def apply_sgr(style, parameters):
    words = iter(parameters.split(";"))
    for word in words:
        name, *rest = [part for part in word.split(":") if part] or ["0"]
        if name in ("38", "48", "58") and not rest:
            rest = [next(words)]
            rest += [next(words) for _ in range(3 if rest == ["2"] else 1)]
        elif re.fullmatch("(3|4|9|10)[0-7]", name):
            index = int(name) % 10 + (8 if int(name) >= 90 else 0)
            name, rest = "38" if name[0] in "39" else "48", ["5", str(index)]
        if name == "0":
            style.clear()
        elif name in OFF:
            for undone in OFF[name]:
                style.pop(undone, None)
        else:
            style[name] = rest


def styled_rows(text, trim=True):
    """Each row as (character, style), so that two spellings of one picture are equal."""
    style, rows = {}, []
    for line in LINK.sub("", text).split("\n"):
        row = []
        for index, piece in enumerate(SGR.split(line)):
            if index % 2:
                apply_sgr(style, piece)
                continue
            ink = "7" in style or "4" in style or "9" in style
            blank = dict(style) if ink else {k: v for k, v in style.items() if k == "48"}
            row += [(c, blank if c == " " else dict(style)) for c in piece]
        if trim and CONTESTED.search(line):
            row = [cell for cell in row if "!" <= cell[0] <= "~"]
        while trim and row and row[-1][0].isspace():
            row.pop()
        rows.append(row)
    return rows
