"""`corrections.jsonl`: a line for each action. It only ever grows, and nothing in it is passed over in silence."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock

from fishcount.corrections.marks import Action, Unplaced
from fishcount.storage import key_of

LOG = "corrections.jsonl"
_BEFORE_ACTION = re.compile(rb'\n|(?=\{\s*"marks")')
_ACTION = re.compile(rb'(?P<body>\{.*"id": ?"[0-9a-f]{32}")(?:, ?"time": ?"(?P<time>[\w:+-]+)"\}|.{0,36})')


@dataclass(frozen=True)
class Log:
    content: bytes = b""
    actions: tuple[Action, ...] = ()
    unreadable: tuple[Unplaced, ...] = ()

    def updated(self, content: bytes) -> Log:
        """The log with this content. If lines were only added, just those are read."""
        earlier = self if content.startswith(self.content + b"\n") or content == self.content else Log()
        actions, unreadable = list(earlier.actions), list(earlier.unreadable)
        # The log is written in ASCII, so a lone zero byte is UTF-16's padding or a lost line end.
        added = content[len(earlier.content) :]
        added = re.sub(rb"(?<!\0)\0(?!\0)", b"", added) if b"\0" in added else added
        for line in _BEFORE_ACTION.split(added):
            action, unread = _read_line(line)
            if action:
                actions.append(action)
            if re.search(rb"\w|\0{8}", unread):
                shown = unread.replace(b"\0", b"")[:60].decode(errors="replace")
                reason = f"a line of {LOG} is damaged, or its saving was cut off (it begins {shown!r})"
                unreadable.append(Unplaced(key_of(unread.hex(), len(actions)), reason, None))
        return Log(content, tuple(actions), tuple(unreadable))


def log_content(survey: Path) -> bytes:
    return (survey / LOG).read_bytes() if (survey / LOG).exists() else b""


def append_action(survey: Path, action: Action) -> None:
    """Returns once the action is on disk."""
    line = json.dumps(vars(action), default=vars, separators=(",", ":"))
    with FileLock(survey / ".writing"), (survey / LOG).open("ab") as log:
        # Starting a new line keeps a write that was cut off from spoiling this one.
        log.write(f"\n{line}".encode())
        log.flush()
        os.fsync(log.fileno())


def _read_line(line: bytes) -> tuple[Action | None, bytes]:
    """The line's action, and what is left unread. One that has lost its end, which is only its time, is still good."""
    if found := _ACTION.match(line):
        with suppress(ValueError, msgspec.ValidationError):
            saved = json.loads(found["body"] + b"}") | {"time": (found["time"] or b"").decode()}
            return msgspec.convert(saved, Action), line[found.end() :]
    return None, line
