"""The manual's pages as data, and a reader who types in their examples."""

import re
import shlex
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from click.testing import CliRunner

import fishmodel
from fishmodel.cli import command_line

ROOT = Path(__file__).resolve().parents[2]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


class Block(NamedTuple):
    language: str
    text: str

    @property
    def file(self):
        """A spec that is to be saved has its name in a first comment."""
        named = re.match(r"# (\S+\.(?:yaml|fish))\n", self.text)
        return named and named[1]

    @property
    def commands(self):
        """The words of each shell command."""
        lines = self.text.splitlines() if self.language in ("sh", "") else []
        return [words for line in lines for part in line.split(" && ") if (words := shlex.split(part, comments=True))]


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks_of(page):
    return [Block(*found) for found in FENCE.findall(text_of(page))]


def prose_of(path):
    return FENCE.sub("", path.read_text(encoding="utf-8"))


def anchors_of(path):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.+)$", prose_of(path))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def redirected(words):
    """A command's own words, and the file that its output goes to, if any."""
    return (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)


def expanded(words):
    """The words after a shell's expansion of * and ?."""
    return [
        str(match) for word in words for match in (sorted(Path().glob(word)) if re.search(r"[*?]", word) else [word])
    ]


def output_of(words):
    program, *arguments = words
    if program == "printf":
        return arguments[0].replace(r"\n", "\n")
    assert program == "fishmodel", f"the tests cannot run {program}"
    result = CliRunner().invoke(command_line, expanded(arguments), catch_exceptions=False)
    assert result.exit_code == 0, f"{shlex.join(words)}\n{result.output}"
    return result.stdout


def follow(page, folder, leave_out=()):
    """Run a page's examples in order, but for commands that hold a word of `leave_out`. Returns the last folder."""
    names = {"fishmodel": fishmodel}
    for block in blocks_of(page):
        if block.file:
            (folder / block.file).write_text(block.text, encoding="utf-8")
        if block.language == "python":
            code = re.sub(r"replicates=\d+", "replicates=2, cores=1", block.text)  # a whole calibration takes minutes
            with chdir(folder):
                exec(compile(code, f"{page}.md", "exec"), names)
        for words, target in map(redirected, block.commands):
            if words[0] == "cd":
                folder /= words[1]
            elif set(leave_out).isdisjoint(words):
                with chdir(folder):
                    output = output_of(words)
                if target:
                    (folder / target).write_text(output, encoding="utf-8")
    return folder
