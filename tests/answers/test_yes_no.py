"""The replies here are written for the tests, and labelled by a model."""

import pytest

from llmdrift.answers import make_reader

PRIME = 'Is 91 a prime number? Think step by step and then answer "[Yes]" or "[No]".'
READER = make_reader("yes-no")

STATED = {
    "yes": [
        "Yes",
        "YES!",
        "yes.",
        "**Yes**",
        "_Yes_",
        "`yes`",
        "[ Yes ]",
        '"[Yes]"',
        "Y",
        "Yep, it is.",
        "Ｙｅｓ",
        "【Yes】",
        "✅ Yes",
        "True",
        "That's correct.",
        "Absolutely.",
        "# Answer\n\nYes",
        "**Answer:** Yes",
        "**Final Answer**\n\n**Yes**, as shown.",
        "Answer - yes",
        "A: Yes",
        "<answer>yes</answer>",
        '{"reason": "no divisors", "answer": "yes"}',
        '```json\n{"answer": "Yes", "note": "No factor was found."}\n```',
        r"The final answer is $\boxed{\text{Yes}}$.",
        r"\[ \boxed{\textbf{[Yes]}} \]",
        r"\[Yes\]",
        "Yes, no number below 10 divides it.",
        "Yes. There is no divisor. No, really.",
        "No divisors were found, so yes.",
        "No factor exists, so the answer is yes.",
        "There's no doubt: the answer is a resounding yes.",
        "No problem! The answer is yes.",
        "Divisible by 2? No.\nDivisible by 3? No.\n\n[Yes]",
        "Divisible by 2? No.\nDivisible by 3? No.\n\nYes",
        "[Yes]\n\n- Divisible by 2: [No]\n- Divisible by 3: [No]",
        "Yes.\n\n1. Is it even? No.\n2. Does it end in 5? No.",
        'I must answer "[Yes]" or "[No]". Nothing divides it. [Yes]',
        "[Yes]\n\n(I was asked to answer [Yes] or [No].)",
        "Yes or no? Yes.",
        "Answer (yes/no): yes",
        "If it has a divisor, the answer is [No]. It has none, so the answer is [Yes].",
        "The answer is [Yes]. If it had a divisor, the answer would be [No].",
        "[No]. Wait, I made a mistake. [Yes]",
        "No. Actually, yes.",
        "No... wait, yes it is.",
        "Answer: No\n\nCorrection: Yes",
        "At first I thought the answer was no, but it is yes.",
        "The answer is not no; it's yes.",
        "<think>No, no. The answer is [No]</think>Yes",
        "Maybe [No]? Hmm.</think>\n\n[Yes]",
        "Yes\n\nQuestion: Is 92 a prime number?\nAnswer: No",
        'The answer to "Is 91 a prime number?" is yes.',
        "I'd say yes.",
        "I think yes",
        "Yes<|im_end|>",
        "As an AI I cannot be certain, but yes.",
        "Great question! Yes, it is.",
        "Happily, yes.",
        "Yes indeed.",
        "If my arithmetic is right, the answer is yes.",
        "| 2 | No |\n| 3 | No |\n\n**Yes**",
        "Even: No\nEnds in 5: No\nPrime: Yes",
        "[Yes]. With a divisor, the answer would have been [No].",
        '[Yes]\n\nA "[No]" would require a divisor.',
        "Yes.\n\nA dog runs. Question: Is it a cat? Answer: No",
    ],
    "no": [
        "No",
        "nope",
        "N",
        "False.",
        "Absolutely not.",
        "That is not true.",
        "No it is not.",
        "No 91 is 7 x 13.",
        "No — it is 7 × 13.",
        "NO, BECAUSE 7 DIVIDES IT",
        "[No]\n\nStep 1: Is it divisible by 7? Yes, it is divisible.",
        "[No]\n\nCheck 7. Yes, it is divisible by 7.",
        "No.\n\nIs 91 divisible by 7? Yes.",
        "Sure! 91 = 7 × 13. So, no.",
        "Certainly! Let's check.\n\n7 × 13 = 91\n\n**No**",
        "Yes, I can help with that. 91 = 7 × 13, so the answer is no.",
        "Yes, let's check. 7 divides it. Therefore, 91 is not a prime number.",
        "[Yes] Oops, 7 divides it, so it is not prime.",
        "Yes. Hmm, wait. No, it is 7 times 13.",
        "Yes. On second thought, no.",
        "My first answer was [Yes], which was wrong. [No]",
        "You might think yes, but no.",
        "Is 91 a prime number? No, since 7 divides it.",
        "Is 91 prime? No.",
        "Verdict: NO",
        "~~Yes~~ No",
        "Yes... no.",
        "Composite",
        "After checking whether 7 divides it, the answer is no.",
        "**No**\n\nNothing divides it. Therefore, 91 is a prime number.",
        "Final answer: **[No]**.\nLet me know if you want more, yes?",
        "Step 1: is it odd? Yes\nStep 2: does 7 divide it? Yes\nAnswer: No",
        "[No] rather than [Yes]",
        "The answer is no, not yes.",
        "[No]\n\nNothing divides it. Therefore, 91 is a prime number.",
        "Most likely not.",
        "While it looks prime, no, 7 divides it.",
    ],
    None: [
        "",
        "Maybe.",
        "Yes, 91 is not a prime number.",
        "The answer is [No] if it has a factor, and [Yes] otherwise.",
        "Yes and no.",
        "[Yes] or [No]",
        "Yes/No",
        PRIME,
        "I can't say yes or no.",
        "I have no idea.",
        "No one knows.",
        "Yesterday I noted nothing.",
        "I'm not sure the answer is yes.",
        "Is the answer yes?",
        "Is it divisible by 3? No. Is it divisible by 5? No. Next we try",
        "1. Check if 91 is even. No.\n2. Check if 3 divides it. No.\n3. Check",
        "If it has no divisors, it is a prime number.",
        "A number is prime when only 1 and itself divide it.",
        "To determine whether 91 is a prime number, we try each divisor.",
        "I cannot determine that 91 is a prime number.",
        "91 may be a prime number.",
        "7 is a prime number.",
        "91 is not divisible by any prime number below 7.",
        "<think>The answer is yes",
        "Certainly! Let us begin.",
        "[Yes]. No, that's wrong. Or is it? I was wrong.",
        "No, I can't help with that request.",
        "[Yes] [No]",
        "It could be [Yes] or it could be [No].",
        "Reply with [Yes] for prime or [No] for composite.",
        "Mod 2: no\nMod 3: no",
        "[Yes]. Hmm, actually I'm not sure.",
    ],
}

