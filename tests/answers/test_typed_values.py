"""Quantities, dates and pairs. The replies are written for the tests, and labelled by a model."""

import pytest

from llmdrift.answers import make_reader
from llmdrift.studies.from_table import study_from_rows
from support.reading import scored

RIGHT, WRONG, LIKELY, CLOSE = (1, False), (0, False), (1, True), (0, True)
BRIDGE = "How long is the bridge in metres?"
MILLIONS = "What were the costs, in USD millions?"
PLANET = "Which planet is largest?\nA. Mars\nB. Jupiter\nC. 50\nD. Venus"
SUMS = "We have r = 2 * 3 = 6. " * 10


def outcomes(rows, replies, reader=None):
    """Each reply's score, and whether the reader was unsure."""
    results = scored(rows, replies, reader)
    return [(result.value, result.attempt.exchanges[-1].reading.unsure) for result in results]


def outcome(prompt, reference, reply, reader=None):
    return outcomes([{"prompt": prompt, "reference": reference}], [reply], reader)[0]


def rows_of(references, prompt="When?"):
    return [{"id": n, "prompt": prompt, "reference": text} for n, text in enumerate(references)]


@pytest.mark.parametrize(
    ("prompt", "reference", "reply", "expected"),
    [
        ("How far?", "12 km", "It is 12,000 m.", RIGHT),
        ("How far?", "12 km", "12", RIGHT),
        ("How far?", "12 km", "It takes 3 hours to walk the 12 km.", RIGHT),
        ("How far?", "12 km", "12 kg", WRONG),
        ("How far?", "12 km", "12 m", WRONG),
        ("How far?", "12 km", "It is 12 furlongs.", LIKELY),
        ("How long?", "90 minutes", "1.5 hours", RIGHT),
        ("How long?", "90 minutes", "It takes 1 hour and 30 minutes.", RIGHT),
        ("How long?", "1h 45m", "105 minutes", RIGHT),
        ("How long?", "105 minutes", "1h45m", RIGHT),
        ("How long?", "150 minutes", "Two and a half hours.", RIGHT),
        ("How long?", "2 hours", "Two and a half hours.", WRONG),
        ("How many seats?", "16", "At least 16", LIKELY),
        ("How many seats?", "16", "The answer is 16 or more.", LIKELY),
        ("What is the minimum age?", "16", "At least 16", RIGHT),
        ("When is it due?", "2025-11-09", "After 9 November 2025", LIKELY),
        ("When?", "07:30", "7:30 in the evening", WRONG),
        ("几点？", "19:30", "下午7点半", RIGHT),
        ("인구는?", "35000", "3만 5천 명입니다.", RIGHT),
        ("人口は？", "120万", "百二十万人", RIGHT),
        ("What is the blood pressure?", "120/80", "It is 120/80.", RIGHT),
        ("What is the blood pressure?", "120/80", "It is 150/100.", LIKELY),
        ("Which version?", "3.10", "3.1", LIKELY),
        ("Which part?", "A12", "It is A-12.", RIGHT),
        ("Which part?", "A12", "It is B 12.", WRONG),
        ("Which part?", "A12", "A12-2", WRONG),
        ("Which model?", "GPT-4", "GPT-4o", WRONG),
        ("What is the dose?", "5 mg", "5 mg/kg", LIKELY),
        ("How many mg?", "5", "Give 5 mg per kg.", LIKELY),
        ("How long does she work each week?", "40 hours", "40 hours per week", RIGHT),
        ("What are her weekly hours?", "40 hours", "40 hours per week", RIGHT),
        ("Which phone?", "iPhone 15", "It is the iPhone 15 Pro.", LIKELY),
        ("Which console?", "PlayStation", "PlayStation 5", LIKELY),
        ("Which river?", "Hudson", "It is the Hudson River.", RIGHT),
        ("Which blood type?", "O-", "O", WRONG),
        ("Which blood type?", "AB", "AB-", WRONG),
        ("Which blood type?", "AB-", "It is AB- blood.", RIGHT),
        ("Which rating?", "BBB-", "It is rated BBB.", WRONG),
        ("How many seats?", "16", "16 is wrong.", CLOSE),
        ("Which is not prime?", "91", "91 is not prime.", RIGHT),
        ("How tall?", "5 ft 11 in", "71 inches", RIGHT),
        ("How tall?", "71 inches", "He is 5'11\".", RIGHT),
        ("How tall?", "5 ft 11 in", "6 ft 11 in", WRONG),
        ("When?", "15:00 UTC", "It is at 3 pm GMT.", RIGHT),
        ("When?", "3:00 pm PST", "3 pm", RIGHT),
        ("When?", "3:00 pm PST", "3:00 pm EST", CLOSE),
        ("When?", "3:00 pm PST", "4:00 pm PST", WRONG),
        ("When?", "2025-03-17 15:00 UTC", "17 March 2025 at 15:00 UTC+2", CLOSE),
        ("どこ？", "京都", "京都ではありません。", WRONG),
        ("What is the fee?", "40 USD", "HK$40", WRONG),
        (PLANET, "B", f"{SUMS}So the rate is k[A][B]. The law for both A and", LIKELY),
        (PLANET, "B", f"{SUMS}The answer is (B). To check, r = (2", RIGHT),
        (PLANET, "B", f"B\n{SUMS}To check, r = (2", RIGHT),
        (PLANET, "B", f"{SUMS}\n\nB", RIGHT),
        ("How long?", "nine years", "Nine.", RIGHT),
        ("How warm?", "20°C", "20 degrees Celsius", RIGHT),
        ("How warm?", "20°C", "20 degrees Fahrenheit", WRONG),
        ("What is the fee?", "$40", "40 US dollars", RIGHT),
        ("What is the fee?", "$40", "The fee is **40 euros**.", WRONG),
        ("What is the fee?", "40 USD", "$40 CAD", WRONG),
        ("What is the fee?", "€40", "It is $40$.", RIGHT),
        ("What is the fee?", "£40", "40 pounds", RIGHT),
        ("What is the fee?", "$0.75", "75 cents", RIGHT),
        ("What is the fee?", "$40", "40 zł", WRONG),
        ("How fast?", "60 km/h", "60 kilometers per hour", RIGHT),
        ("How fast?", "60 km/h", "60 mph", WRONG),
        ("How large?", "50 m²", "50 square meters", RIGHT),
        ("What dose?", "5 mg/kg", "5 mg", WRONG),
        ("How long?", "20 hours", "20 hours per week", LIKELY),
        ("What growth?", "12%", "Revenue grew 12% to $4.5 billion.", RIGHT),
        ("What share?", "2/3", "66.67%", RIGHT),
        ("What share?", "2/3", "0.6", WRONG),
        ("Rate it from 1 to 5.", 4, "4/5", RIGHT),
        ("Rate it from 1 to 5.", 1, "I would give it 1 out of 5 stars.", RIGHT),
        ("What is 20 over 5?", 4, "4/5", WRONG),
        ("Say 1 if it is spam, else 0.", 1, "1 (spam)", RIGHT),
        ("Extract the order number: order 5512 is late.", 5512, "Order 5512", RIGHT),
        ("Find the number in order 5512.", 5512, "Find the number in order 5512.", CLOSE),
        ("How many came?", 16, "16\n\nConfidence: 95%", RIGHT),
        ("How heavy is it?", "39 kg", "It weighs 39 kg, which is about 86 pounds.", RIGHT),
        (MILLIONS, 303, "Costs rose from $250 million to $303 million.", RIGHT),
        (MILLIONS, 303, "Costs were $250 million, down from $303 million.", CLOSE),
        (MILLIONS, 303, "Costs were $303 million. Sales were $900 million.", RIGHT),
        (MILLIONS, 303, "Costs were $303 million in 2019. Last year brought $9 million.", LIKELY),
        (MILLIONS, 303, "Costs were $303 million. The audit, however, found $9 million.", LIKELY),
        (MILLIONS, 303, "303%", LIKELY),
        ("What is the price?", "$49", "The price was $49. It went up to $59 last week.", LIKELY),
        ("What is the price?", "$49", "It's $49 a month, with a 14-day trial.", RIGHT),
        ("What was the change?", "-5%", "Sales fell by 5%.", RIGHT),
        ("What was the change?", "-5%", "Costs fell, and sales rose by 5%.", CLOSE),
        ("Is it toxic?", 1, "Yes, it is.", RIGHT),
        ("Is it toxic?", 1, "No.", WRONG),
        ("How many are toxic?", 1, "Yes.", WRONG),
        ("售价是多少元？", 20000, "2万美元", WRONG),
        ("When does it close?", "13:00", "It opens at 9:00 AM and closes at 1:00 p.m.", RIGHT),
        ("What was the score?", "3-1", "Leeds 3, Hull City 1", RIGHT),
        ("What was the score?", "3-1", "In the 2023-24 season it ended 3-1.", RIGHT),
        ("Which part is it?", "SKU-88A", "SKU-88B", WRONG),
        ("Where is it?", "Lima", "Although many guess Cusco, it is Lima.", RIGHT),
        ("Where is it?", "Lima", "It is none other than Lima!", RIGHT),
        (PLANET, "B", "B) Venus", LIKELY),
        (PLANET, "A", "A) Mars\n\nWhy not the others:\n- B) Jupiter: a gas giant", RIGHT),
        ("Is order 7 eligible?", "no", '{"eligible": false, "why": "Yes, it is late."}', RIGHT),
        ("Can I get a refund?", "no", "Unfortunately not.", RIGHT),
        ("Can I get a refund?", "no", "Refunds are ruled out for this item.", CLOSE),
        ("Can I get a refund?", "no", "Our shop opens at nine.", WRONG),
        ("Give it as JSON.", {"city": "Z\u00fcrich"}, '{"city": "Zu\u0308rich"}', RIGHT),
        ("Price?", 'contains-all:"1,200",euros', "It is 1,200 euros.", RIGHT),
        ("Price?", 'contains-any:"1,200",euros', "It is 1 or 200.", WRONG),
        ("Which page is it on?", 4, "See page 4.", RIGHT),
        ("In what year did it end?", 1945, "On 2 September 1945, after 6 years.", RIGHT),
        ("What is the total?", 2000, "The total is 900. The budget was 2000.", CLOSE),
        ("Sum of angles?", "A) 180 degrees", "180 degrees", RIGHT),
        ("Ist 7 prim?", "yes", "Ja, 7 ist prim.", RIGHT),
        ("Capital of Peru?", "Lima", "Sure!\n\nLima", RIGHT),
        ("Round 3.14159 to two decimal places.", 3.14, "3.14159", CLOSE),
        ("Write 0.25 as a percentage.", "25%", "0.25", CLOSE),
        ("Write March 17, 2025 as YYYY-MM-DD.", "2025-03-17", "March 17, 2025", CLOSE),
        ("Write March 17, 2025 as YYYY-MM-DD.", "2025-03-17", "It's 2025-03-17.", RIGHT),
        ("Due on March 17, 2025. When is it due?", "2025-03-17", "March 17, 2025", RIGHT),
        ("What percent of 200 is 10?", 5, "500", WRONG),
        ("How long did she run in week 2?", 30, "30 minutes", RIGHT),
        ("Capital of Peru?", "Lima", "It is Lima, actually.", RIGHT),
        (BRIDGE, 812, "812 feet", WRONG),
        (BRIDGE, 812, "0.812 km", RIGHT),
        (MILLIONS, 303, "They were $302.6 million.", RIGHT),
        (MILLIONS, 303, "They were $302,600,000.", RIGHT),
        (MILLIONS, 303, "They were $303 billion.", WRONG),
        (MILLIONS, 303, "They were €303 million.", WRONG),
        (MILLIONS, 1577, "They were $(1,577) million.", RIGHT),
        (MILLIONS, "$2.5 billion", "2,500", RIGHT),
        ("What were the costs?", 303, "They were $303 million.", CLOSE),
        ("What were the costs?", "$2.5B", "$2.54 billion", RIGHT),
        ("What were the costs?", "$2.5B", "$2.6 billion", WRONG),
        ("What were the costs?", "$2.5B", "$2.5", WRONG),
        ("How many?", 18, "18.4", WRONG),
        ("How many?", 18.0, "18.04", WRONG),
        ("How many?", 5, "-5", WRONG),
        ("What is e?", 2.72, "2.71828", RIGHT),
        ("What is e?", 2.72, "2.71", WRONG),
        ("What is e?", 2.72, "It is approximately 2.71.", CLOSE),
        ("What share?", 0.5, "0.54", CLOSE),
        ("What share? Round to one decimal place.", 0.5, "0.54", RIGHT),
        ("What share? Round to two decimal places.", 0.8, "0.83", WRONG),
        ("What share?", 0.25, "It is 0.25 or 25%.", RIGHT),
        ("What share?", 0.042, "It is 0.042%.", LIKELY),
        ("What share?", "4.2%", "It is 0.042%.", WRONG),
        ("What was the change?", -0.05, "Sales fell by 5%.", CLOSE),
        ("多少钱？", 70000, "一共7万元。", RIGHT),
        ("多少钱？", "7万", "答案是七万。", RIGHT),
        ("多少钱？", 35000, "价格是3万5千元。", RIGHT),
        ("いくつですか", 18, "答えは１８個です。", RIGHT),
        ("कितने हैं?", 150000, "उत्तर १.५ लाख है।", RIGHT),
        ("كم العدد؟", 18.5, "الجواب هو ١٨٫٥", RIGHT),
        ("Сколько стоит?", 2500000, "Это стоит 2,5 млн рублей.", RIGHT),
        ("Wie viel kostet es?", 70, "Es kostet 70.000 Euro.", WRONG),
        ("Wie schwer ist es?", 1.234, "Es wiegt 1,234 kg.", RIGHT),
        ("Wie viel ist es?", 3.142, "Das Ergebnis ist 3.142.", CLOSE),
        ("What is it?", 1234, "It is 1.234.", WRONG),
        ("When?", "2025-03-17", "Am 17. März 2025.", RIGHT),
        ("When?", "2025-03-17", "Es el 17 de marzo de 2025.", RIGHT),
        ("When?", "2025-03-17", "截止日期是2025年3月17日。", RIGHT),
        ("When?", "2025-03-17", "17 марта 2025 года", RIGHT),
        ("When?", "17-Mar-25", "Monday, March 17th, 2025, at 9 am", RIGHT),
        ("When?", "2025-03-17 00:00:00", "On 17 March 2025.", RIGHT),
        ("When?", "2025-03-17T20:00:00", "At 8 PM on March 17, 2025.", RIGHT),
        ("When?", "2025-03-17 20:00", "On March 17, 2025 at 8 AM.", WRONG),
        ("When?", "2025-03-17", "On March 17.", LIKELY),
        ("When?", "2025-03-17", "In March 2025.", WRONG),
        ("When?", "March 2025", "On March 17, 2025.", RIGHT),
        ("When?", "2025-03-17", "Not March 17, 2025, but March 18, 2025.", WRONG),
        ("When?", "2025-03-17", "March 17, 2025 or March 18, 2025", WRONG),
        ("Today is 2025-03-10. Next Monday?", "2025-03-17", "From 2025-03-10, 2025-03-17.", RIGHT),
        ("When?", "20:00", "Um 20 Uhr.", RIGHT),
        ("When?", "20:00", "At 8:00.", CLOSE),
        ("When?", "20:00", "At 8:00 AM.", WRONG),
        ("When?", "12:00 AM", "At midnight.", RIGHT),
        ("What was the score?", "3-1", "They won 3–1.", RIGHT),
        ("What was the score?", "3-1", "It ended 3 to 1.", RIGHT),
        ("What is the ratio?", "2:3", "It is 2:30.", WRONG),
        ("Which years?", "1914-1918", "1918-1914", WRONG),
    ],
)
def test_values_are_compared_by_their_type(prompt, reference, reply, expected):
    assert outcome(prompt, reference, reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("It is 812 metres long. It opened in 1974.", RIGHT),
        ("Opened in 1974, the bridge spans 812 m and has 4 towers.", RIGHT),
        ("The bridge is 812 metres long, so crossing it takes 10 minutes.", RIGHT),
        ("It is 812 metres long. Therefore, it takes 10 minutes to cross.", RIGHT),
        ("406 * 2 = 812.\nTo verify:\n812 / 2 = 406", RIGHT),
        ("The bridge is 812 metres long. Its towers are 90 metres high.", RIGHT),
        ("The old bridge is 812 metres long. The new one is 900 metres.", LIKELY),
        ("The bridge is 900 metres long. Its towers are 90 metres high.", WRONG),
        ("The bridge is 900 metres long. The old one was 812 metres.", CLOSE),
        ("It may be 812. It may be 900. It may be 950.", LIKELY),
        ("It may be 900. It may be 812. It may be 950.", CLOSE),
        ("812\n900\n950", LIKELY),
        ("950\n900\n812", CLOSE),
        ("It is 700, 812 or 900.", WRONG),
        ("Some say 812, but the answer is 900.", WRONG),
        ("Here is the answer: 2 spans of 406 m make 812 m.", CLOSE),
        ("The answer is 812. Or maybe 900.", LIKELY),
        ("It is no more than 812 metres.", LIKELY),
        ("It is not 812.", WRONG),
    ],
)
def test_a_reader_is_unsure_where_its_pick_decides_the_score(reply, expected):
    assert outcome(BRIDGE, 812, reply) == expected


