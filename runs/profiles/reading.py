"""Folded stacks and the output of `perf script`, read into one form."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from runs.limits import Limits
from runs.problems import LimitExceeded, Refusal
from runs.readers.archives import Allowance, is_packed, members
from runs.readers.text import decode, lines_of, normalise

#: Ends the name of a frame in the kernel, as in the FlameGraph scripts.
KERNEL = "_[k]"

_FOLDED = re.compile(r"(\S.*)[ \t](\d{1,19}(?:\.\d{1,19})?)", re.ASCII)
_STATED = re.compile(r"# (cpu_s|duration_s): (\d{1,19}(?:\.\d{1,19})?)$", re.ASCII)
#: Command, process, CPU, time, period and event. A sample with no call chain has its frame after.
_SAMPLE = re.compile(
    r" {0,64}(\S.{0,63}?) {1,16}-?\d{1,10}(?:/-?\d{1,10})? {1,16}(?:\[-?\d{1,5}\] {1,16})?"
    r"(\d{1,12}\.\d{1,9}):(?: {1,24}(\d{1,19}))?(?: {1,64}(\S{1,200}):)?(.*)",
    re.ASCII,
)
_FRAME = re.compile(r"\s*+([0-9a-f]{1,16}) (.+)")
_OFFSET = re.compile(r"\+0x[0-9a-f]{1,16}$")
_FREQUENCY = re.compile(r"sample_freq \} = (\d{1,9}),.*\bfreq = 1")
#: The periods of these events are nanoseconds.
_CLOCKS = ("cpu-clock", "task-clock")
#: Where Linux is entered on x86-64 and on arm64, for stacks whose kernel frames have no mark.
_KERNEL_ENTRY = re.compile(
    r";(?:entry_SYSCALL_|do_syscall_64|asm_exc_|asm_sysvec_|asm_common_interrupt"
    r"|ret_from_fork|el0t?_(?:64_)?(?:sync|irq))"
)


@dataclass(frozen=True, slots=True)
class Stacks:
    #: By the frames from the outermost in, joined by semicolons. Weights are samples or periods.
    weights: Mapping[str, float]
    #: None where the weights are periods and the samples were not counted.
    samples: float | None
    #: The CPU time that all the weights stand for, and how long the recording took.
    cpu_s: float | None = None
    duration_s: float | None = None

    def timed(self, frequency_hz: float | None, duration_s: float | None) -> "Stacks":
        """With what the sender said of the recording. A clock's own periods stand."""
        cpu_s = self.samples / frequency_hz if self.samples and frequency_hz else None
        return replace(self, cpu_s=self.cpu_s or cpu_s, duration_s=duration_s or self.duration_s)

    def folded(self) -> bytes:
        """The form that is stored. Reading it gives these stacks again."""
        times = {"cpu_s": self.cpu_s, "duration_s": self.duration_s}
        lines = [f"# {name}: {value:.9f}\n" for name, value in times.items() if value]
        for stack, weight in sorted(self.weights.items()):
            lines.append(f"{stack} {f'{weight:.6f}'.rstrip('0').rstrip('.')}\n")
        return "".join(lines).encode()


def read_profile(data: bytes, limits: Limits) -> Stacks:
    """Either format, plain or compressed. Nothing of a `perf script` header is kept."""
    if len(data) > limits.profile_bytes:
        raise too_large(limits)
    if is_packed(data):
        data = _unpacked(data, limits)
    if data.startswith(b"PERFILE2"):
        raise _bad("This is perf.data. Send the output of `perf script` instead.")
    text = normalise(decode(data), limits)
    is_script = any(_SAMPLE.fullmatch(line) for line in text[:200_000].split("\n"))
    stacks = (_perf_script if is_script else _folded)(lines_of(text))
    if not stacks.weights:
        raise _bad("It has no samples. Record while the benchmark is running.")
    return stacks


def read_stored(folded: bytes) -> Stacks:
    """What `Stacks.folded` wrote, which needs no checking and no cleaning."""
    weights, stated = {}, {}
    for line in folded.decode().split("\n")[:-1]:
        if line[0] != "#":
            stack, _, weight = line.rpartition(" ")
            weights[stack] = float(weight)
        elif match := _STATED.match(line):
            stated[match[1]] = float(match[2]) or None
    return _counted(weights, stated)


def too_large(limits: Limits) -> LimitExceeded:
    return LimitExceeded("profile_bytes", limits.profile_bytes, "The size of the profile")


def positive(value: object) -> float | None:
    """A frequency or a duration as someone gave it, or None if it cannot be one."""
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) and 1e-6 <= number <= 1e9 else None


