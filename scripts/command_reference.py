"""Prints docs/commands.md from the commands' own help."""

import typer

from geoloc.cli import COMMANDS, app

INTRODUCTION = """# Commands

<!-- Written by `make docs` from the commands' help. -->

Data goes to standard output, and progress and messages to standard error. The exit code is 0 for success,
1 for a failure and 2 for misuse. Each command is a thin call of a [Python function](python.md).
"""


def reference():
    group = typer.main.get_command(app)
    sections = [INTRODUCTION]
    for name in COMMANDS:
        command = group.commands[name]
        context = typer.Context(command, info_name=f"geoloc {name}", terminal_width=110)
        sections.append(f"## {name}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    print(reference(), end="")
