"""A run folder's files, under the one rule for files."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from core_utils.base.errors import TraceSafeError
from core_utils.base.ledger import ANY_CONTENTS
from core_utils.base.output_files import safe_name
from core_utils.records.taxonomy import SETTINGS
from core_utils.store import layout
from core_utils.store.migrations import is_batch_ledger, unledgered
from core_utils.store.ownership import OwnFiles

_STATE = (layout.MANIFEST, layout.RECORDS, layout.PLAN, layout.SAMPLES)


class RunFiles(OwnFiles):
    """Its state changes in place, and has checks of its own. Its tables are replaced as a set."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "run")

    def known(self) -> dict[str, list[str]]:
        entries = super().known()
        if layout.MANIFEST in entries or layout.read_manifest(self._folder) is None:
            return entries
        # A run.json without a ledger: the folder is an older release's, or was copied without hidden files.
        state = [*_STATE, layout.BATCHES] if is_batch_ledger(self._folder / layout.BATCHES) else _STATE
        witnesses = [self._folder / name for name in (layout.METRICS, layout.SAMPLES, layout.MANIFEST)]
        tables = unledgered(self._folder, self._tables(()), witnesses)
        return {name: [ANY_CONTENTS] for name in state} | tables | entries

    def check_all(self, settings: Iterable[str] = ()) -> None:
        self.check([*_STATE, layout.BATCHES, *self._tables(settings)])

    def claim(self, *, with_batches: bool = False) -> None:
        """Before the state is first written, and after `check_all`."""
        entries = self.known() | {name: [ANY_CONTENTS] for name in _STATE}
        if with_batches or (self._folder / layout.BATCHES).exists():
            entries[layout.BATCHES] = [ANY_CONTENTS]
        else:
            entries.pop(layout.BATCHES, None)
        self.ledger.record(entries)

    def new_tables(self) -> AbstractContextManager[Path]:
        return self.replacing(self._own_tables())

    def remove_tables(self) -> None:
        """Tables must not outlive the plan that they were derived from."""
        paths = [self._folder / name for name in self._own_tables()]
        with self.new_tables():
            pass
        for folder in {path.parent for path in paths} - {self._folder}:
            with suppress(OSError):  # The user's own files may be in it.
                folder.rmdir()

    @contextmanager
    def keeping_modes(self) -> Iterator[None]:
        """Tables hold whole traces, so one that was private stays private when it is written again."""
        tables = [self._folder / name for name in self._own_tables()]
        paths = [*tables, *{path.parent for path in tables} - {self._folder}]
        modes = {path: path.stat().st_mode for path in paths if path.exists()}
        try:
            yield
        finally:
            for path, mode in modes.items():
                with suppress(OSError):
                    path.chmod(mode)

    def _own_tables(self) -> list[str]:
        return [name for name in self.known() if name not in (*_STATE, layout.BATCHES)]

    def _tables(self, settings: Iterable[str]) -> list[str]:
        """Those that are there, and have names which a run may write."""
        names = {*SETTINGS, *settings}
        with suppress(TraceSafeError):  # A damaged run.json may be overwritten.
            names.update((layout.read_manifest(self._folder) or {"settings": {}})["settings"])
        verdicts = (
            path for name in sorted(names) for path in layout.verdict_files(self._folder / safe_name(name))
        )
        return [*layout.TABLES, *(path.relative_to(self._folder).as_posix() for path in verdicts)]