def _unpacked(data: bytes, limits: Limits) -> bytes:
    try:
        found = list(members(data, Allowance(replace(limits, unpacked_bytes=limits.profile_bytes))))
    except LimitExceeded:
        raise too_large(limits) from None
    if len(found) != 1:
        raise _bad(f"The archive holds {len(found)} files. Send one profile at a time.")
    return found[0].data


def _folded(lines: Iterable[str]) -> Stacks:
    weights: dict[str, float] = defaultdict(float)
    stated = {}
    for number, line in enumerate(lines, 1):
        if line.startswith("#"):
            if match := _STATED.match(line):
                stated[match[1]] = float(match[2]) or None
        elif line:
            if not (match := _FOLDED.fullmatch(line.lstrip())):
                raise _bad(
                    f"Line {number} is neither a folded stack with its count, such as "
                    "`main;scan;read 12`, nor the output of `perf script`."
                )
            stack = match[1].lstrip("#; \t").rstrip("; \t")
            if stack and (weight := round(float(match[2]), 6)):
                weights[stack] += weight
    if not any(KERNEL in stack for stack in weights):
        weights = {_with_kernel_marked(stack): weight for stack, weight in weights.items()}
    return _counted(dict(weights), stated)


def _counted(weights: dict[str, float], stated: Mapping[str, float | None]) -> Stacks:
    # Some folding scripts add up periods, of which even one is more than any count of samples.
    are_periods = min(weights.values(), default=0) >= 1e6
    samples = None if are_periods else sum(weights.values())
    return Stacks(weights, samples, stated.get("cpu_s"), stated.get("duration_s"))


def _with_kernel_marked(stack: str) -> str:
    if not (entry := _KERNEL_ENTRY.search(f";{stack}")):
        return stack
    start = entry.start()
    return stack[:start] + stack[start:].replace(";", f"{KERNEL};") + KERNEL


def _perf_script(lines: Iterable[str]) -> Stacks:
    counts: Counter[str] = Counter()
    events, periods, first, last = set(), 0, math.inf, 0.0
    frequencies: list[float] = []
    for sample, frames in _samples(lines, frequencies):
        command, time, period, event, _ = sample.groups("")
        counts[";".join([command.replace(";", ":").lstrip("#") or "-", *reversed(frames)])] += 1
        events.add(event.partition(":")[0])
        periods += int(period or 0)
        first, last = min(first, float(time)), max(last, float(time))
    # A processor with two kinds of core has an event for each: cpu_core/cycles/, cpu_atom/cycles/.
    if len(events) > 1 and not all("cycles" in event for event in events):
        raise _bad(f"It mixes the events {', '.join(sorted(events)[:5])}. Record only one.")
    cpu_s = periods / 1e9 if events.issubset(_CLOCKS) else None
    stacks = Stacks(dict(counts), counts.total(), cpu_s or None, positive(last - first))
    return stacks.timed(next(iter(frequencies), None), None)


def _samples(
    lines: Iterable[str], frequencies: list[float]
) -> Iterator[tuple[re.Match[str], list[str]]]:
    """Each sample with its frames, innermost first. A header's rate is added to `frequencies`."""
    sample: re.Match[str] | None = None
    frames: list[str] = []
    names: dict[str, str | None] = {}
    for line in filter(None, lines):
        if line.startswith("#"):
            frequencies += map(float, _FREQUENCY.findall(line[:2000]))
        elif line not in names and (following := _SAMPLE.fullmatch(line)):
            if sample:
                yield sample, frames
            sample, frames = following, list(filter(None, [_frame(following[5])]))
        elif line[0].isspace():
            if line not in names:
                names[line] = _frame(line)
            if name := names[line]:
                frames.append(name)
    if sample:
        yield sample, frames


def _frame(line: str) -> str | None:
    """From `ffffffff817d0bb7 vfs_read+0x287 ([kernel.kallsyms])`."""
    if not (match := _FRAME.fullmatch(line)):
        return None
    address, rest = match[1], match[2].replace(" (deleted))", ")")
    symbol, bracket, file = rest.rpartition(" (")
    if not (bracket and file.endswith(")")):
        symbol, file = rest, ""
    name, file = _OFFSET.sub("", symbol), file.removesuffix(")").rpartition("/")[2]
    is_kernel = file.startswith(("[kernel.", "vmlinux")) or (
        len(address) == 16 and address.startswith("ffff") and file != "[unknown]"
    )
    if name == "[unknown]" and file:
        name = file if file.startswith("[") else f"[{file}]"
    return name.replace(";", ":") + KERNEL * is_kernel


def _bad(cause: str) -> Refusal:
    return Refusal("bad-profile", f"The profile cannot be read. {cause}")
