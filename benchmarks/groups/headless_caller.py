"""Sends a program one line again and again, each time until its turn ends, and prints how many turns had the answer."""

import json
import subprocess
import sys

turns, prompt, last_type, answer, *command = sys.argv[1:]
answered = 0
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
    for _ in range(int(turns)):
        print(prompt, file=program.stdin, flush=True)
        lines = [program.stdout.readline()]
        while json.loads(lines[-1])["type"] != last_type:
            lines.append(program.stdout.readline())
        answered += any(answer in line for line in lines)
    program.stdin.close()
    program.stdout.read()
print(answered)
