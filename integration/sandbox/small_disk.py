"""A real file system that can fill up, with no need of root."""

from __future__ import annotations

import contextlib
from pathlib import Path

from .hub import BIN
from .processes import Workspace
from .waiting import until


class SmallDisk:
    """The data folder of the workspace's hub. Only a hub started from `programs` can use it."""

    def __init__(self, workspace: Workspace, mebibytes: int) -> None:
        mount, self.programs = workspace.folder / "disk", workspace.folder / "on-disk"
        mount.mkdir()
        script = f"mount -t tmpfs -o size={mebibytes}m tmpfs {mount} && mkdir {mount}/hub"
        script += " && exec sleep infinity"
        holder = workspace.spawn(
            "disk", "unshare", "--map-root-user", "--mount", "sh", "-c", script
        )
        self._root = Path(f"/proc/{holder.pid}/root{mount}")

        def is_mounted() -> bool:
            holder.check_running()
            return (self._root / "hub").exists()

        until("the disk", is_mounted)
        (workspace.folder / "hub").symlink_to(self._root / "hub")
        self.programs.mkdir()
        for name in ("berth-agent", "berthctl"):
            (self.programs / name).symlink_to(BIN / name)
        enter = f"nsenter --target {holder.pid} --user --mount --preserve-credentials"
        (self.programs / "berth-hub").write_text(f'#!/bin/sh\nexec {enter} {BIN}/berth-hub "$@"\n')
        (self.programs / "berth-hub").chmod(0o755)

    def fill(self) -> None:
        with (self._root / "ballast").open("ab", buffering=0) as ballast, contextlib.suppress(
            OSError
        ):
            while True:
                ballast.write(bytes(1 << 20))

    def make_room(self) -> None:
        (self._root / "ballast").unlink()
