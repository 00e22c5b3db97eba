"""The register of category names, by which the API tells a misspelt one. No event depends on it."""

from herdless.events.texts import Texts
from herdless.tables.control import Control


class CategoryRegister:
    def __init__(self, control: Control, limit: int) -> None:
        self._control, self._limit = control, limit
        self._known: set[str] = set()
        self._full = False

    def note(self, category: Texts) -> None:
        if self._full:
            return
        named = {name for names in category.trimmed().values for name in names.split("|") if name}
        if new := named - self._known:
            self._full = not self._control.register_categories(sorted(new), self._limit)
            self._known |= new

    def reset(self) -> None:
        """For when Redis may have gone back."""
        self._known, self._full = set(), False
