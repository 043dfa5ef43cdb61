"""Has the real tools write the logs in `samples/`, against a loopback server.

    python tests/logs/regenerate.py [lm-eval] [inspect] [promptfoo]

promptfoo must be on the PATH. `samples/lm-eval-0.4.2` and `-0.4.6` are not written again: those
releases ran the task `sums` below, with `--model local-chat-completions`. The server's address is
taken out of 0.4.2's model arguments, as they are a file's name.

The questions are 12 sums. The model `old` gets one wrong, and `new` gets eight wrong.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "benchmarks")]

from _peers import peer  # noqa: E402

from llmdrift.logs.archive import json_members, member_names  # noqa: E402
from support.chat_server import ChatServer, completion, failure  # noqa: E402

SAMPLES = Path(__file__).parent / "samples"
NUMBERS = range(1, 13)
WRONG = {"old": {12}, "new": {1, 2, 3, 4, 5, 6, 7, 8}, "flaky": (), "tools": (), "empty": ()}

DATA = """dataset_path: json
dataset_kwargs: {data_files: {test: sums.jsonl}}
test_split: test
doc_to_text: "{{input}}"
"""
GENERATED = r"""task: sums
output_type: generate_until
doc_to_target: "{{target}}"
generation_kwargs: {until: ["\n\n"], max_gen_toks: 32, temperature: 0}
metric_list: [{metric: exact_match}]
filter_list:
  - name: first-number
    filter: [{function: regex, regex_pattern: "(\\d+)"}, {function: take_first}]
  - name: verbatim
    filter: [{function: take_first}]
"""
MULTIPLE_CHOICE = """task: sums_choice
output_type: multiple_choice
doc_to_choice: choices
doc_to_target: gold
metric_list: [{metric: acc}, {metric: acc_norm}]
"""
INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import includes, match
from inspect_ai.solver import generate, system_message, use_tools
from inspect_ai.tool import tool

@task
def sums():
    data = json_dataset("sums.jsonl", FieldSpec(metadata=["size"]))
    solver = [system_message("Be brief."), generate()]
    return Task(data, solver=solver, scorer=[match(numeric=True), includes()])

@tool
def add():
    async def execute(a: int):
        '''Adds ten.

        Args:
            a: A number.
        '''
        return str(a + 10)
    return execute

@task
def sums_with_tools():
    solver = [use_tools(add()), generate()]
    return Task(json_dataset("sums.jsonl"), solver=solver, scorer=includes())
"""
ADD = {
    "type": "function",
    "function": {
        "name": "add",
        "description": "Adds two numbers.",
        "parameters": {"type": "object", "properties": {"a": {"type": "integer"}}},
    },
}


def question(number):
    return {
        "id": f"q{number}",
        "input": f"What is {number} plus 10?",
        "target": str(number + 10),
        "size": "small" if number < 7 else "large",
        "choices": [str(number + 9), str(number + 10), str(number + 11)],
        "gold": 1,
    }


def respond(body):
    number, model = int(re.search(r"(\d+) plus", str(body["messages"]))[1]), body["model"]
    if body.get("tools") and body["messages"][-1]["role"] != "tool":
        called = {"name": "add", "arguments": json.dumps({"a": number})}
        calls = [{"id": f"call_{number}", "type": "function", "function": called}]
        return completion(None, "tool_calls", model=model, tool_calls=calls)
    if model == "flaky" and number == 2:
        return failure(400, "The server is confused.")
    if model == "flaky" and number == 3:
        return completion("The sum", "length", model=model)
    return f"The sum is {99 if number in WRONG[model] else number + 10}."


def run(folder, url, *command):
    keys = {"OPENAI_API_KEY": "unused", "OPENAI_BASE_URL": url, "MOCK_API_KEY": "unused"}
    offline = {"HF_HOME": str(folder / "hf"), "HF_HUB_OFFLINE": "1", "MOCK_BASE_URL": url}
    subprocess.run(command, cwd=folder, env=os.environ | keys | offline, check=True)


def lm_eval_logs(folder, url):
    (folder / "tasks").mkdir()
    (folder / "tasks/sums.yaml").write_text(DATA + GENERATED)
    (folder / "tasks/sums_choice.yaml").write_text(DATA + MULTIPLE_CHOICE)
    command = [peer("lm-eval", "api") / "lm_eval", "--include_path", "tasks", "--log_samples"]
    command += ["--output_path", "lm-eval"]
    for model in ("old", "new"):
        served = ["--model", "local-chat-completions", "--apply_chat_template", "--model_args"]
        address = f"model={model},base_url={url}/chat/completions"
        run(folder, url, *command, "--tasks", "sums", *served, address)
    stand_in = ["--model", "dummy", "--model_args", "model=dummy"]
    run(folder, url, *command, "--tasks", "sums_choice", *stand_in)
    for path in (folder / "lm-eval").glob("*/*"):
        kept = SAMPLES / path.relative_to(folder)
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(without_machine(path) if path.suffix == ".json" else path.read_text())


