"""How a sender says that a try did not work. Messages are shown to operators, and never quote the far side."""


class Postponed(Exception):
    def __init__(self, message: str, *, after: float | None = None) -> None:
        super().__init__(message)
        self.after = after


class Undeliverable(Exception):
    pass


class Withheld(Exception):
    def __init__(self) -> None:
        super().__init__("The conversation may not be disclosed to its audience now.")
