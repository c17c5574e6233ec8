import pytest
from click.testing import CliRunner

from countdownlatch.cli import main
from countdownlatch.sandbox import Process, Sandbox


@pytest.mark.parametrize("command", ["demo", "sandbox"])
def test_the_user_sees_the_last_lines_of_a_failed_programs_log(command, monkeypatch, tmp_path):
    script = r"for n in 1 2 3 4 5; do printf '%0500d\n' $n; done; printf 'the \033cause\n'; exit 3"
    server = Process(["/bin/sh", "-c", script], tmp_path / "server.log", ready=lambda: False)
    monkeypatch.setattr(Sandbox, "__enter__", lambda _: server.start())
    monkeypatch.setattr("signal.signal", lambda *_: None)  # `sandbox` would keep this process's SIGTERM.
    result = CliRunner().invoke(main, [command], catch_exceptions=False)
    first, *_, last = result.stderr.splitlines()
    assert first == "Error: server exited with status 3 before it could become ready. Its log ends:"
    assert last == "the cause"
    assert result.exit_code == 1
