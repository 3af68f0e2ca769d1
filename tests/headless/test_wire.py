import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piplug.headless import wire

KEYS = st.sampled_from(["type", "message", "content", "request", "request_id", "response", "subtype", "event"])
WORDS = st.sampled_from(["user", "result", "control_request", "control_response", "stream_event", "other"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)
)


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec=None, categories=["L", "Z", "Cc", "Cf", "P"])), st.sampled_from(["", "\ud800"]))
def test_any_prompt_is_one_line_and_comes_back_the_same(text, broken):
    line = wire.encode(wire.user_message(text + broken))

    assert line.count(b"\n") == 1
    assert wire.decode(line) == wire.user_message(text + broken)


@settings(derandomize=True, deadline=None)
@given(st.binary(max_size=20) | VALUES.map(lambda value: json.dumps(value).encode()))
def test_any_line_is_a_message_or_skipped_or_named_as_malformed(line):
    try:
        message = wire.decode(line)
    except wire.MalformedLine as error:
        assert str(error).startswith("is ")
    else:
        assert message is None or message == json.loads(line)


@pytest.mark.parametrize("line", [b"\xef\xbb\xbf%s\n", b"%s\r\n", b"  %s  "])
def test_a_line_as_editors_save_it_reads_like_a_clean_one(line):
    message = wire.user_message("hello")

    assert wire.decode(line % json.dumps(message).encode()) == message


def test_a_type_from_a_later_release_is_skipped():
    assert wire.decode(b'{"type": "keep_alive"}') is None
