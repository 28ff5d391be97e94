"""The settings of tracing."""

from clew.config.section import Section


class Tracing(Section):
    pass
