"""This module builds requests outside the conversation, such as those to a planner, a critic or a summariser."""

from collections.abc import Callable, Sequence

from clew.calling.prompts.fit import DoesNotFit, Window
from clew.calling.prompts.results import facts_of, show_result
from clew.calling.prompts.tokens import estimate_messages, estimate_tokens, within
from clew.config.texts import prompts
from clew.config.texts.escaping import escaped
from clew.config.texts.problems import call_text
from clew.evidence.index import Evidence
from clew.evidence.values import pieces
from clew.evidence.words import words
from clew.ledger.entries import Purpose
from clew.ledger.lane import CallRecord, Request
from clew.ledger.parts import Message
from clew.plain import to_text

_MAX_PIECES = 20_000


def side_request(
    purpose: Purpose,
    window: Window,
    system: str,
    context: Callable[[int], str],
    question: str,
    examples: Sequence[Message] = (),
) -> Request:
    """Build a request with one question. `context` is given a number of tokens, and returns background that fits."""
    fixed = estimate_tokens(system) + estimate_tokens(question) + estimate_messages([*examples])
    room = int(window.room / max(window.scale, 1.0)) - fixed - 20
    for tokens in (room, room // 2, 0):
        user = "\n\n".join(filter(None, (context(tokens) if tokens > 0 else "", question)))
        shown = examples if tokens > 0 else ()
        messages = [Message(role="system", text=system), *shown, Message(role="user", text=user)]
        size = window.tokens(0, estimate_messages(messages))
        if size <= window.room:
            return Request(purpose, messages, [], None, size, window.size, window.reply_tokens)
    raise DoesNotFit(f"The request to {purpose} does not fit a window of {window.size:,} tokens.")


def relevant_results(calls: list[CallRecord], evidence: Evidence, text: str, cited: set[str], tokens: int) -> str:
    """Render the results most relevant to a text. Of a long one, keep the pieces that share most words with it."""
    about = words(text)
    outcomes = {r: r.outcome for r in dict.fromkeys(call.source for call in calls) if r.outcome and r.started}
    repeated = {record.same_result_as for record in outcomes if not record.may_have_effects}
    texts = {record: to_text(outcome.value) for record, outcome in outcomes.items() if record not in repeated}
    ranked = sorted(texts, key=lambda r: (r.call.id not in cited, -len(words(texts[r][:20_000]) & about)))
    wanted = ranked[: tokens // 150 + 1]
    shown = {}
    for count, record in enumerate(sorted(wanted, key=lambda r: len(texts[r]))):  # short ones leave room for long ones
        share = tokens // (len(wanted) - count) - 60
        if estimate_tokens(texts[record][: share * 4 + 4]) < share * 0.8:
            shown[record] = show_result(record, evidence, text, share)
        else:
            found = list(dict.fromkeys(pieces(outcomes[record].value)))[:_MAX_PIECES]
            facts = within(facts_of(record.call.id, evidence, text), share // 3)
            best = sorted(found, key=lambda piece: -len(words(piece) & about))
            kept = set(within([piece[: share * 2] for piece in best], share - estimate_tokens(" ".join(facts))))
            body = "\n".join(piece[: share * 2] for piece in found if piece[: share * 2] in kept)
            shown[record] = prompts.RESULT.format(id=record.call.id, tool=record.call.tool, body=escaped(body))
            shown[record] += "\n" + prompts.facts(facts) if facts else ""
        shown[record] = f"{escaped(call_text(record.call))}\n{shown[record]}"
        tokens -= estimate_tokens(shown[record])
    return "\n".join(shown[record] for record in outcomes if record in shown)
