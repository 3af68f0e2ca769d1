"""A language server for which every `bad` is an error, every `odd` a warning and every `meh` a hint.

It logs what it is sent to `toy.log` in its folder, and dies of a file that says `crash`. Its arguments are manners:

- `held`: answers nothing until the file `go` exists;
- `late`: starts at once, but checks nothing until `go` exists;
- `deaf`: stops reading once it has started;
- `pull`: gives diagnostics only when it is asked;
- `stubborn`: starts a process of its own, ignores `shutdown`, and outlasts its input.
"""

import json
import os
import re
import subprocess
import sys
import time

MANNERS = sys.argv[1:]
SEVERITIES = {"bad": 1, "odd": 2, "meh": 4}
WORDS = re.compile("|".join(SEVERITIES))
texts = {}


def log(entry):
    with open("toy.log", "a") as file:
        file.write(json.dumps(entry) + "\n")


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def messages():
    length = 0
    for line in sys.stdin.buffer:
        if line.startswith(b"Content-Length"):
            length = int(line.split()[1])
        elif not line.strip():
            yield json.loads(sys.stdin.buffer.read(length))


def wait_if(manner):
    while manner in MANNERS and not os.path.exists("go"):
        time.sleep(0.01)


def problems(text):
    found = []
    for number, line in enumerate(text.split("\n")):
        for word in WORDS.finditer(line):
            start = {"line": number, "character": len(line[: word.start()].encode("utf-16-le")) // 2}
            message = f"`{line.strip()}` is {word[0]}{os.environ.get('TOY_SUFFIX', '')}"
            found.append({"range": {"start": start, "end": start}, "severity": SEVERITIES[word[0]], "message": message})
    return found


def check(document, text):
    texts[document["uri"]] = text
    if "crash" in text:
        sys.exit("toy: that was too much")
    wait_if("late")
    if "pull" not in MANNERS:
        found = {"uri": document["uri"], "version": document["version"], "diagnostics": problems(text)}
        send(method="textDocument/publishDiagnostics", params=found)


def main():
    helpers = [subprocess.Popen(["sleep", "600"]).pid] if "stubborn" in MANNERS else []
    log({"method": "start", "pids": [os.getpid(), *helpers], "env": dict(os.environ)})
    for message in messages():
        log(message)
        method, params = message.get("method"), message.get("params")
        if method == "initialize":
            wait_if("held")
            pull = {"diagnosticProvider": {}} if "pull" in MANNERS else {}
            send(id=message["id"], result={"capabilities": {"textDocumentSync": {"change": 1, "save": {}}, **pull}})
            if "deaf" in MANNERS:
                time.sleep(600)
            send(id="settings", method="workspace/configuration", params={"items": [{"section": "toy.level"}, {}]})
        elif method == "textDocument/didOpen":
            check(params["textDocument"], params["textDocument"]["text"])
        elif method == "textDocument/didChange":
            check(params["textDocument"], params["contentChanges"][0]["text"])
        elif method == "textDocument/diagnostic":
            send(id=message["id"], result={"kind": "full", "items": problems(texts[params["textDocument"]["uri"]])})
        elif method == "textDocument/hover":
            send(id=message["id"], result={"contents": ["A \x1b[31mtoy.", {"language": "toy", "value": "toy()"}]})
        elif method == "textDocument/definition":
            send(id=message["id"], result=[{"nonsense": True}])
        elif method == "textDocument/implementation":
            send(id=message["id"], error={"code": -32601, "message": "Toys have no implementations"})
        elif method == "shutdown" and "stubborn" not in MANNERS:
            send(id=message["id"], result=None)
        elif method == "exit":
            return
    if "stubborn" in MANNERS:
        time.sleep(600)


main()