def without_machine(results):
    described = json.loads(results.read_text())
    described.pop("pretty_env_info", None)
    return json.dumps(described, indent=1).replace(str(results.parents[2]), ".") + "\n"


def inspect_logs(folder, url):
    (folder / "sums.py").write_text(INSPECT_TASK)
    command = [peer("inspect-ai", also=("openai",)) / "inspect", "eval"]
    command += ["--display", "none", "--temperature", "0", "--max-tokens", "32"]
    for name, more in {
        "old.eval": [],
        "new.eval": [],
        "old.json": ["--log-format", "json", "--limit", "2"],
        "flaky.eval": ["--epochs", "2", "--limit", "3", "--no-fail-on-error"],
        "tools.eval": ["--limit", "2"],
        "empty.eval": ["--limit", "2", "--no-log-samples"],
    }.items():
        model = f"openai-api/mock/{Path(name).stem}"
        task = "sums.py@sums_with_tools" if name == "tools.eval" else "sums.py@sums"
        run(folder, url, *command, task, "--model", model, "--log-dir", f"logs/{name}", *more)
        [log] = (folder / "logs" / name).glob(f"*{Path(name).suffix}")
        (SAMPLES / "inspect").mkdir(parents=True, exist_ok=True)
        shutil.copy(log, SAMPLES / "inspect" / name)
    without_paths(SAMPLES / "inspect" / "flaky.eval")


def without_paths(log):
    """Tracebacks name this machine's folders. Packing anew also gives older logs' compression."""
    names = member_names(log)
    texts = [json.dumps(each) for each in json_members(log, names)]
    with zipfile.ZipFile(log, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in zip(names, texts, strict=True):
            for folder in (str(ROOT), sys.base_prefix):
                text = text.replace(folder, ".")
            archive.writestr(name, text)


def promptfoo_logs(folder, url):
    def provider(model, **config):
        return {"id": f"openai:chat:{model}", "config": {"apiBaseUrl": url, **config}}

    def test(number):
        row = question(number)
        checks = [{"type": "contains", "value": row["target"], "metric": "sum"}]
        return {"vars": {"n": number}, "metadata": {"size": row["size"]}, "assert": checks}

    plain = "What is {{n}} plus 10?"
    chat = json.dumps(
        [{"role": "system", "content": "Be brief."}, {"role": "user", "content": plain}]
    )
    configs = {
        "two-models": ([provider("old", temperature=0), provider("new")], [plain], NUMBERS, 1),
        "two-prompts": ([provider("flaky")], [plain, chat], range(1, 4), 2),
        "tools": ([provider("old", tools=[ADD])], [plain], range(1, 3), 1),
    }
    for name in ("TELEMETRY", "UPDATE", "SHARING"):
        os.environ[f"PROMPTFOO_DISABLE_{name}"] = "1"
    os.environ["PROMPTFOO_CONFIG_DIR"] = str(folder / "promptfoo")
    os.environ["PROMPTFOO_FAILED_TEST_EXIT_CODE"] = "0"
    (SAMPLES / "promptfoo").mkdir(parents=True, exist_ok=True)
    for name, (providers, prompts, numbers, repeats) in configs.items():
        config = {"description": "sums", "providers": providers, "prompts": prompts}
        (folder / "config.json").write_text(json.dumps(config | {"tests": [*map(test, numbers)]}))
        outputs = [f"{name}.json", *([f"{name}.jsonl"] if name == "two-models" else [])]
        command = ["promptfoo", "eval", "-c", "config.json", "--no-cache", "--no-table"]
        run(folder, url, *command, "--repeat", str(repeats), "-o", *outputs)
        for output in outputs:
            text = (folder / output).read_text().replace(str(folder), ".")
            (SAMPLES / "promptfoo" / output).write_text(text)


TOOLS = {"lm-eval": lm_eval_logs, "inspect": inspect_logs, "promptfoo": promptfoo_logs}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ChatServer(respond) as server:
        lines = [json.dumps(question(number)) + "\n" for number in NUMBERS]
        Path(scratch, "sums.jsonl").write_text("".join(lines))
        for tool in sys.argv[1:] or TOOLS:
            shutil.rmtree(SAMPLES / tool, ignore_errors=True)
            TOOLS[tool](Path(scratch), server.url)
