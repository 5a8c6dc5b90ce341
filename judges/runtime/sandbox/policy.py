"""What a child may read and which system calls it may make. Built here, once, so that children start quickly."""

import ctypes
import errno
import os
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

RUNTIME = Path(__file__).resolve().parents[1]

SYSTEM_PATHS = (
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/share/zoneinfo",
    "/etc/ld.so.cache",
    "/dev/null",
    "/dev/urandom",
)

# None of these reaches beyond the process, its open files, or the paths that Landlock lets it read.
SYSCALLS = """
    read readv pread64 write writev lseek close dup dup2 dup3 pipe pipe2 getdents64 getcwd chdir
    stat lstat fstat newfstatat statx readlink readlinkat access faccessat faccessat2
    brk mprotect munmap mremap futex membarrier rseq set_robust_list set_tid_address arch_prctl
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall exit exit_group
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage getrandom
    getpid getppid gettid getuid geteuid getgid getegid uname getrlimit sched_yield sched_getaffinity getcpu
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd2
    sendto recvfrom getsockname
"""


@cache
def provided_packages() -> dict[str, str]:
    """Dependencies of ours that templates use, and so code that began as a template."""
    spec = find_spec("jsonschema_rs")
    return {"jsonschema_rs": str(Path(spec.origin).parent)} if spec and spec.origin else {}


@cache
def python_paths() -> tuple[str, ...]:
    libraries = Path(sys.base_prefix, "lib")
    return (str(RUNTIME), sysconfig.get_path("stdlib"), str(libraries), *provided_packages().values())


def ruleset(readable: Iterable[str], executable: str | None = None) -> int:
    """The descriptor of a Landlock ruleset that allows reading these paths, and nothing else."""
    from landlock import FSAccess, Ruleset

    # The library takes any errno as a failure, even one left by an earlier call.
    ctypes.set_errno(0)
    rules = Ruleset()
    for path in map(Path, (*SYSTEM_PATHS, *readable)):
        if path.exists():
            rules.allow(path, rules=FSAccess.READ_FILE | FSAccess.READ_DIR if path.is_dir() else FSAccess.READ_FILE)
    if executable:
        loaders = [*Path("/lib").glob("ld-*.so*"), *Path("/lib64").glob("ld-*.so*")]
        rules.allow(executable, *filter(Path.exists, loaders), rules=FSAccess.READ_FILE | FSAccess.EXECUTE)
    return rules._fd


@cache
def syscall_filter(*, may_exec: bool) -> bytes:
    """A seccomp allow-list. Only a child that is to become Deno may exec, and Landlock says what."""
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def allow(name: str, *conditions: tuple[int, int, int]) -> None:
        """Each condition is an argument's position, a mask, and what the masked argument must be."""
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
            masked = [seccomp.Arg(at, seccomp.MASKED_EQ, mask, value) for at, mask, value in conditions]
            rules.add_rule(seccomp.ALLOW, name, *masked)

    for name in SYSCALLS.split():
        allow(name)
    for name, conditions in _conditional_syscalls():
        allow(name, *conditions)
    if may_exec:
        allow("execve")
    # Its flags are out of a filter's sight. Told that it does not exist, the C library falls back to clone.
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    with os.fdopen(os.memfd_create("filter"), "w+b") as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def _conditional_syscalls() -> Iterable[tuple[str, list[tuple[int, int, int]]]]:
    import fcntl
    import mmap
    import socket
    import termios

    word, pointer = 2**32 - 1, 2**64 - 1
    clone_thread, map_growsdown, pr_set_name = 0x10000, 0x100, 15
    writing = os.O_ACCMODE | os.O_CREAT | os.O_TRUNC
    yield "open", [(1, writing, os.O_RDONLY)]
    yield "openat", [(2, writing, os.O_RDONLY)]
    yield "clone", [(0, clone_thread, clone_thread)]
    yield "prctl", [(0, word, pr_set_name)]
    yield "prlimit64", [(0, word, 0), (2, pointer, 0)]
    # A datagram pair could be pointed at any socket on the machine.
    yield "socketpair", [(0, word, socket.AF_UNIX), (1, 0xF, socket.SOCK_STREAM)]
    # Shared and stack-like mappings would escape the limit on data.
    yield "mmap", [(3, mmap.MAP_SHARED | map_growsdown, 0)]
    yield "mmap", [(3, mmap.MAP_ANONYMOUS | map_growsdown, 0)]
    for advice in (mmap.MADV_NORMAL, mmap.MADV_WILLNEED, mmap.MADV_DONTNEED, mmap.MADV_HUGEPAGE):
        yield "madvise", [(2, word, advice)]
    # Not F_SETOWN or FIOSETOWN, which have the kernel signal another process.
    for command in (fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL):
        yield "fcntl", [(1, word, command)]
    for request in (termios.FIONBIO, termios.FIONREAD, termios.FIOCLEX, termios.FIONCLEX, termios.TCGETS):
        yield "ioctl", [(1, word, request)]
