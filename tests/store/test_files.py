import errno
import os
from pathlib import Path
from unittest.mock import Mock

import pytest

from perftui.model.errors import StoreError
from perftui.store.blobs import BlobCache, Member
from perftui.store.files import replacing, write_atomically
from perftui.store.folder import FolderBucket


def test_a_full_disk_leaves_nothing_half_written(tmp_path, monkeypatch):
    folder = tmp_path / "store"
    write_atomically(folder / "old", b"old")
    monkeypatch.setattr(os, "fsync", Mock(side_effect=OSError(errno.ENOSPC, "No space left")))
    with pytest.raises(OSError, match="No space"):
        write_atomically(folder / "old", b"new")
    with pytest.raises(StoreError, match=r"Can't write the store at .*No space left.*store\.url"):
        FolderBucket(folder).create("new", b"new")
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"old": b"old"}


def test_a_folder_store_works_without_hard_links(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", Mock(side_effect=PermissionError))
    bucket = FolderBucket(tmp_path)
    assert bucket.create("a/b", b"first")
    assert not bucket.create("a/b", b"other")
    assert bucket.read("a/b") == b"first"


def test_a_draft_that_a_crash_left_is_no_object(tmp_path):
    write_atomically(tmp_path / "a/.draft-1", b"half")
    assert FolderBucket(tmp_path).names("a/") == []


def test_a_users_file_is_replaced_whole_and_through_its_link(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    link.symlink_to(real)
    with pytest.raises(KeyboardInterrupt), replacing(link) as file:
        file.writelines(map(Mock(side_effect=["half", KeyboardInterrupt]), range(2)))
    assert real.read_text() == "old"
    with replacing(link) as file:
        file.write("new")
    assert real.read_text() == "new"


def test_an_archive_is_named_by_its_content(tmp_path):
    blobs = BlobCache(tmp_path / "blobs")
    digests = [blobs.add_archive([Member("a", b".", executable)]) for executable in (False, False, True)]
    assert digests[0] == digests[1] != digests[2]
    assert set(os.listdir(blobs.folder)) == set(digests)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755, 0o444])
def test_a_replaced_file_keeps_its_mode_and_its_draft_is_private(tmp_path, mode):
    target = tmp_path / "report"
    target.write_text("old")
    target.chmod(mode)

    with replacing(target) as file:
        file.write("new")
        assert Path(file.name).stat().st_mode & 0o077 == 0

    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", mode)
