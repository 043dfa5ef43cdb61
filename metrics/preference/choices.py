"""The question of which reply is better."""

from llmdrift.scoring.judges.tasks import Task

FIRST, SECOND, TIE = "A", "B", "TIE"


def choosing(criterion: str | None) -> Task:
    standard = (
        f"Judge by this criterion: {criterion}"
        if criterion
        else "The better one is more correct, does more of what the prompt asks, and is clearer."
    )
    instruction = (
        "Two assistants replied to the same prompt. Decide which reply is better. Neither the "
        f"order of the replies nor their length is a reason to prefer one. {standard}"
    )
    closing = (
        "Give your reasons briefly. End with one line that holds only A, B or TIE: A if the first "
        "reply is better, B if the second is, and TIE if neither is."
    )
    return Task(instruction, closing, (FIRST, SECOND, TIE))
