"""The child's first code: confine this process, then serve Python or become Deno."""

import ctypes
import marshal
import os
import resource
import sys

PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 1, 22, 38
SECCOMP_MODE_FILTER = 2
SYS_LANDLOCK_RESTRICT_SELF = 446
CAPABILITY_VERSION_3, CAP_DAC_READ_SEARCH = 0x20080522, 2
SIGKILL = 9


class SeccompProgram(ctypes.Structure):
    _fields_ = [("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p)]


def call(name: str, *arguments: object) -> None:
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*words) != 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def confine(ruleset: int, syscall_filter: bytes) -> None:
    call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    # Root keeps one capability, so that it can still load an interpreter that another user installed.
    header, sets = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    call("capget", header, sets)
    kept = sets[1] & 1 << CAP_DAC_READ_SEARCH
    call("capset", header, (ctypes.c_uint32 * 6)(kept, kept))
    call("syscall", SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    program = SeccompProgram(len(syscall_filter) // 8, syscall_filter)
    call("prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.byref(program), 0, 0)


def restrict(plan: dict) -> None:
    if sys.platform == "linux":
        call("prctl", PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0)
        for name, wanted in plan["rlimits"].items():
            hard = resource.getrlimit(getattr(resource, name))[1]
            limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(getattr(resource, name), (limit, limit))
    if os.getppid() != plan["parent"]:
        sys.exit()
    if plan["ruleset"] is not None:
        confine(plan["ruleset"], plan["filter"])


def main() -> None:
    plan = marshal.loads(bytes.fromhex(sys.argv.pop()))
    if plan["command"]:
        os.close(plan["progress"])
        restrict(plan)
        os.execve(plan["command"][0], plan["command"], {**os.environ, **plan["environment"]})
    os.environ.clear()
    for name, value in plan["environment"].items():
        os.putenv(name, value)
    runtime = sys.modules["_judgeweb"] = type(sys)("_judgeweb")
    runtime.__path__ = [plan["runtime"]]
    server = __import__("_judgeweb.child.server", fromlist=["Server"]).Server(plan["progress"])
    restrict(plan)
    server.serve()


if __name__ == "__main__":
    main()
