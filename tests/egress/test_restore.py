"""A placeholder in a model's reply is a secret again by the time that the agent reads it."""

import gzip
import http.client
import json
import re
import threading

import mocks
from rig import KEY, KEYS, PATIENCE, STAND_IN, UPGRADE, Case, main, read_reply, until

BEARER = {"Authorization": f"Bearer {STAND_IN}"}
PASSWORD, INSIDE = "tr0ub4dor-horse9", 'let-in"made\\up-key'
PEM = "-----{} RSA PRIVATE KEY-----".format
PRIVATE = "\n".join(
    [PEM("BEGIN"), *["aB3dE5gH7jK9mN1pQ3sT/u5Wx7Yz9Ab1Cd3Ef+q8Zr2L"] * 2, PEM("END")]
)
# The same key with real line ends, and with escaped ones as in a JSON file.
FILE = f"DB_PASSWORD={PASSWORD}\n{PRIVATE}\n{json.dumps({'pem': PRIVATE})}\nK={INSIDE} é [1] ["


def sse(events):
    name = "event: {type}\n".format_map
    lines = (f"{name(e) if 'type' in e else ''}data: {json.dumps(e)}\n\n" for e in events)
    return "".join(lines).encode()


def events_of(body):
    return [json.loads(data) for data in re.findall(rb"^data: (\{.*)", body, re.M)]


def cut(text, size):
    return [text[at:][:size] for at in range(0, len(text), size)]


def dig(value, *path):
    try:
        for step in path:
            value = value[step]
    except LookupError:
        return ""
    return value


def block(**delta):
    return {"type": "content_block_delta", "index": 0, "delta": delta}


def choice(delta, **more):
    return {"id": "c", "choices": [{"index": 0, "delta": delta, **more}]}


def call(text, index=0):
    return choice({"tool_calls": [{"index": index, "function": {"arguments": text}}]})


def item(kind, **more):
    return {"type": f"response.{kind}", "output_index": 0, "item_id": "i", **more}


def part(text, **more):
    return {"candidates": [{"content": {"parts": [{"text": text, **more}]}}]}


STOP, FINISH = {"type": "content_block_stop", "index": 0}, choice({}, finish_reason="stop")
GEMINI_TEXT = "candidates", 0, "content", "parts", 0, "text"
ARGUMENTS = "choices", 0, "delta", "tool_calls", 0, "function", "arguments"
# How a delta is made, where its text is, the last event, and whether the text is JSON.
STREAMS = [
    (lambda t: block(type="text_delta", text=t), ("delta", "text"), STOP, False),
    (lambda t: block(partial_json=t), ("delta", "partial_json"), STOP, True),
    (lambda t: choice({"content": t}), ("choices", 0, "delta", "content"), FINISH, False),
    (call, ARGUMENTS, FINISH, True),
    (lambda t: {"choices": [{"index": 0, "text": t}]}, ("choices", 0, "text"), FINISH, False),
    (lambda t: item("output_text.delta", delta=t), ("delta",), item("output_text.done"), False),
    (lambda t: item("custom_tool_call_input.delta", delta=t), ("delta",), item("x.done"), False),
    (lambda t: item("function_call_arguments.delta", delta=t), ("delta",), item("x.done"), True),
    (part, GEMINI_TEXT, {"candidates": [{"finishReason": "STOP"}]}, False),
]


class Model(Case):
    def begin(self, action="redact", **more):
        inside = [{"variable": "INSIDE_KEY", "value": INSIDE}]
        dlp = {"action": action, **more.pop("dlp", {})}
        self.start(keys=KEYS, keys_inside=inside, model_hosts=["api.example.com"], dlp=dlp, **more)

    def tell(self, text):
        """Returns what the model reads."""
        self.api("/", BEARER, json.dumps({"content": text}).encode())
        return json.loads(self.https.requests[-1].body)["content"]

    def hear(self, body, size=None, headers=()):
        """Returns what the agent reads."""
        self.https.pages["/r"] = lambda h: (
            h.stream(cut(body, size)) if size else h.reply(body, headers=headers)
        )
        return self.api("/r", BEARER, b"{}").body

    def event(self, name):
        return until(lambda: [e for e in self.proxy.events if e["event"] == name], name)[-1]


