"""Which way of calling a lane takes."""

from clew.calling.caller import Caller, Situation
from clew.calling.constrained import ConstrainedCaller
from clew.calling.native import NativeCaller
from clew.tools.builtin import own_tools


def caller_for(now: Situation) -> Caller:
    if now.profile.calls_tools:
        return NativeCaller(now)
    # A guided answer is made of facts from tools, so it can have no other type.
    if now.profile.needs_guiding and now.evidence.shows_facts and own_tools(now.tools) and not now.output:
        from clew.calling.guided.caller import GuidedCaller  # late, since it is large and few runs need it

        return GuidedCaller(now)
    return ConstrainedCaller(now)
