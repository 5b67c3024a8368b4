"""The parts of a summary that several commands print."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

_WIDTH = 110


def count_lines(counts_by_title: Mapping[str, Mapping[str, int] | None]) -> Iterator[str]:
    for title, counts in counts_by_title.items():
        if counts:
            yield f"{title}: {', '.join(f'{count:,} {kind}' for kind, count in counts.items())}."


def asking_lines(summary: dict[str, Any]) -> Iterator[str]:
    requests, checks, tokens = summary["requests"], summary["checks"], summary["tokens"]
    yield f"{requests:,} requests to the model ({checks:,} are checks), of about {tokens:,} tokens in all."
    yield from count_lines({"Answers": summary.get("answers"), "Retried": summary.get("retries")})


def table_lines(tables: list[dict[str, Any]]) -> Iterator[str]:
    """How each table was read. Those that were read alike are described once."""
    alike: dict[tuple[str, str, str], list[str]] = {}
    for table in tables:
        columns = ", ".join(f"{field}={column}" for field, column in table["columns"].items())
        if unused := ", ".join(f"{column} ({what})" for column, what in table["passed_over"].items()):
            columns += f". Not used: {unused}"
        layout = table["layout"] + (f"; encoding: {table['encoding']}" if table["encoding"] else "")
        alike.setdefault((table["kind"], layout, columns), []).append(table["name"])
    for (kind, layout, columns), names in alike.items():
        others = f" and {len(names) - 1:,} more" if names[1:] else ""
        yield f"{names[0]}{others}: {kind} (layout: {layout})"
        yield from (f"  {line}" for line in textwrap.wrap(columns, _WIDTH, break_long_words=False))
