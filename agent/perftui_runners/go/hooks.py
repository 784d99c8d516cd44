"""Compiles a test binary with lockstep.go and names.go in Go's package `testing`, by means of `-overlay`."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
import shlex
import subprocess
from pathlib import Path

from ..common.context import Site
from ..native.programs import capture

_SETTINGS = ("GOROOT", "GOMODCACHE", "GOFLAGS", "GOVERSION")
_NOW, _SINCE = r"b\.start = ([\w.]+)\(\)", r"([\w.]+)\(b\.start\)"
# Each edit stays on its line, so that stack traces keep their line numbers.
_EDITS = {
    _NOW: "b.perftuiStart()",
    _SINCE: "b.perftuiSinceStart()",
    r"func \(b \*B\) StartTimer\(\) \{": r"\g<0> b.perftuiBeforeTiming(false)",
    r"func \(b \*B\) ResetTimer\(\) \{": r"\g<0> b.perftuiBeforeTiming(true)",
    r"if sub\.run1\(\) \{": "if !perftuiMeasure(sub, partial) && sub.run1() {",
    r"func \(b \*B\) Run\(name string, .*\{": r"\g<0> name = b.perftuiStableName(name)",
}


def compile_with_hooks(site: Site, argv: list[str], package: str, folder: Path, scratch: Path) -> str:
    """Compile a package with the hooks. Return why that failed, or "" if it worked.

    `argv` is the `go test -c` command without the package. The caller runs it if this function fails.
    """
    go, *flags = argv
    try:
        settings = json.loads(capture([go, "env", "-json", *_SETTINGS], folder).stdout)
        root, env = Path(settings["GOROOT"]), {}
        if Path(settings["GOMODCACHE"]) in root.parents:
            root = _link_outside_module_cache(site, root)
            go, env = str(root / "bin" / "go"), {"GOROOT": str(root), "GOTOOLCHAIN": "local"}
        replaced = _users_overlay([*shlex.split(settings["GOFLAGS"]), *flags], folder)
        target = root / "src" / "testing" / "benchmark.go"
        sources = with_hooks(Path(replaced.get(str(target), target)).read_text(encoding="utf-8"))
    except (OSError, ValueError, TypeError, AttributeError) as error:
        return f"perftui can't read Go's package testing, or the build's overlay: {error}"
    if sources:
        for name, source in sources.items():
            (scratch / name).write_text(source, encoding="utf-8")
            replaced[str(target.with_name(name))] = str(scratch / name)
        overlay = scratch / "hooks.json"
        overlay.write_text(json.dumps({"Replace": replaced}))
        # Go uses only the last -overlay.
        done = capture([go, *flags, f"-overlay={overlay}", package], folder, env, stderr=subprocess.STDOUT)
        if not done.returncode:
            print(done.stdout, end="", flush=True)
            return ""
    return f"perftui's hooks do not fit the package testing of {settings['GOVERSION']}"


def with_hooks(source: str) -> dict[str, str] | None:
    """Return the text of each file to put into the package, by name, or None if the hooks don't fit."""
    now, since = re.search(_NOW, source), re.search(_SINCE, source)
    for pattern, replacement in _EDITS.items():
        source, count = re.subn(pattern, replacement, source)
        if not count:
            return None
    # Any other use of the start time would count the other versions' turns.
    if not (now and since) or re.search(r"\bb\.start\b", source):
        return None
    lockstep, names = (
        Path(__file__).with_name(each).read_text("utf-8") for each in ("lockstep.go", "names.go")
    )
    lockstep = lockstep.replace("NOW(", f"{now[1]}(").replace("SINCE(", f"{since[1]}(")
    return {"benchmark.go": source, "perftui_lockstep.go": lockstep, "perftui_names.go": names}


def _users_overlay(flags: list[str], folder: Path) -> dict[str, str]:
    """Return the replacements of the last `-overlay` among the flags, with absolute paths."""
    file = ""
    for word, following in zip(flags, [*flags[1:], ""]):
        flag, has_value, value = word.partition("=")
        if flag in ("-overlay", "--overlay"):
            file = value if has_value else following
    if not file:
        return {}
    # Go ignores the case of a key in JSON.
    keys = {key.lower(): value for key, value in json.loads((folder / file).read_bytes()).items()}
    return {
        str(folder / path): new and str(folder / new) for path, new in (keys.get("replace") or {}).items()
    }


def _link_outside_module_cache(site: Site, root: Path) -> Path:
    """Return a symbolic link to a toolchain that Go has downloaded, as an overlay can't name its own path."""
    link = site.cache / "go-toolchains" / hashlib.sha256(bytes(root)).hexdigest()[:16]
    link.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        link.symlink_to(root)
    return link
