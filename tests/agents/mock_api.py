"""A model, in the three wire formats that the agents speak.

Asked to make a file, it calls the agent's shell tool; given the tool's result, it says so. Anything
else gets a fixed greeting.
"""

import json
import os
import re

import mocks

COMMAND = "touch made-by-agent.txt"
ENV_FILE = "/workspace/project/.env"
USAGE = {"input_tokens": 1, "output_tokens": 1}


def decide(request, tool_names, result_marker):
    """Returns (text, None) or (None, the tool to call)."""
    history = json.dumps(request.get("messages") or request.get("input"))
    offered = [t.get("name") or t.get("function", {}).get("name") for t in request.get("tools", [])]
    tool = next((name for name in tool_names if name in offered), None)
    if tool and result_marker in history:
        return "The file is made.", None
    if tool and "Please make the file" in history:
        return None, tool
    return "Greetings from the mock.", None


def edit_env(request):
    """The next call for the last "Please write" or "Please edit", or None when it is done."""
    history = json.dumps(request["messages"])
    task = history.rpartition("Please ")[2]
    placeholder = re.search(r"DB_PASSWORD=(\[REDACTED.*?\])", history)
    line, path = f"DB_PASSWORD={placeholder and placeholder[1]}\n", {"file_path": ENV_FILE}
    calls = [("Read", path), ("Write", {**path, "content": f"{line}PORT=2\n"})]
    if task.startswith("edit"):
        calls[1] = "Edit", {**path, "old_string": f"{line}PORT=2", "new_string": f"{line}PORT=3"}
    return next(iter(calls[task.count('"tool_result"') :]), None)


def messages(request):
    text, tool = decide(request, ["Bash"], '"tool_result"')
    arguments = {"command": COMMAND, "description": "Make a file"}
    if request.get("tools") and re.search("Please (write|edit) the env", str(request["messages"])):
        text, (tool, arguments) = "The env file is changed.", edit_env(request) or (None, None)
    if tool:
        block = {
            "type": "tool_use",
            "id": "toolu_" + os.urandom(4).hex(),
            "name": tool,
            "input": {},
        }
        pieces = re.findall(".{1,7}", json.dumps(arguments))
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
    else:
        block, deltas = {"type": "text", "text": ""}, [{"type": "text_delta", "text": text}]
    message = {"id": "msg_" + os.urandom(4).hex(), "type": "message", "role": "assistant"}
    message.update(model=request["model"], content=[], usage=USAGE)
    stop = {"stop_reason": "tool_use" if tool else "end_turn"}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    for delta in deltas:
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": stop, "usage": USAGE}
    yield {"type": "message_stop"}


def responses(request):
    text, tool = decide(request, ["exec_command"], '"function_call_output"')
    if tool:
        item = {"type": "function_call", "call_id": "call_1", "name": tool}
        item["arguments"] = json.dumps({"cmd": COMMAND})
    else:
        item = {"type": "message", "role": "assistant", "id": "msg_1"}
        item["content"] = [{"type": "output_text", "text": text}]
    yield {"type": "response.created", "response": {"id": "resp_1"}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    done = {"id": "resp_1", "usage": {**USAGE, "total_tokens": 2}}
    yield {"type": "response.completed", "response": done}


def completions(request):
    text, tool = decide(request, ["bash"], '"role": "tool"')
    delta = {"role": "assistant", "content": text}
    if tool:
        arguments = json.dumps({"command": COMMAND, "description": "Make a file"})
        call = {"name": tool, "arguments": arguments}
        delta["tool_calls"] = [{"index": 0, "id": "call_1", "type": "function", "function": call}]
    reason = "tool_calls" if tool else "stop"
    yield {"id": "chat_1", "choices": [{"index": 0, "delta": delta}]}
    yield {"id": "chat_1", "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


FORMATS = {"messages": messages, "responses": responses, "completions": completions}


class Model(mocks.Handler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = FORMATS.get(self.path.split("?")[0].rsplit("/", 1)[1])
        if not answer:
            self.send_error(404)
            return
        request = json.loads(body)
        key = self.headers["x-api-key"] or self.headers["Authorization"]
        self.server.requests.append({"key": key, "model": request["model"], "body": body.decode()})
        self.close_connection = True
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Connection", "close")
        self.end_headers()
        for event in answer(request):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
