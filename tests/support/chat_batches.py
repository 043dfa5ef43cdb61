"""A `ChatServer` that also has OpenAI's Files and Batch APIs. A job is run as it is created."""

import asyncio
import json
from collections import Counter

from support.chat_server import ChatServer, Response, failure, send


class BatchServer(ChatServer):
    def __init__(self, respond):
        super().__init__(respond)
        self.files = {}
        self.jobs = {}
        self.paid = []
        """The body of each line that got a reply."""
        self.steps = Counter()
        """How often each of upload, create, list, retrieve and download has been done."""
        self.disturb = lambda step: None
        """Called when a step has been done. A `Response` that it returns replaces the true one."""
        self.ending = lambda lines: {"status": "completed"}
        """The final fields of a job. Only its first `answered` lines are run."""
        self.held = False
        """While true, every job is in progress."""

    async def _handle(self, request):
        match request.method, request.path.removeprefix("/v1/").split("/"):
            case "POST", ["files"]:
                step, result = "upload", await self._upload(request)
            case "POST", ["batches"]:
                step, result = "create", self._create(json.loads(await request.read()))
            case "GET", ["batches"]:
                step, result = "list", self._list(request.query.get("after"))
            case "GET", ["batches", job] if job in self.jobs:
                step, result = "retrieve", self._as_seen(self.jobs[job], self.held)
            case "GET", ["files", file, "content"] if file in self.files:
                step, result = "download", self.files[file]
            case "GET", _:
                return await send(request, failure(404, "No such object."))
            case _:
                return await super()._handle(request)
        self.steps[step] += 1
        self.headers = request.headers
        response = self.disturb(step) or Response(result)
        await asyncio.sleep(response.delay)
        return await send(request, response)

    async def _upload(self, request):
        parts = {part.name: bytes(await part.read()) async for part in await request.multipart()}
        assert parts["purpose"] == b"batch"
        named = {"id": self._keep(parts["file"]), "object": "file", "filename": "input.jsonl"}
        size = len(parts["file"])
        return {**named, "bytes": size, "created_at": 1, "purpose": "batch", "status": "processed"}

    def _create(self, asked):
        lines = list(map(json.loads, self.files[asked["input_file_id"]].splitlines()))
        assert len({line["custom_id"] for line in lines}) == len(lines)
        assert {(line["method"], line["url"]) for line in lines} == {("POST", asked["endpoint"])}
        ending = self.ending(lines)
        answered = ending.pop("answered", len(lines))
        good, bad = [], []
        for line in reversed(lines[:answered]):  # the order is not kept
            reply = self._response_to(line["body"], line["url"])
            outcome = {"status_code": reply.status, "request_id": "r", "body": reply.body}
            entry = {"id": "l", "custom_id": line["custom_id"], "response": outcome, "error": None}
            (good if reply.status == 200 else bad).append(entry)
            self.paid += [line["body"]] if reply.status == 200 else []
        if ending["status"] == "expired":
            error = {"code": "batch_expired", "message": "The completion window expired."}
            late = lines[answered:]
            bad += [{"custom_id": e["custom_id"], "response": None, "error": error} for e in late]
        job = {"id": f"batch_{len(self.jobs)}", "object": "batch", "created_at": 2}
        job["request_counts"] = {"total": len(lines), "completed": len(good), "failed": len(bad)}
        for name, entries in (("output_file_id", good), ("error_file_id", bad)):
            data = "".join(json.dumps(entry) + "\n" for entry in entries).encode()
            job[name] = self._keep(data) if entries else None
        self.jobs[job["id"]] = job = job | asked | ending
        return self._as_seen(job, True)

    def _list(self, after):
        """Two to a page, newest first."""
        names = list(reversed(self.jobs))
        rest = names[names.index(after) + 1 :] if after else names
        page = [self._as_seen(self.jobs[name], self.held) for name in rest[:2]]
        return {"object": "list", "data": page, "has_more": len(rest) > 2}

    def _as_seen(self, job, running):
        unfinished = {"status": "in_progress", "output_file_id": None, "error_file_id": None}
        return job | unfinished if running else job

    def _keep(self, data):
        name = f"file-{len(self.files)}"
        self.files[name] = data
        return name
