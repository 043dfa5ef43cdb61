"""The manual's crontab line, in the bare environment that cron gives it."""

import re
import subprocess
import sys
from pathlib import Path

import llmdrift

PAGE = (Path(__file__).parents[2] / "docs" / "monitoring.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_crontab_line_takes_a_look_and_reaches_the_webhook(server, hook, tmp_path):
    folder = tmp_path / "monitor"
    folder.mkdir()
    (folder / ".venv").symlink_to(sys.prefix)
    rows = (f"What is {n} + 1?,{n + 1}\n" for n in range(30))
    (folder / "prompts.csv").write_text("prompt,reference\n" + "".join(rows))
    settings, found = re.subn(r"https://\S+\.\.\.", hook.url, block("dotenv"))
    assert found == 1
    (folder / "env").write_text(
        f"{settings}export OPENAI_BASE_URL={server.spec().partition('@')[2]}\n"
        f"export PYTHONPATH='{Path(llmdrift.__file__).parents[1]}'\n"
    )
    command = block("crontab").split(maxsplit=5)[5]
    assert "%" not in command

    def cron():
        bare = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}
        done = subprocess.run(["/bin/sh", "-c", command], env=bare, cwd=tmp_path, timeout=120)
        return done.returncode

    assert cron() == 0, (folder / "watch.log").read_text()
    server.respond = lambda _: "-1"
    assert cron() == 1
    assert "regressed" in hook.received[0]["text"]
    assert "ALARM" in (folder / "watch.log").read_text()
    assert (folder / "timeline.html").exists()