class Restoring(Model):
    def setUp(self):
        super().setUp()
        self.begin()
        self.seen = self.tell(FILE)
        self.assertEqual(self.seen.count("[REDACTED:"), 4)
        self.placeholder = re.search(r"\[REDACTED:.*?\]", self.seen)[0]

    def test_deltas_of_every_format_cut_anywhere(self):
        for make, path, end, is_json in STREAMS:
            text = json.dumps({"content": self.seen}) if is_json else self.seen
            for delta_size, piece_size in (1, 4096), (7, 1), (29, 13), (4096, 3):
                body = sse([*map(make, cut(text, delta_size)), end])
                events = events_of(self.hear(body, piece_size))
                got = "".join(dig(event, *path) for event in events)
                self.assertEqual(json.loads(got)["content"] if is_json else got, FILE, path)
                self.assertEqual(events[-1], end)

    def test_json_lines_and_arrays(self):
        pieces = cut(self.seen, 9)
        array = json.loads(self.hear(json.dumps([*map(part, pieces)], indent=1).encode(), 5))
        self.assertEqual("".join(dig(one, *GEMINI_TEXT) for one in array), FILE)
        lines = [{"message": {"content": text}, "done": not text} for text in [*pieces, ""]]
        heard = self.hear("".join(json.dumps(line) + "\n" for line in lines).encode(), 5)
        self.assertEqual(
            "".join(json.loads(x)["message"]["content"] for x in heard.splitlines()), FILE
        )

    def test_whole_replies_plain_and_compressed(self):
        def reply(text, secret):
            arguments = {"content": text, "thinking": [text], secret: 1.50}
            return {
                "content": [{"type": "tool_use", "input": arguments}, {"text": text}],
                "candidates": [{"content": {"parts": [{"functionCall": {"args": arguments}}]}}],
                "output": [{"arguments": json.dumps(arguments, ensure_ascii=False)}],
            }

        body = json.dumps(reply(self.seen, self.placeholder)).encode()
        zipped = self.hear(gzip.compress(body), headers={"Content-Encoding": "gzip"})
        for heard in self.hear(body), self.hear(body, 1), zipped:
            self.assertEqual(json.loads(heard), reply(FILE, PASSWORD))

    def test_what_was_restored_returns_as_the_same_placeholders(self):
        self.assertEqual(self.tell(FILE), self.seen)
        self.api("/", BEARER, json.dumps({"arguments": json.dumps([FILE])}).encode())
        sent = json.loads(self.https.requests[-1].body)
        self.assertEqual(json.loads(sent["arguments"]), [self.seen])

    def test_a_key_that_was_read_with_line_numbers_is_written_without(self):
        seen = self.tell("".join(f"{n}\t{line}\n" for n, line in enumerate(PRIVATE.split("\n"))))
        self.assertNotIn("aB3d", seen)
        written = json.dumps({"text": re.sub(r"(?m)^\d\t", "", seen)})
        self.assertEqual(json.loads(self.hear(written.encode()))["text"], PRIVATE + "\n")

    def test_parallel_calls_keep_their_own_halves(self):
        first, second = self.placeholder[:15], self.placeholder[15:]
        body = sse([call(first, 0), call(first, 1), call(second, 0), call("!", 1), FINISH])
        texts = [dig(event, *ARGUMENTS) for event in events_of(self.hear(body))]
        self.assertEqual(texts, ["", "", PASSWORD, first + "!", ""])

    def test_websocket_messages(self):
        connection = self.post("/", {**UPGRADE, **BEARER})
        self.assertEqual(read_reply(connection).status, 101)
        file, text = connection.makefile("rb"), ""
        deltas = [item("output_text.delta", delta=piece) for piece in cut(self.seen, 11)]
        for event in *deltas, item("output_text.done", text=self.seen):
            connection.sendall(mocks.write_frame(1, json.dumps(event).encode(), True, True))
        while "delta" in (event := json.loads(mocks.read_message(file)[1])):
            text += event["delta"]
        self.assertEqual((text, event["text"]), (FILE, FILE))
        self.assertNotIn(PASSWORD, str(self.https.messages))

    def test_thinking_and_strangers_pass_byte_for_byte(self):
        outside = self.tell(KEY)
        self.assertEqual(outside, "[REDACTED:API_KEY]")
        other = self.placeholder[:-2] + ("0]" if self.placeholder[-2] != "0" else "1]")
        events = [
            block(type="thinking_delta", thinking=self.seen),
            {"content": [{"type": "thinking", "thinking": self.seen, "signature": "Eq=="}]},
            choice({"reasoning_details": [{"text": self.seen}]}),
            item("reasoning_summary_text.delta", delta=self.seen),
            part(self.seen, thought=True),
            block(text=f"{outside} {other} [REDACTED:password]"),
        ]
        body = b": ping\r\n\r\n" + sse(events) + b"data: [DONE]\n\n"
        self.assertEqual(self.hear(body, 7), body)

    def test_only_a_possible_placeholder_is_held_back(self):
        proceed = threading.Event()

        def pieces():
            yield sse([block(text="a[0] [RED]"), block(text="is " + self.placeholder[:12])])
            proceed.wait(PATIENCE)
            yield sse([block(text=self.placeholder[12:])])

        self.https.pages["/r"] = lambda h: h.stream(pieces())
        reply = http.client.HTTPResponse(self.post("/r", BEARER, b"{}"))
        reply.begin()
        early = events_of(b"".join(reply.readline() for _ in range(6)))
        self.assertEqual(early, [block(text="a[0] [RED]"), block(text="is ")])
        proceed.set()
        self.assertEqual(events_of(reply.read()), [block(text=PASSWORD)])

    def test_the_map_carries_over_to_the_next_proxy_only(self):
        self.tell(KEY)
        self.ok("hosts")
        stored, body = (
            self.event("redactions")["redactions"],
            json.dumps({"text": self.seen}).encode(),
        )
        self.assertNotRegex(str(stored), f"{KEY.encode().hex()}|{INSIDE.encode().hex()}")
        self.begin()
        self.assertNotEqual(self.tell(FILE), self.seen)
        self.assertEqual(self.hear(body), body)
        self.begin(redactions=stored)
        self.assertEqual(self.tell(f"just {PASSWORD}"), f"just {self.placeholder}")
        self.tell(INSIDE)
        self.assertEqual(json.loads(self.hear(body))["text"], FILE)

    def test_a_stored_value_that_has_become_an_outside_key_is_not_restored(self):
        self.ok("hosts")
        keys = [{**KEYS[0], "host": "other.example.com", "value": PASSWORD}]
        settings = {"model_hosts": ["api.example.com"], "dlp": {"action": "redact"}}
        self.start(keys=keys, redactions=self.event("redactions")["redactions"], **settings)
        heard = self.hear(json.dumps({"text": self.seen}).encode())
        self.assertIn(PRIVATE, json.loads(heard)["text"])
        self.assertNotIn(PASSWORD.encode(), heard)


