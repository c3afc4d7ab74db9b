"""Makes the README's pictures from the real program.

Run it in the build folder. It needs podman, tmux 3.6 (older ones do not capture erased
backgrounds), Pillow and the DejaVu fonts.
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


# No agent's own output is shown: this script stands in for one, and reports its state as they do.
STAND_IN = r"""
say() { printf '\033]7501;state=%s:msg=%s\a' "$1" "$(printf %s "$2" | base64)"; }
clear; printf '\033[1m> %s\033[m\n\n' "$1"
for file in $3; do printf '  \033[32m+\033[m edited %s\n' "$file"; done
case $2 in
blocked) printf '\n  \033[33mRun this command?\033[m\n\n    %s\n\n  1. Yes\n  2. No\n' "$4" ;;
esac
say "$2" "${4:+approve: $4}"; exec cat
"""


class Screenshot(SandboxCase):
    def task(self, name: str, folder: str, *story: str) -> None:
        launch = ("run", f"../{folder}", "-n", "--detach", "--name", name)
        self.abx(*launch, "--", "sh", "-c", STAND_IN, "sh", *story)

    def test_cockpit(self) -> None:
        for folder, branch in ("api", "main"), ("web", "fix/login"):
            self.write(f"../{folder}/.git/HEAD", f"ref: refs/heads/{branch}\n")
        for name in "README.md", "Makefile", "src/main.c", "tests/run.sh":
            self.write(f"../api/{name}", "")
        self.task(
            "migrate", "api", "Add an index", "blocked", "db/007.sql src/db.c", "make migrate"
        )
        self.task("tests", "api", "Cover the parser", "working", "tests/parse.c")
        self.sandbox("shell", "../api", "-b", "git:push")
        self.task("login", "web", "Fix the redirect", "done", "src/login.js")
        self.task("deps", "web", "Update the lock file", "blocked", "package.json", "npm install")

        tmux = Tmux(self, "abx-tui attach shell migrate", 136, 26)
        tmux.expect("/workspace/api", "3 waiting", "fix/login")
        for line, sign in [
            ("clear; ls --color", "Makefile"),
            ("touch /etc/motd", "Read-only"),
            ("grep CapEff /proc/self/status", "CapEff:"),
            ("ip -o link | cut -c1-30", "LOOPBACK"),
        ]:
            tmux.type(line)
            tmux.expect(sign)
        tmux.prefix()
        tmux.expect("detach")
        render(tmux.screen("-e", "-N"), 136, f"{HERE}/cockpit.png")

        tmux.keys("T", *"light", "Enter")
        tmux.expect_gone("Enter keep")
        tmux.resize(172, 26)
        tmux.prefix("i")
        tmux.expect("Inbox", "Add an index")
        render(tmux.screen("-e", "-N"), 172, f"{HERE}/inbox.png", light=True)


if __name__ == "__main__":
    main()
