"""Changing a gallery's key. A copy is made under the new key, and then takes the file's place.

So a kill leaves either file, whole, and no journal ever holds pages under two keys.
"""

import os
import secrets
from contextlib import closing, suppress
from pathlib import Path

from irisfuse.core.errors import DamageError, GalleryError
from irisfuse.gallery.store import connection, migrations
from irisfuse.gallery.store.access import Access
from irisfuse.gallery.store.connection import Connection
from irisfuse.gallery.store.encryption import SALT_BYTES
from irisfuse.gallery.store.integrity import checked, sync_folder
from irisfuse.gallery.store.store import Store, bring_up_to_date, existing, rekey_draft


def rekey(path: Path, access: Access, secret: bytes | None) -> None:
    """Encrypts a sound gallery under a new passphrase or, with None, makes it plain."""
    with existing(path, access) as (db, version):
        bring_up_to_date(db, version)
        target, draft = Path(db.filename), rekey_draft(db)
        with db.writing():
            _require_sound(db, path)
            try:
                draft.unlink(missing_ok=True)
                connection.reserve(draft)
                with closing(connection.connect(draft)) as copy:
                    if secret:
                        copy.use_key(secret, secrets.token_bytes(SALT_BYTES))
                    _copy(db, copy, access)
                    _require_sound(copy, path)
                _replace(target, draft)
            except OSError as error:
                raise GalleryError(f"{path}: its key is unchanged: {error.strerror}.") from error
            finally:
                draft.unlink(missing_ok=True)


def _require_sound(db: Connection, path: Path) -> None:
    if not (report := checked(db, examine=lambda _: None)):
        raise DamageError(
            f"{path}: damaged: {report.problems[0]}. Its key is unchanged. Run `gallery check`."
        )


def _copy(db: Connection, copy: Connection, access: Access) -> None:
    """Appends each table's rows in their order, so that no row moves between pages."""
    copy.pragma("page_size", connection.PAGE_BYTES)
    copy.pragma("journal_mode", "OFF")
    copy.pragma("secure_delete", "ON")
    with copy.writing():
        migrations.migrate(copy)
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
        for (table,) in copy.execute(tables).fetchall():
            places = ", ".join("?" for _ in copy.execute(f"PRAGMA table_info({table})"))
            rows = db.execute(f"SELECT * FROM {table}")
            copy.executemany(f"REPLACE INTO {table} VALUES ({places})", rows)
        change = "decrypted" if not copy.key else "new key" if db.key else "encrypted"
        Store(copy, access).log.add("rekey", detail=change)


def _replace(target: Path, draft: Path) -> None:
    """Gives the draft the gallery's owner, permissions and name."""
    status = target.stat()
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(draft, -1, status.st_gid)
            os.chown(draft, status.st_uid, -1)
    draft.chmod(status.st_mode)
    # We hold the lock, so this is left from a crash, is not needed, and is under the old key.
    Path(f"{target}-journal").unlink(missing_ok=True)
    draft.replace(target)
    sync_folder(target.parent)
