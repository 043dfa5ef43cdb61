"""The 400 recorded submissions: long-lived sandboxes against one container for each.

python benchmarks/sandbox_speed.py

Both sides use the same image, limits, cases and number of workers. Neither remembers a verdict.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TYPE_CHECKING

from llmdrift.execution import Judge
from llmdrift.execution.judge import Job
from llmdrift.execution.session import Session
from llmdrift.execution.verdicts import Verdict

if TYPE_CHECKING:
    from benchmarks.sandbox_agreement import submissions
else:
    from sandbox_agreement import submissions


def one_container_each(judge: Judge, jobs: list[Job]) -> list[Verdict]:
    def alone(job: Job) -> Verdict:
        with closing(Session(judge.backend, judge.limits)) as session:
            return session.run(*job)

    with ThreadPoolExecutor(judge.workers) as pool:
        return list(pool.map(alone, jobs))


def timed(name: str, work: Callable[[], list[Verdict]]) -> tuple[float, list[bool]]:
    started = time.perf_counter()
    verdicts = work()
    seconds = time.perf_counter() - started
    accepted = [each.accepted for each in verdicts]
    print(f"{name:<28}{seconds:7.1f} s   {sum(accepted)} of {len(accepted)} accepted", flush=True)
    return seconds, accepted


def main() -> None:
    jobs = [(each.problem, each.code) for each in submissions()]
    docker, bubblewrap = Judge("docker"), Judge("bubblewrap")
    print(f"{docker.workers} workers")
    pooled, verdicts = timed("docker", lambda: docker.run(jobs))
    fallback, same = timed("bubblewrap", lambda: bubblewrap.run(jobs))
    baseline, again = timed("one container per reply", lambda: one_container_each(docker, jobs))
    if not verdicts == same == again:
        raise SystemExit("The three ways disagree.")
    print(f"docker is {baseline / pooled:.1f} times faster, bubblewrap {baseline / fallback:.1f}.")


if __name__ == "__main__":
    main()
