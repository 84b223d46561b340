"""Whatever happens to the log, each action in it is either read or reported."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fishcount.corrections.log import LOG, Log, append_action, log_content
from fishcount.corrections.marks import Action, Mark

ACTIONS = [
    Action([Mark("d", "/a.mp4", name, [[10, 110, 20, 30, 40]], "k", 0)]) for name in ("Sébaste", '{"marks"', "b")
]
NAMES = [action.species for action in ACTIONS]


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    for action in ACTIONS:
        append_action(folder, action)
    return log_content(folder)


def read(content):
    log = Log().updated(content)
    return [action.species for action in log.actions], len(log.unreadable)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.strip().encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode() + b"\r\n\r\n",
        lambda text: text.replace("\n", "\0").encode(),
        lambda text: text.replace("\n", "").encode(),
        lambda text: text.replace('+00:00"}', "\0" * 8).encode(),
    ],
)
def test_another_encoding_or_a_lost_line_end_loses_nothing(content, saved):
    assert read(saved(content.decode())) == (NAMES, 0)


def test_actions_can_be_added_to_a_log_that_was_saved_as_utf_16(content, tmp_path):
    (tmp_path / LOG).write_bytes(content.decode().encode("utf-16"))
    append_action(tmp_path, ACTIONS[2])
    assert read(log_content(tmp_path)) == ([*NAMES, NAMES[2]], 0)


def test_a_write_cut_off_anywhere_costs_no_other_action(content):
    second, third = content.index(b"\n", 1), content.rindex(b"\n")
    for end in range(second + 4, third):
        early = Log().updated(content[:end])
        late = early.updated(content[:end] + content[third:])
        assert late == Log().updated(late.content)
        assert read(late.content) in ((NAMES, 0), ([NAMES[0], NAMES[2]], 1))
        assert early.updated(content) == Log().updated(content)


@given(st.floats(0, 1), st.integers(2, 400))
def test_a_zeroed_block_never_changes_an_action_or_drops_one_in_silence(content, place, length):
    start = int(place * len(content))
    log = Log().updated((content[:start] + bytes(length) + content[start + length :])[: len(content)])
    assert all(list(action.marks[0].boxes[0]) == [10, 110, 20, 30, 40] for action in log.actions)
    assert len(log.actions) == len(ACTIONS) or log.unreadable
