"""Finding the files that a provider refuses, by halving. Providers seldom say which it was, or whether it was one."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class FileSearch:
    """Files are named by their keys. Each request carries those that have passed, and the next group."""

    passed: list[str] = field(default_factory=list)
    groups: list[list[str]] = field(default_factory=list)
    """Those that have yet to be tried."""
    is_over: bool = False
    """Another refusal begins a new one."""
    is_last_hope: bool = False
    """There was no search. The provider kept failing, and the earlier messages' files were left out on chance."""

    @classmethod
    def among(cls, refused: list[str]) -> "FileSearch":
        """It begins with no file at all, so a refusal that has another cause costs one request.

        Where a provider takes only so many, the first ones stay.
        """
        return cls(groups=[[], *_halves(refused)])

    @property
    def shown(self) -> list[str]:
        return [*self.passed, *(self.groups[0] if self.groups else ())]

    @property
    def is_probe(self) -> bool:
        """Its request lacks files that may be good, so the answer is of no use."""
        return len(self.groups) > 1

    def after_passing(self) -> "FileSearch":
        return FileSearch(passed=self.shown, groups=self.groups[1:])

    def after_refusal(self) -> tuple["FileSearch", list[str]]:
        """With the file that is to blame, if a request that had passed was refused for that one alone."""
        tried, *untried = self.groups
        if len(tried) > 1:
            return FileSearch(passed=self.passed, groups=[*_halves(tried), *untried]), []
        return FileSearch(passed=self.passed, groups=untried), tried


def _halves(keys: list[str]) -> list[list[str]]:
    middle = len(keys) // 2
    return [half for half in (keys[:middle], keys[middle:]) if half]
