"""The hidden file that says which files in a folder TraceSafe wrote, for whom, and what they held."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from filelock import FileLock

from core_utils.base.errors import InputError
from core_utils.base.json_files import Json
from core_utils.base.loose_json import as_object, dig, listed
from core_utils.base.output_files import write_json
from core_utils.base.text_files import read_text

LEDGER = ".tracesafe-files.json"
# In place of a digest, for a file that is appended to, and is checked whenever it is read.
ANY_CONTENTS = "any"


class Ledger:
    """One owner's entries. An owner is a kind of output, which never replaces another kind."""

    def __init__(self, folder: Path, owner: str) -> None:
        self.folder, self._owner = folder, owner

    def entries(self) -> dict[str, list[str]]:
        """By name within the folder, the digests that each of the owner's files may have."""
        files = as_object(_read(self.folder).get("files"))
        return {
            name: listed(dig(entry, "sha256")) for name, entry in files.items() if self._is_own(name, entry)
        }

    def record(self, entries: Mapping[str, Sequence[str]], *, unfinished: bool | None = None) -> None:
        """An entry with no digest is dropped. `unfinished` marks a set of files that is half replaced."""
        self.folder.mkdir(parents=True, exist_ok=True)
        # Commands that write different files may share a folder. The lock's file stays, or two could hold it.
        with FileLock(self.folder / f"{LEDGER}.lock"):
            stored = _read(self.folder)
            files = as_object(stored.get("files"))
            files |= {name: {"owner": self._owner, "sha256": digests} for name, digests in entries.items()}
            kept = {name: entry for name, entry in sorted(files.items()) if dig(entry, "sha256")}
            is_unfinished = stored.get("unfinished") if unfinished is None else unfinished
            write_json(
                self.folder / LEDGER, ({"unfinished": True} if is_unfinished else {}) | {"files": kept}
            )

    def _is_own(self, name: str, entry: object) -> bool:
        # A folder may come from anyone, and its ledger must not name a file outside it.
        is_inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        return is_inside and dig(entry, "owner") == self._owner


def refuse_half_written(folder: Path) -> None:
    if _read(folder).get("unfinished"):
        raise InputError(
            f"{folder} holds old and new files, because the command that was writing it was stopped. "
            "Run that command again."
        )


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(folder: Path) -> Json:
    path = folder / LEDGER
    return as_object(read_text(path, "replace")) if path.is_file() else {}
