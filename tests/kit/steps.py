"""Numbers a process's file-system steps, and breaks it at one of them. This file is given to `Cli.inject` as text.

A step is any call that creates, writes, syncs, renames, deletes or changes the mode of something. A write that is
hit is torn: half of it lands. A disk that has filled stays full, though deleting and replacing still work.
"""

import builtins
import errno
import io
import os
import signal
import sys
import threading

_EVENTS = {"os.remove", "os.rmdir", "os.chmod", "os.utime", "os.truncate", "os.mkdir", "os.rename", "os.symlink"}
_write, _open = os.write, io.open


class Steps:
    """`fault` is `kill`, `full` or `ctrl-c`. Each step is logged as `+ name` if it needs space, else as `- name`."""

    def __init__(self, log, fault, at):
        self.log = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        self.fault, self.at, self.taken = fault, at, 0
        self.opened = None
        self.guard = threading.RLock()

    def take(self, name, needs_space=True, tear=lambda: None):
        with self.guard:
            number, self.taken, self.opened = self.taken, self.taken + 1, None
            _write(self.log, f"{'+' if needs_space else '-'} {name}\n".encode(errors="replace"))
            if self.fault == "ctrl-c" and number == self.at:
                os.kill(os.getpid(), signal.SIGINT)
            if self.fault == "kill" and number == self.at:
                tear()
                os.kill(os.getpid(), signal.SIGKILL)
            if self.fault == "full" and number >= self.at and needs_space:
                if number == self.at:
                    tear()
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def audit(self, event, args):
        if event == "open" and not isinstance(args[0], int) and args[2] & (os.O_WRONLY | os.O_RDWR):
            # A file with an opener is announced twice.
            if args[0] not in (os.devnull, self.opened) and "__pycache__" not in str(args[0]):
                self.take(f"open {args[0]}", not os.path.isfile(args[0]))
                self.opened = args[0]
        elif event in _EVENTS and "__pycache__" not in str(args[0]):
            target = args[1] if event in ("os.rename", "os.symlink") else args[0]
            creates = event in ("os.mkdir", "os.rename", "os.symlink") and not os.path.lexists(target)
            self.take(f"{event} {target}", creates)

    def write(self, descriptor, data):
        self.take("write", tear=lambda: _write(descriptor, bytes(data)[: len(data) // 2]))
        return _write(descriptor, data)

    def before(self, function):
        def wrapper(*args):
            self.take(function.__name__)
            return function(*args)

        return wrapper


def install(log, fault=None, at=0):
    steps = Steps(log, fault, at)

    class File(io.FileIO):
        def write(self, data):
            return steps.write(self.fileno(), data)

    def open_file(file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, closefd=True, opener=None):
        if not set(mode) & set("wxa+"):
            return _open(file, mode, buffering, encoding, errors, newline, closefd, opener)
        raw = File(file, mode.replace("t", ""), closefd, opener)
        binary = raw if not buffering else io.BufferedRandom(raw) if "+" in mode else io.BufferedWriter(raw)
        return binary if "b" in mode else io.TextIOWrapper(binary, encoding, errors, newline)

    builtins.open = io.open = open_file
    os.write, os.fsync, os.sendfile = steps.write, steps.before(os.fsync), steps.before(os.sendfile)
    sys.addaudithook(steps.audit)
