"""The failures that geoloc expects. Each message is one sentence that names the cause."""


class GeolocError(Exception):
    """The base of every expected failure. Terminal, unless it is a `TransientError`."""


class UsageError(GeolocError):
    """An option or argument makes no sense. The command exits with 2."""


class InputError(GeolocError):
    """A file is missing, unreadable, ambiguous or past a stated limit."""


class Refusal(InputError):
    """The same, from code that does not know the input's name. Without a `line`, `problem` continues that."""

    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem, line)
        self.problem, self.line = problem, line

    def about(self, name: str, lines_before: int = 0) -> str:
        """The whole message."""
        if self.line is None:
            return f"{name} {self.problem}."
        return f"{name}, line {lines_before + self.line}: {self.problem}."


class StudyError(GeolocError):
    """The study file cannot be used: absent, foreign, newer, locked or unfinished."""


class NotEnoughDataError(GeolocError):
    """The study lacks what a method or an output needs."""

    @classmethod
    def of_method(cls, name: str, reason: str) -> "NotEnoughDataError":
        return cls(f"The method {name} cannot run: {reason[0].lower()}{reason[1:]}")


class ServiceError(GeolocError):
    """A server refused for good: a bad token, no credit, a usage cap."""


class TransientError(GeolocError):
    """A server failed in a way that another try may not."""


class MissingExtraError(GeolocError):
    """A feature needs an optional dependency."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f"{feature} needs the '{extra}' extra: install geoloc-toolkit with [{extra}].")
