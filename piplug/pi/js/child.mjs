// The Python child, and the JSON lines that pass both ways. `piplug/pi/channel.py` is the other end.

import { spawn } from "node:child_process";
import { statSync } from "node:fs";
import { dirname } from "node:path";

const START_SECONDS = 30;
const CANCEL_SECONDS = 5;

/** Changes when piplug is upgraded. */
export const installation = () => statSync(new URL(import.meta.url), { throwIfNoEntry: false })?.ctimeMs;

export class Child {
  #process;
  #pending = new Map();
  #requests = 0;
  #complaint = "";
  #installation = installation();
  /** Why the child is gone, once it is. */
  failure;

  /** `act(method, params, ctx, signal)` does what the child asks of pi. */
  constructor(python, agentFolder, act, module = "piplug.pi.child") {
    // `-P` and `-E` keep a project's files, `PYTHONPATH` and `PYTHONHOME` from replacing Python's modules. The
    // variables stay in the environment for hooks. `detached` keeps the child off pi's terminal.
    this.#process = spawn(python, ["-P", "-E", "-c", `from ${module} import main; main()`], {
      cwd: dirname(python),
      env: { ...process.env, PI_CODING_AGENT_DIR: agentFolder },
      detached: true,
    });
    const { stdin, stdout, stderr } = this.#process;
    this.#process.on("error", (error) => this.#fail(`cannot run \`${python}\` (${error.code})`));
    this.#process.on("close", (code, signal) =>
      this.#fail(`its Python process ended with ${signal ?? `status ${code}`}${this.#complaint}`),
    );
    stdin.on("error", () => {}); // "close" reports it
    stderr.setEncoding("utf8").on("data", (text) => (this.#complaint = `: ${text.trim().split("\n").at(-1)}`));
    let partial = "";
    stdout.setEncoding("utf8").on("data", (text) => {
      const lines = text.split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop();
      // Python's own start-up files can print before the child has taken the channel for itself.
      for (const line of lines) if (line.startsWith('{"piplug"')) this.#read(line, act);
    });
    this.#keepPiAlive();
  }

  /** The child's answer. When `signal` fires it is told to give up, and is ended if it does not. */
  async request(method, params, ctx, signal) {
    if (this.failure) throw this.failure;
    const id = ++this.#requests;
    let timer;
    const expectWithin = (seconds) => {
      timer = setTimeout(() => this.#end(`its Python process did not answer in ${seconds} s`), seconds * 1000);
    };
    const cancel = () => {
      this.#send({ cancel: id });
      expectWithin(CANCEL_SECONDS);
    };
    if (method === "load" || method === "packages") expectWithin(START_SECONDS);
    try {
      return await new Promise((resolve, reject) => {
        this.#pending.set(id, { resolve, reject, ctx, signal });
        this.#keepPiAlive();
        this.#send({ id, method, params });
        signal?.addEventListener("abort", cancel);
      });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
      this.#pending.delete(id);
      this.#keepPiAlive();
    }
  }

  /** Whether piplug was upgraded under an idle child, which would then mix the modules of two versions. */
  get isOutdated() {
    return this.#pending.size === 0 && this.#installation !== installation();
  }

  close() {
    this.#process.stdin.end();
  }

  /** An exception in a stream's listener would end pi. */
  #read(line, act) {
    try {
      this.#receive(JSON.parse(line), act);
    } catch {
      this.#end("its Python process sent a line that is not JSON");
    }
  }

  async #receive(message, act) {
    const request = this.#pending.get(message.id);
    if (!message.method) {
      return "error" in message ? request?.reject(new Error(message.error)) : request?.resolve(message.result);
    }
    const answer = { answer: message.call };
    try {
      answer.result = await act(message.method, message.params, request?.ctx, request?.signal);
    } catch (error) {
      answer.error = String(error?.message ?? error);
    }
    if (message.call) this.#send(answer);
  }

  #send(message) {
    this.#process.stdin.write(`${JSON.stringify(message)}\n`);
  }

  #end(reason) {
    this.#fail(reason);
    this.#process.kill("SIGKILL");
  }

  #fail(reason) {
    this.failure ??= new Error(reason);
    for (const request of this.#pending.values()) request.reject(this.failure);
  }

  /** Only while an answer is due, or `pi -p` would never exit. */
  #keepPiAlive() {
    const { stdin, stdout, stderr } = this.#process;
    for (const handle of [this.#process, stdin, stdout, stderr]) handle[this.#pending.size ? "ref" : "unref"]?.();
  }
}
