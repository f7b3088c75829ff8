"""Keep the project's files, compare them with what was kept, and put that back."""

import contextlib
import errno
import hashlib
import os
import stat
from collections.abc import Iterator

from config import limits
from tools.base.atomic import replacing
from tools.base.changes import OPAQUE, Version, same_content
from tools.checkpoints import copying
from tools.checkpoints.blobs import blob_id, blob_id_of
from tools.checkpoints.disposable import Disposable, is_cache
from tools.checkpoints.shelves import Shelves, not_stored
from tools.workspace.gate import Workspace

SMALL_BYTES = 1 * limits.MB  # a larger file is never read whole


class Store(Shelves):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.root = workspace.root
        self.disposable = Disposable(self.root, self.git)
        self._top = f"{self.root}/"

    def status(self, path: str) -> os.stat_result | None:
        """Of a path in the project. None where there is nothing, or a pipe, a socket or a device."""
        try:
            status = os.lstat(self._top + path)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG):
                return None
            raise
        is_kept = stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
        return status if is_kept else None

    def exists(self, path: str) -> bool:
        """Quicker than `status` where there is mostly nothing."""
        return os.access(self._top + path, os.F_OK, follow_symlinks=False)

    def walk(self, top: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Every path below a folder, leaving out caches and the store itself. It follows no link."""
        pending = [f"{top}/" if top else ""]
        while pending:
            folder = pending.pop()
            if self._top + folder == f"{self.folder}/":
                continue
            with contextlib.suppress(OSError), os.scandir(self._top + folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        if is_cache(entry.name):
                            continue
                        pending.append(f"{folder}{entry.name}/")
                    yield folder + entry.name, entry

    def look(self, path: str) -> Version | None:
        """What is at a path, without storing it."""
        status = self.status(path)
        return status and self.describe(path, status)[0]

    def look_unread(self, path: str) -> Version | None:
        """The quickest look at a plain file. None for anything else, and where it cannot be reached."""
        try:
            status = os.lstat(self._top + path)
        except OSError:
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        return Version(status.st_mode, _opaque_id(status), status.st_size, status.st_mtime_ns)

    def describe(
        self, path: str, status: os.stat_result, *, read: bool = True
    ) -> tuple[Version, bytes | None]:
        """A version, with its contents if they were read: a link's always, a small file's if `read`."""
        if stat.S_ISDIR(status.st_mode):
            return Version(status.st_mode), None
        file, data = self._top + path, None
        if stat.S_ISLNK(status.st_mode):
            data = os.fsencode(os.readlink(file))
        elif read and status.st_size <= SMALL_BYTES:
            with contextlib.suppress(PermissionError), copying.open_file(file) as stream:
                data = stream.read()
        content = _opaque_id(status) if data is None else blob_id(data)
        return Version(status.st_mode, content, status.st_size, status.st_mtime_ns), data

    def matches(self, path: str, version: Version | None) -> bool:
        """Whether that version, from any release, is what is at the path."""
        status = self.status(path)
        if status is None or version is None:
            return status is None and version is None
        return status.st_mode == version.mode and self._has_content(path, status, version)

    def keep(self, path: str, *, leaving: bool = False, room: int | None = None) -> Version | None:
        """Store what is at a path. Raises OSError if that fails, or needs a copy of over `room` bytes.

        `leaving` says that the file is about to be deleted or replaced, so that a hard link will do.
        Call `detach` afterwards, in case it stayed.
        """
        status = self.status(path)
        if status is None:
            return None
        is_spare = path in self.disposable
        version, data = self.describe(path, status, read=not is_spare)
        if version.is_folder or self._renew(version.content):
            return version
        file = self._top + path
        if leaving and status.st_nlink == 1 and stat.S_ISREG(status.st_mode):
            link = self._new_name("spare" if is_spare else "links", version.content, version.size)
            with contextlib.suppress(OSError):  # another file system, or the same contents were linked before
                os.link(file, link, follow_symlinks=False)
                self._linked[status.st_ino] = link
                return version
        if data is None:
            self.keep_unread(path, version, room=room)
        else:
            self.put(data)
        return version

    def keep_unread(
        self, path: str, version: Version, *, link: bool = False, room: int | None = None
    ) -> None:
        """Store a file under its opaque id. `link` is for one that nothing ever writes to."""
        file = self._top + path
        if link:
            with contextlib.suppress(OSError):
                os.link(file, self._new_name("links", version.content, version.size), follow_symlinks=False)
                return
        shelf = "spare" if path in self.disposable else "copies"
        with self._making(self._new_name(shelf, version.content, version.size)) as made:
            if not copying.clone(file, made):
                if room is not None and copying.bytes_on_disk(os.lstat(file)) > room:
                    raise OSError(errno.EFBIG, "Over the checkpoints' size limit")
                copying.copy(file, made)

    def place(self, path: str, version: Version) -> None:
        """Put a file or link at a path, in one step. Its folder must exist. Raises OSError.

        Where the contents are there already, only the mode is set, and they need not be stored.
        """
        target, status = self.root / path, self.status(path)
        if status and status.st_nlink == 1 and self._has_content(path, status, version):
            if stat.S_ISREG(status.st_mode):
                target.chmod(version.mode)
            return
        with replacing(target) as temporary:
            if stat.S_ISLNK(version.mode):
                if not (stored := self.read([version.content])):
                    raise not_stored()
                os.symlink(os.fsdecode(stored[version.content]), temporary)
                return
            if status and self._has_content(path, status, version):
                copying.copy(target, temporary)
            else:
                self.export(version.content, temporary)
            if status and stat.S_ISREG(status.st_mode):
                with contextlib.suppress(PermissionError):
                    os.chown(temporary, status.st_uid, status.st_gid)
            temporary.chmod(version.mode)
            # Contents that were not read are known by their time. Sources get a new one, so that builds notice.
            if version.mtime_ns and (version.is_opaque or path in self.disposable):
                os.utime(temporary, ns=(version.mtime_ns, version.mtime_ns))
            elif version.is_opaque and (file := self._find(version.content)):
                os.utime(temporary, ns=(os.stat(file).st_mtime_ns,) * 2)

    def differs_in_bytes(self, path: str, version: Version) -> bool:
        """For a large file of the same size and time, as after `cp -p` among files from one archive."""
        kept = self._find(version.content) if version.size > SMALL_BYTES else None
        with contextlib.suppress(PermissionError):
            return kept is not None and not copying.have_same_bytes(kept, self._top + path)
        return False

    def _has_content(self, path: str, status: os.stat_result, version: Version) -> bool:
        if stat.S_IFMT(status.st_mode) != stat.S_IFMT(version.mode):
            return False
        if not version.mtime_ns and self._has_version_1_content(path, status, version):
            return True
        present = self.describe(path, status, read=not version.is_opaque)[0]
        if present.content == version.content:
            return True
        return same_content(present, version) and not self.differs_in_bytes(path, version)

    def _has_version_1_content(self, path: str, status: os.stat_result, version: Version) -> bool:
        """Version 1 hashed files of up to 20 MB, and named larger ones by path, size and time."""
        if version.is_opaque:
            name = hashlib.sha1(os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}")).hexdigest()
            return version.content == OPAQUE + name
        if not SMALL_BYTES < status.st_size <= limits.CHECKPOINT_FILE_BYTES:
            return False
        with copying.open_file(self.root / path) as file:
            return blob_id_of(file, status.st_size) == version.content


def _opaque_id(status: os.stat_result) -> str:
    return f"{OPAQUE}{status.st_ino:x}-{status.st_size:x}-{status.st_mtime_ns:x}-{status.st_ctime_ns:x}"
