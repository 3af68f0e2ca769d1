"""The real Agent SDK gets from `piplug-claude` what it got from Claude Code, whose side `record` has kept."""

import json
from fnmatch import fnmatchcase

import pytest
from kit.pi_model import Json

from headless.recording import RECORDING
from headless.sdk_scripts import SCRIPTS, play
from piplug.headless import wire

RECORDED = json.loads(RECORDING.read_text())
# Details of the service's billing, which pi does not keep.
BILLING = """
    *usage.output_tokens_details* *usage.server_tool_use.* *usage.service_tier *usage.cache_creation.* *usage.speed
    *usage.inference_geo *usage.iterations *usage.fallback_credit model*sage.*.thinkingTokens model*sage.*.provider
    model*sage.*.cacheCreationEphemeral* model*sage.*.canonicalModel model*sage.*.costBasis
"""
# Claude Code's own bookkeeping, and features that pi does not have.
UNREAD = """
    response.pending_* *.account.apiProvider *analytics_disabled *capabilities *fast_mode_* *.feedback_mode.*
    *.hook_on_failure_supported *.hooks_when_unanswered_kept *.host_worded_* *.ide_rc_auto_enable_gate
    *.other_hook_ask_outranks_host *.remote_control_* *sandbox_enabled *.session_state *.user_output_styles_dir
    *.work_in_flight additional_directories memory_paths.* messaging_socket_path original_cwd per_turn_effort_active
    product_feedback_disabled served_by_anthropic terminal_slash_commands ultrathink_* view_mode written_at
    api_error_params.* api_error_type is_api_error_message message.container message.context_management
    message.diagnostics message.stop_details tool_result_meta begun_message_ids.* first_content_frame_ms
    model_usage_since_last_result queued_turn_count result_index safety_stops subagent_stats time_to_request_ms
    tool_calls ttft_* request.blocked_path request.description api_message_id thinking_display
"""


def without(message: Json, patterns: list[str]) -> Json:
    return {path: fact for path, fact in message.items() if not any(fnmatchcase(path, one) for one in patterns)}


def comparable(messages: list[Json], unsent: str = "") -> list[Json]:
    # The scripted model leaves out the counts of cached tokens, which the service gives and pi fills in.
    cached = ["*usage.cache_*_input_tokens"]
    return [without(message, [*unsent.split(), *cached]) for message in messages]


@pytest.mark.parametrize("name", SCRIPTS)
def test_messages_have_the_types_and_fields_of_claude_codes(machine, name):
    played = play(name, machine)

    assert comparable(played["sdk"]) == comparable(RECORDED[f"{name} sdk"], BILLING)
    assert comparable(played["wire"]) == comparable(RECORDED[f"{name} wire"], BILLING + UNREAD)


def test_the_version_that_is_claimed_is_the_recorded_one():
    assert RECORDED["version"] == wire.VERSION