class Findings(Model):
    def test_a_secret_is_reported_once_with_what_became_of_it(self):
        for action, outcome in ("redact", "redacted"), ("block", "blocked"), ("ask", "held"):
            self.begin(action, ask_seconds=0)
            for text in PRIVATE, PRIVATE, PRIVATE + KEY:
                self.api("/", BEARER, text.encode())
            self.ok("hosts")
            events = [e for e in self.proxy.events if e["event"] == "finding"]
            self.assertEqual(
                [(e["kinds"], e["outcome"]) for e in events],
                [("private-key", outcome), ("API_KEY", outcome)],
            )


BILLING = "x-anthropic-billing-header: cc_version=2.1.0.abc; cc_entrypoint=cli; cch=1f2e3;"
SIGNED_IN = {"Authorization": "Bearer made-up-token", "anthropic-beta": "a,oauth-2025-04-20"}


class Checksums(Model):
    def begin(self, *args, **more):
        super().begin(*args, foreign_ok=["api.example.com"], **more)

    def prompt(self, text, headers=SIGNED_IN, system=BILLING):
        self.body = json.dumps({"system": [{"text": system}], "content": text}).encode()
        return self.post("/", headers, self.body)

    def expect_unchanged(self, connection):
        self.assertEqual(read_reply(connection).status, 200)
        self.assertEqual(self.https.requests[-1].body, self.body)

    def test_each_secret_is_asked_about_once_and_the_body_never_changes(self):
        for action in "redact", "ask":
            self.begin(action)
            self.expect_unchanged(self.prompt("harmless"))
            connection = self.prompt(f"PASSWORD={PASSWORD} {PRIVATE} {PASSWORD}")
            first = self.question()
            self.assertEqual((first["kind"], PASSWORD in str(first)), ("secret", False))
            self.assertIn("error", self.proxy.call("answer", question=first["id"], answer="redact"))
            self.ok("answer", question=first["id"], answer="send")
            self.assertIn("private-key", self.question()["detail"])
            self.answer("send")
            self.expect_unchanged(connection)

            count, connection = len(self.https.requests), self.prompt(f"{PASSWORD} {INSIDE}")
            self.answer("block")
            self.refused(read_reply(connection), 403, "INSIDE_KEY, which cannot be redacted")
            self.refused(read_reply(self.prompt(INSIDE)), 403, "the user said no")
            self.assertEqual(len(self.https.requests), count)
            self.expect_unchanged(self.prompt(PASSWORD))

        self.begin(redactions=self.event("redactions")["redactions"])
        self.expect_unchanged(self.prompt(PASSWORD))

    def test_a_late_answer_holds_for_the_retry(self):
        self.begin(ask_seconds=0)
        self.refused(read_reply(self.prompt(PRIVATE)), 403, "has not answered")
        self.ok("consent", fingerprint=self.question(0)["fingerprint"])
        self.expect_unchanged(self.prompt(PRIVATE))

    def test_other_requests_are_redacted_or_blocked_as_ever(self):
        self.begin()
        for options in {"headers": BEARER}, {"system": BILLING[:-11]}, {"system": f'"{BILLING}"'}:
            self.assertEqual(read_reply(self.prompt(PRIVATE, **options)).status, 200)
            self.assertIn(b"[REDACTED:private-key", self.https.requests[-1].body)
        self.begin("block")
        self.refused(read_reply(self.prompt(PRIVATE)), 403, "it holds private-key")


if __name__ == "__main__":
    main()
