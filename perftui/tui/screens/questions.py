"""All that the app asks."""

from rich.text import Text

from perftui.fleet.trust import UnknownHost
from perftui.tui.drawing import plain
from perftui.tui.screens.dialog import NO, YES, Choice, Dialog

DETACH, CANCEL_RUN = "d", "c"


def recover(instance: str) -> Dialog:
    explanation = (
        "Its results are rescued, the run's processes there are ended, and its workspace is wiped. "
        "Then a new agent rejoins the run."
    )
    return _yes_or_no(f"Recover {instance}?", Text(explanation), "Recover", "Leave it")


def cancel_instance(instance: str) -> Dialog:
    explanation = "It stops now, and the other instances take its work. Its results so far are kept."
    return _yes_or_no(f"Cancel {instance}?", Text(explanation), "Cancel it", "Keep it")


def drain(instance: str) -> Dialog:
    explanation = "It finishes the block under way and leaves the run. The other instances take the rest."
    return _yes_or_no(f"Drain {instance}?", Text(explanation), "Drain it", "Keep it")


def cancel_run() -> Dialog:
    explanation = "Every instance stops now. The results so far are kept."
    return _yes_or_no("Cancel the whole run?", Text(explanation), "Cancel the run", "Keep running")


def trust(host: UnknownHost) -> Dialog:
    explanation = Text.assemble(
        ("Host         ", "dim"),
        plain(host.name),
        ("\nAlgorithm    ", "dim"),
        plain(host.algorithm),
        ("\nFingerprint  ", "dim"),
        plain(host.fingerprint),
        "\n\nTrust it only if this is the fingerprint that the machine's owner gave you. "
        "The key is then added to known_hosts.",
    )
    return _yes_or_no("Trust this unknown host key?", explanation, "Trust it", "Refuse")


def how_to_quit() -> Dialog:
    explanation = (
        "Detach, and it goes on in the background until `perftui attach` brings you back. "
        "Cancel it, and the results so far are kept."
    )
    choices = [
        Choice(DETACH, "Detach", (YES,)),
        Choice(CANCEL_RUN, "Cancel the run", ("C",)),
        Choice(NO, "Stay"),
    ]
    return Dialog(Text("The run is not over. Quit?"), Text(explanation), choices)


def _yes_or_no(question: str, explanation: Text, yes: str, no: str) -> Dialog:
    return Dialog(plain(question), explanation, [Choice(YES, yes), Choice(NO, no)])