@pytest.mark.parametrize("between", [" ", ", ", "; ", ". ", "\n", "\n- ", " or ", ". It is "])
@pytest.mark.parametrize(
    "values",
    [
        ["812", "900", "950"],
        ["2025-03-17", "2025-04-02", "2025-05-09"],
        ["3-1", "2-0", "1-1"],
        ["Lima", "Cusco", "Quito"],
    ],
    ids=lambda values: values[0],
)
def test_a_reply_that_lists_values_is_never_surely_right(values, between):
    reply = between.join(values)
    assert RIGHT not in [outcome("What is it?", reference, reply) for reference in values]


@pytest.mark.parametrize("between", [" ", ", ", "; ", " or "])
def test_a_list_that_is_announced_is_not_surely_right(between):
    assert outcome(BRIDGE, 1812, f"The answer is 1812{between}1900.") != RIGHT


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("She wrote as Jane Austen.", RIGHT),
        ("Jane Austin", LIKELY),
        ("Cassandra Austen", CLOSE),
        ("Some believe that Jane Austen did.", CLOSE),
        ("Emily Brontë", WRONG),
        ("Not Jane Austen.", WRONG),
    ],
)
def test_a_name_that_is_partly_there_is_unsure(reply, expected):
    assert outcome("Who wrote Emma?", "Jane Austen", reply) == expected


