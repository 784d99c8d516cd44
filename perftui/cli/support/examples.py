"""The examples at the end of each command's --help."""

EXAMPLES = {
    "demo": ["demo", "demo --no-ui"],
    "init": [
        "init",
        "init --harness jmh --range v1.0..main",
        "init --command './bench.sh'",
        "init --from clopper.json",
    ],
    "doctor": ["doctor", "doctor --accept-new-host-keys"],
    "list": ["list", "list --benchmark Parse --json"],
    "plan": ["plan", "plan --range v1.0..main --local 4 --json"],
    "run": [
        "run --smoke",
        "run --range v1.0..main --benchmark Parse --rounds 10",
        "run --detach --name nightly --max-time 8h",
        "run clopper.json",
    ],
    "compare": [
        "compare main",
        "compare main --select",
        "compare origin/main...HEAD -o summary.md",
        "compare v1.0 v1.1 --detect 5% --max-time 30m",
        "compare main --accept 'Parse.large 25%' --format junit -o perftui.xml",
        "compare --configurations py311 py313",
        "compare --configurations default jdk21 v1.1",
    ],
    "bisect": ["bisect v1.0 main --benchmark Parse.large"],
    "report": [
        "report",
        "report nightly --format markdown -o findings.md",
        "report --format html -o run.html",
    ],
    "hunt": ["hunt", "hunt --against v1.0 --json", "hunt --save large-order"],
    "explain": [
        "explain",
        "explain --against main --benchmark Parse.large",
        "explain nightly --benchmark Parse.large --speedscope profiles.json",
    ],
    "attach": ["attach", "attach nightly --read-only", "attach gs://bucket/runs/0412-k7m2p --no-ui"],
    "runs": ["runs"],
    "status": ["status", "status nightly --json"],
    "logs": ["logs nightly bench-1", "logs --failures"],
    "retry": ["retry nightly", "retry nightly bench-2"],
    "recover": ["recover nightly bench-2"],
    "cancel": ["cancel nightly bench-2", "cancel nightly"],
    "pause": ["pause nightly"],
    "resume": ["resume nightly"],
    "add": ["add nightly me@bench-3"],
    "drain": ["drain nightly bench-2"],
    "extend": ["extend nightly --rounds 5", "extend nightly --range v1.0..main"],
    "export": ["export --format csv -o results.csv", "export nightly --format jsonl"],
    "quality": ["quality nightly", "quality 0412-k7m2p 0413-w9x4t"],
    "collect": [
        "collect",
        "collect --watch",
        "collect --branch main --branch 'release/*'",
        "collect shop/perftui.toml cart/perftui.toml --dry-run",
    ],
    "history": [
        "history",
        "history Parse.large --format chart",
        "history --changes --format json",
        "history Parse.large --branch release/1.x",
    ],
    "accept": [
        "accept Parse.large --note 'The input is now validated'",
        "accept Parse.large ff99a8a --undo",
    ],
    "publish": ["publish", "publish -o public --store gs://bucket/prefix"],
    "serve": ["serve", "serve perftui-site --port 0"],
    "import": ["import jmh-result.json --version v1.2", "import .asv/results", "import out.txt --dry-run"],
    "quarantine": ["quarantine", "quarantine retry 3f9a01c2 --format jmh-csv", "quarantine drop 3f9a01c2"],
    "emitter": ["emitter python -o emit.py", "emitter c -o emit.h"],
    "fleet": ["fleet", "fleet release", "fleet release 0412-k7m2p"],
    "clean": ["clean --dry-run", "clean", "clean 0412-k7m2p"],
    "schema": ["schema -o perftui.schema.json"],
}


def epilog(command: str) -> str:
    """Return the "Examples:" section of a command's --help.

    It starts with a backspace character, which tells Typer not to join the lines into a paragraph.
    """
    return "\n".join(["\b", "Examples:", *(f"  perftui {example}" for example in EXAMPLES[command])])
