"""These texts tell the model that a reply or a call went wrong, and what to do about it."""

from collections.abc import Iterable

EMPTY = "Your reply was empty. Call a tool, or give your answer."
PROMISE = (
    "You said what you will do, but called no tool, so nothing ran. Make the call now. "
    "If you need no tool, give your final answer."
)
UNCLEAR = (
    "That draft holds a tool call among other words, so nothing ran. "
    "Send the call alone, or reply to the user with the answer alone."
)
GO_ON = "Go on with a call that you have not made yet, or give your answer."
UNREADABLE_ARGUMENTS = "the arguments are cut short, or are not a JSON object"

REPLY_CUT_OFF = "the reply that held it was cut off"
CHECK_ARGUMENTS = "Check the arguments, or try another way."
TRY_AGAIN = "Try once more, or try another way."
TIMED_OUT_HINT = "Ask for less, or try another way."
TOO_LARGE_HINT = "Ask for a smaller part."
ID_HINT = "Use an id from the task or from a result. Look it up first if you have none."
NOTHING_FOUND = "Nothing came back. Try other arguments or another tool, or say that you found nothing."
MORE_MATCHES = "There are further matches. Search for a longer text, or in one folder."
NOT_CONFIRMED = "the tool reported success, but the effect is not there"
NOT_KNOWN = "it was interrupted, and nobody knows whether it took effect"
CUT_OFF_HINT = (
    "If it only reads, make it again. Otherwise look first whether it took effect, or say that you cannot know."
)
MAY_GO_ON_HINT = "It may still take effect. Ask for less, or try another way."
CONFIRMED_AFTER_INTERRUPTION = "It was interrupted, but its effect is there."
MASKED = "an argument holds the mark of a hidden secret, so the call did not run"
MASKED_HINT = "You cannot see or pass on that value. Change only what needs changing, or say that you cannot."
MASKED_EXPORT = (
    "the result holds a hidden secret, and its mark would stand in the file",
    "Leave that field out with sql.",
)
HAPPENED = "It was interrupted, but a person says that it took effect."
NOT_STARTED = "Not run, because the user has sent a message. Read it, and make again any call that is still wanted."
NOT_REACHED = "Not run, because the program did not come to it."
ITEMS_NOT_STARTED = "{count} of the items are not done, as the user has sent a message. The others stay done."
WITHHELD = "Its result is withheld, because middleware failed: {cause}"
DENIED = "a person denied this call"
STILL_OPEN = "it has not ended yet"

TOOL_OR_TASK = "give either tool or task", "With tool, give its arguments. With task, a worker does each item."
WORKER_OF_A_WORKER = "a worker cannot start workers", "Give tool in place of task, or do the work yourself."

NO_STEPS = 'it must have "steps", each with a "tool"'
NO_LIST_YET = "step 1: for_each has no list yet, so the call that gives the list must come first"
NO_PARTS = 'it must have "parts", a list of texts'
NO_VERDICT = 'it must have a "verdict" of "pass", or of "fail" with "problems"'
CUT_OFF = "Your reply was cut off at {limit} tokens, so none of it was used. Reply again, much more briefly."
GARBLED = "Your reply could not be used: {cause}. Send one well-formed tool call, or your answer."
INVENTED_ID = "{parameter} {value} is in neither the task nor any result, so the call did not run"
GUESSED_ID = "no result gives {value} as a {parameter}, so the call did not run"
TIMED_OUT = "timed out after {seconds:g} seconds"
TOO_LARGE = "the result cannot be kept: {cause}"
NOT_CHECKED = "its effect could not be confirmed: {cause}"
TWIN = "The same result as {original}."
REPEAT = "You already made this call, as {original}, and its result is the same. Use it and go on."
DONE_BEFORE = "{count} of the items had been done before, and were not done again."
HELD_BACK = (
    "Not run: you already made this exact call as {original}, and {ending}. "
    "Send it again only if it really must happen a second time."
)
SUCCEEDED, FAILED = "it succeeded ({})", "this exact call already failed with {}"
LOOK_IT_UP = "First get the id with {tools}. Send the call again only if the id is meant to be new."
DENIED_HINT = "Do not try it again. Say so in your answer."
UNUSABLE = "Your last reply could not be used: {faults}. Send it again, as JSON."
PERSON_SAYS = "The person says: {note}"
APPROVED_HINT = "The person approved it, and says: {note}"
EDITED_HINT = "A person changed the arguments to {arguments}, and those were used."
RESULT_NOT_KEPT = "It was done, but its result cannot be kept: {cause}."
TOOL_REDEFINED = "{name} is a tool, so the program may not define it. Call it as it is"
TOOL_AS_VALUE = "{name} is a tool, and cannot be called by a lambda, map, filter or key. Call it in a loop first"
EAGER_WRITE = "{name} has effects, and in a generator expression it would run for every item. Use a for loop"
NO_ASYNC = "tools are plain functions here, so the program may not use async or await"
DIVERGED = "the program made another call than before it was interrupted"
PROGRAM_STEERED = "it was stopped, because the user has sent a message"
CALLS_GAVE = "What the calls gave:"
WRITES_MADE = "These calls with effects were made, and a program that is sent again skips its finished writes:"
TOO_MANY = "it has {given} {what}, and may have {most} at most"


def unknown_tool(name: str, known: Iterable[str]) -> tuple[str, str]:
    """Return the error and the hint for a call of a tool that does not exist."""
    return f"there is no tool {name}", f"The tools are: {', '.join(known)}."


def bad_arguments(faults: Iterable[str], tool: str, parameters: str) -> tuple[str, str]:
    """Return the error and the hint for a call with invalid arguments."""
    return f"invalid arguments: {'; '.join(faults)}", f"{tool} takes {parameters}."


def unsupported(operands: Iterable[str], what: str = "This") -> str:
    """Tell the model that a calculation is no evidence, because some of its operands have no source."""
    return (
        f"{what} does not count as evidence, because {', '.join(operands)} came from neither the task nor a result. "
        "Refer to results by id."
    )


def rejected(problems: Iterable[object]) -> str:
    """Send a draft back to the model with its problems."""
    listed = "".join(f"\n- {problem}" for problem in problems)
    # Spoken to as by the user, a small model apologises, and that stays in its answer.
    return (
        f"A program checked that draft, and the user has not seen it.{listed}\n"
        "Call a tool for what is missing, or reply to the user with the answer alone."
    )