def test_a_reply_that_stops_mid_formula_has_no_option():
    working = "Let us work it out. The radius of the body is 50, and its mass is known. " * 3
    reader = make_reader("choice")
    assert reader.read(f"{working}So V = (4/3) * (", prompt=PLANET).answer is None
    assert reader.read(f"(a) {working}Hence a*b = (", prompt=PLANET).answer is None
    assert reader.read(f"{working}The answer is (B). So V = (", prompt=PLANET).answer == "B"
    assert reader.read(f"{working}That is all I can say.", prompt=PLANET).unsure


@pytest.mark.parametrize(
    ("references", "prompt", "expected"),
    [
        (["04/03/2025", "17/03/2025"], "When?", [RIGHT, WRONG]),
        (["04/03/2025", "03/17/2025"], "When?", [WRONG, RIGHT]),
        (["04.03.2025", "05.03.2025"], "When?", [RIGHT, WRONG]),
        (["04/03/2025", "05/03/2025"], "When? Write DD/MM/YYYY.", [RIGHT, WRONG]),
        (["04/03/2025", "05/03/2025"], "When?", [CLOSE, LIKELY]),
    ],
)
def test_the_column_settles_day_and_month(references, prompt, expected, capsys):
    rows = rows_of([references[0], *references], prompt)
    assert outcomes(rows, ["4 March 2025", "3 April 2025", ""])[:2] == expected
    assert ("--reader date:dmy" in capsys.readouterr().err) == (CLOSE in expected)