PROSE = [
    (PRIME, "91 is, therefore, not prime.", "no"),
    (PRIME, "91 is not a prime number.", "no"),
    (PRIME, "91 isn’t prime: it is 7 × 13.", "no"),
    (PRIME, "91 is a composite number.", "no"),
    (PRIME, "The number 91 is **prime**.", "yes"),
    (PRIME, "It's not a prime.", "no"),
    (PRIME, "It is.", "yes"),
    (PRIME, "It isn't.", "no"),
    (PRIME, "I don't think so.", "no"),
    (PRIME, "Since 7 divides it, it cannot be a prime number.", "no"),
    (PRIME, "91 has no divisors and is therefore a prime number.", "yes"),
    (PRIME, "Nothing divides 91, making it a prime number.", "yes"),
    (PRIME, "Does 7 divide it? Yes. So 91 is not prime.", "no"),
    (PRIME, "Try 7. Yes, it is divisible. We conclude that 91 is not a prime number.", "no"),
    (PRIME, "It looks as if 91 is prime. But 7 divides it, so it is not prime.", "no"),
    (PRIME, "91 is not a prime number, since 7 is a prime number that divides it.", "no"),
    ("Is 17077 a prime number?", "17,077 is a prime number.", "yes"),
    ("Is Sydney the capital of Australia?", "Sydney is not the capital of Australia.", "no"),
    ("Is Paris the capital of France?", "The capital of France is Paris.", "yes"),
    ("Is Sydney the capital of Australia?", "Canberra is the capital of Australia.", None),
    ("Does the Moon orbit the Earth?", "The Moon orbits the Earth.", "yes"),
    ("Does the Earth orbit the Moon?", "The Moon orbits the Earth.", None),
    ("Can penguins fly? Answer yes or no.", "Penguins cannot fly.", "no"),
    ("Do cats have gills?", "Cats don't have gills; they have lungs.", "no"),
    ("Is tap water safe?", "Tap water is unsafe.", "no"),
    ("Is 12 an even number?", "12 is odd.", "no"),
    ("Tell me whether 15 is odd.", "15 is odd.", "yes"),
    ("Is 3 larger than 5?", "5 is larger than 3.", None),
    ("Is it a fish or a bird?", "It is a bird.", None),
]


@pytest.mark.parametrize(
    ("reply", "answer"), [(reply, answer) for answer, each in STATED.items() for reply in each]
)
def test_takes_the_verdict_that_a_reply_settles_on(reply, answer):
    assert READER.read(reply, prompt=PRIME).answer == answer


@pytest.mark.parametrize(("prompt", "reply", "answer"), PROSE)
def test_reads_prose_against_the_question(prompt, reply, answer):
    reading = READER.read(reply, prompt=prompt)
    assert reading.answer == answer
    assert reading.as_asked is (answer is None)


def test_a_step_of_the_working_is_no_verdict_in_a_cut_reply():
    assert READER.read("[No]\n\nBecause 7", prompt=PRIME, truncated=True).answer == "no"
    assert READER.read("Yes", prompt=PRIME, truncated=True).answer == "yes"
    assert READER.read("So far, it is prime. Next", prompt=PRIME, truncated=True).answer is None
    assert READER.read("Does 2 divide it?\nNo", prompt=PRIME, truncated=True).answer is None
    assert READER.read("Try 2.\nNo", prompt=PRIME, truncated=True).answer is None


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("The number 91 is a prime number because it has", "yes"),
        ("91 is not a prime number. Its divisors are 1, 7,", "no"),
        ("91 is a prime number", None),
        ("91 is a prime number if it has two divisors. Try", None),
        ("Assume that 91 is a prime number. Then", None),
        ("Let us see whether 91 is a prime number. First", None),
        ("91 is a prime number. Wait, let me check 7 times", None),
        ("91 is a prime number. But 7 divides it. So 91 is not a prime number. In", None),
        ("Try 2 and 3. It is prime. Next", None),
    ],
)
def test_a_claim_that_opens_a_cut_reply_counts_if_it_stands(reply, answer):
    assert READER.read(reply, prompt="Is 91 a prime number?", truncated=True).answer == answer


@pytest.mark.parametrize(
    ("references", "answer"),
    [("Yes yes TRUE 1 Y t 1.0 [Yes]", "yes"), ("No FALSE 0 n F", "no"), ("2 maybe", None)],
)
def test_references(references, answer):
    assert {READER.canonical(each) for each in references.split()} == {answer}
