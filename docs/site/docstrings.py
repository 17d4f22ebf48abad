"""Gives each parameter of a docstring's bare list a line, so that it shows its own default."""

import re

import griffe

BARE_LIST = re.compile(r"^(\w+(?:, \w+)+)\n((?:    .*\n?)+)", re.MULTILINE)


class SplitLists(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            parameters, title, rest = obj.docstring.value.partition("\nAttributes\n")
            parameters = BARE_LIST.sub(
                lambda found: "".join(
                    f"{name}\n{found[2].rstrip()}\n" for name in found[1].split(", ")
                ),
                parameters,
            )
            obj.docstring.value = parameters + title + rest