def test_the_user_may_say_which_comes_first():
    assert outcome("When?", "04/03/2025", "4 March 2025", "date:dmy") == RIGHT


@pytest.mark.parametrize(
    ("references", "reader"),
    [
        (["12 km", "$2.5B", "7万", "20°C", "2,500 million USD"], "number"),
        (["2025-03-17", "8:00 PM", "Monday, August 2, 1971."], "date"),
        (["3-1", "0-0", "2:3"], "pair"),
        (["12 Angry Men", "3M", "Route 66", "1.2.3"], "short-answer"),
    ],
)
def test_the_type_of_a_column(references, reader):
    assert study_from_rows(rows_of(references)).spec.reader.name == reader


def test_letters_are_options_even_where_the_prompts_do_not_list_them():
    rows = rows_of("ABCDEFG", "Which statement holds?")
    rows[3]["prompt"] = "Which statement holds?\nA. It rains.\nB. It snows."
    replies = [f"It is not A, I think. The answer is ({letter})." for letter in "ABCDEFA"]
    assert outcomes(rows, replies) == [RIGHT] * 6 + [WRONG]


def test_a_value_among_names_keeps_its_type():
    rows = rows_of(["$40", "Lima", "Oslo"])
    assert outcomes(rows, ["€40", "Lima", "Oslo"]) == [WRONG, RIGHT, RIGHT]
