"""Errors that the caller can mend. Each has a stable code; its message names cause and remedy."""


class SemitonesError(Exception):
    """Base of every error caused by the input and not by the program."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class DataError(SemitonesError):
    """The data cannot be read, or cannot be analysed."""


class OptionError(SemitonesError):
    """An option is impossible, or does not fit the dataset."""


class LimitError(SemitonesError):
    """The input is past a stated limit."""
