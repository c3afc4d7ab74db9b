"""Makes docs/cockpit.png from the real program: python3 docs/screenshot.py, beside a built abx-tui.

It needs podman, tmux, Pillow and the DejaVu fonts.
"""

import os
import sys
import unicodedata

from PIL import Image, ImageDraw, ImageFont

HERE = os.path.dirname(os.path.abspath(__file__))
sys.path.insert(0, f"{HERE}/../tests/e2e")

from harness import SandboxCase, main  # noqa: E402
from styled import styled_rows  # noqa: E402
from terminals import Tmux  # noqa: E402

Color = tuple[int, int, int]

WIDTH, HEIGHT, MARGIN = 9, 19, 10
BASIC = "20242c e06c75 98c379 e5c07b 61afef c678dd 56b6c2 c8ccd4".split()
BOX = {"─": "lr", "│": "ud", "╭": "rd", "╮": "ld", "╰": "ru", "╯": "lu"}


def color(value: list[str] | None, default: Color) -> Color:
    if not value:
        return default
    numbers = [int(number) for number in value[1:]]
    if value[0] == "2":
        return numbers[0], numbers[1], numbers[2]
    if numbers[0] < 16:
        red, green, blue = bytes.fromhex(BASIC[numbers[0] % 8])
    elif numbers[0] < 232:
        steps = [(numbers[0] - 16) // place % 6 for place in (36, 6, 1)]
        red, green, blue = (55 + 40 * step if step else 0 for step in steps)
    else:
        red = green = blue = 8 + 10 * (numbers[0] - 232)
    return red, green, blue


def draw_glyph(pen: ImageDraw.ImageDraw, x: int, y: int, text: str, ink: Color, bold: bool) -> None:
    """Lines and blocks are drawn by hand, because a font leaves gaps between its rows."""
    middle = (x + WIDTH // 2, y + HEIGHT // 2)
    ends = {"l": (x, middle[1]), "r": (x + WIDTH, middle[1])}
    ends.update(u=(middle[0], y), d=(middle[0], y + HEIGHT))
    if text in BOX:
        for side in BOX[text]:
            pen.line([middle, ends[side]], fill=ink)
    elif text == "▌":
        pen.rectangle((x, y, x + WIDTH // 2 - 1, y + HEIGHT - 1), fill=ink)
    elif text != " ":
        font = ImageFont.truetype(f"DejaVuSansMono{'-Bold' if bold else ''}.ttf", 15)
        pen.text((x, y), text, font=font, fill=ink)


def render(capture: str, cols: int, path: str, light: bool = False) -> None:
    """`capture` is from "tmux capture-pane -e -N"."""
    default_ink, paper = (
        ((30, 34, 42), (255, 255, 255)) if light else ((208, 213, 222), (18, 20, 26))
    )
    rows = styled_rows(capture.removesuffix("\n"), trim=False)
    image = Image.new("RGB", (cols * WIDTH + 2 * MARGIN, len(rows) * HEIGHT + 2 * MARGIN), paper)
    pen = ImageDraw.Draw(image)
    for line, row in enumerate(rows):
        x, y = MARGIN, MARGIN + line * HEIGHT
        for text, style in row:
            if unicodedata.category(text) in ("Mn", "Cf"):
                continue
            ink, ground = color(style.get("38"), default_ink), color(style.get("48"), paper)
            if "7" in style:
                ink, ground = ground, ink
            width = WIDTH * (2 if unicodedata.east_asian_width(text) in "WF" else 1)
            pen.rectangle((x, y, x + width - 1, y + HEIGHT - 1), fill=ground)
            draw_glyph(pen, x, y, text, ink, "1" in style)
            x += width
    image.quantize(128).save(path, optimize=True)


class Screenshot(SandboxCase):
    def test_cockpit(self) -> None:
        for name in "README.md", "Makefile", "src/main.c", "tests/run.sh":
            self.write(f"../api/{name}", "")
        self.sandbox("api", f"{self.home}/api")
        self.sandbox("web", self.folder("home/web"), "--memory", "512m")
        self.abx("run", "-n", "--detach", "--name", "tests", "../api", "--", "false")
        self.host("notes", "exec cat")
        tmux = Tmux(self, "abx-tui attach api web", 132, 22)
        tmux.expect("/workspace/api", "/workspace/web", "exited 1")
        self.type("web", "clear; top -d 9")
        for line, sign in [
            ("clear; ls --color", "Makefile"),
            ("touch /etc/hosts.new", "Read-only"),
            ("grep -E 'CapEff|NoNewPrivs' /proc/self/status", "NoNewPrivs:"),
            ("df -h /tmp ~ | cut -c1-10,21-30,56-", "/home/agent"),
            ("ip -o link | cut -c1-30", "LOOPBACK"),
        ]:
            tmux.type(line)
            tmux.expect(sign)
        tmux.prefix()
        tmux.expect("detach", "Load average")
        render(tmux.screen("-e", "-N"), 132, f"{HERE}/cockpit.png")


if __name__ == "__main__":
    main()
